# The system calls of each ABI, from the kernel's headers, as the lines of a C array.
SYSCALL_ABIS := 64 32 x32 aarch64 riscv64
SYSCALLS_64 := -imacros asm/unistd_64.h
SYSCALLS_32 := -imacros asm/unistd_32.h
SYSCALLS_x32 := -imacros asm/unistd_x32.h -D__X32_SYSCALL_BIT=0

# Newer processors share one header, which every host has. These are the choices and additions that
# the kernel makes for each in arch/*/include/uapi/asm/unistd.h.
SYSCALLS_generic := -imacros asm-generic/unistd.h \
	$(addprefix -D__ARCH_WANT_,NEW_STAT SET_GET_RLIMIT SYS_CLONE3 MEMFD_SECRET)
SYSCALLS_aarch64 := $(SYSCALLS_generic) -D__ARCH_WANT_RENAMEAT
SYSCALLS_riscv64 := $(SYSCALLS_generic) -D__NR_riscv_hwprobe=258 -D__NR_riscv_flush_icache=259

# The first pass lists the names. The second expands their numbers, which may be other macros.
$(BUILD)/generated/syscalls_%.inc: lib/arch/arch.mk
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(SYSCALLS_$*) -dM -E -x c /dev/null | \
		sed -n -e '/^#define __NR_syscalls /d' -e '/^#define __NR_arch_specific_syscall /d' \
			-e 's/^#define __NR_\([a-z0-9_]*\) .*/[__NR_\1] = "\1",/p' | \
		$(CC) $(CPPFLAGS) $(SYSCALLS_$*) -E -P -x c - > $@
	@grep -q '"exit"' $@

$(BUILD)/lib/arch/syscall_names.o: $(SYSCALL_ABIS:%=$(BUILD)/generated/syscalls_%.inc)
