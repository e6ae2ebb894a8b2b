# The system calls of each ABI, from the kernel's headers, as the lines of a C array.
SYSCALL_TABLES := $(patsubst %,$(BUILD)/generated/syscalls_%.inc,32 64 x32)

$(BUILD)/generated/syscalls_%.inc:
	@mkdir -p $(@D)
	echo '#include <asm/unistd_$*.h>' | $(CC) $(CPPFLAGS) -dM -E - | \
		sed -n -e 's/(__X32_SYSCALL_BIT + \(.*\))/\1/' \
			-e 's/^#define __NR_\([a-z0-9_]*\) \([0-9][0-9]*\)$$/[\2] = "\1",/p' > $@
	@test -s $@

$(BUILD)/lib/arch/syscall_names.o: $(SYSCALL_TABLES)
