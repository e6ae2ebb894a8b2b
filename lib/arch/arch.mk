# The system calls of each ABI, from the kernel's headers, as the lines of a C array.
SYSCALL_TABLES := $(BUILD)/generated/syscalls_32.inc $(BUILD)/generated/syscalls_64.inc

$(BUILD)/generated/syscalls_%.inc:
	@mkdir -p $(@D)
	echo '#include <asm/unistd_$*.h>' | $(CC) $(CPPFLAGS) -dM -E - | \
		sed -n 's/^#define __NR_\([a-z0-9_]*\) \([0-9][0-9]*\)$$/[\2] = "\1",/p' > $@
	@test -s $@

$(BUILD)/lib/arch/syscalls.o: $(SYSCALL_TABLES)
