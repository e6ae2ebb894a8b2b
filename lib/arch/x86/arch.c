/* SPDX-License-Identifier: BSD-2-Clause */
/* The tables of x86-64, of x32 (its instructions with 32-bit pointers), and of i386. */
#include "arch/core_regs.h"
#include "arch/frame.h"
#include "arch/tls.h"
#include "arch/x86/dwarf_regs.h"
#include "arch/x86/x86.h"

#define X86_ABIS (ABI_BIT(PROC_ABI_X86_64) | ABI_BIT(PROC_ABI_I386) | ABI_BIT(PROC_ABI_X32))

/* `ret N` pops the arguments. Some i386 conventions use it, and so do V8's builtins on x86-64. */
#define MAX_CALLEE_POP 256

/* Compilers call these retpoline thunks with a jump. */
static const char *const jump_thunks[] = { "x86_return_thunk*", "x86_indirect_thunk*", NULL };

static const struct relocation_types x86_64_relocations = {
	.jump_slot = R_X86_64_JUMP_SLOT,
	.glob_dat = R_X86_64_GLOB_DAT,
	.irelative = R_X86_64_IRELATIVE,
	.pointer = R_X86_64_64,
};

static const struct relocation_types x32_relocations = {
	.jump_slot = R_X86_64_JUMP_SLOT,
	.glob_dat = R_X86_64_GLOB_DAT,
	.irelative = R_X86_64_IRELATIVE,
	.pointer = R_X86_64_32,
};

static const struct relocation_types i386_relocations = {
	.jump_slot = R_386_JMP_SLOT,
	.glob_dat = R_386_GLOB_DAT,
	.irelative = R_386_IRELATIVE,
	.pointer = R_386_32,
};

static const struct call_convention x86_64_calls = {
	.sp = RSP,
	.pc = RIP,
	.result = RAX,
	.passing = &x86_64_passing,
	.max_callee_pop = MAX_CALLEE_POP,
	.popped_return_size = 8,
	.jump_thunks = jump_thunks,
};

/* i386 has no red zone, so a signal may overwrite a return address once it is popped. */
static const struct call_convention i386_calls = {
	.sp = ESP,
	.pc = EIP,
	.result = EAX,
	.passing = &i386_passing,
	.max_callee_pop = MAX_CALLEE_POP,
	.jump_thunks = jump_thunks,
};

/* `int $0x80` makes an i386 call from any code. */
static enum proc_abi abi_of_64_bit_call(const unsigned char code[SYSCALL_CODE_SIZE], long *number)
{
	if (code[0] == 0xcd && code[1] == 0x80)
		return PROC_ABI_I386;
	if (*number < X32_SYSCALL_BIT)
		return PROC_ABI_X86_64;
	*number -= X32_SYSCALL_BIT;
	return PROC_ABI_X32;
}

const struct arch arch_x86_64 = {
	.name = "x86_64",
	.machine = EM_X86_64,
	.elf_class = ELFCLASS64,
	.word_size = 8,

	.little_endian_names = { "x86_64-linux-gnu", "lib64", "x86_64", "x86_64" },
	.hwcaps_folders = x86_64_hwcaps_folders,
	.relocations = &x86_64_relocations,
	.decode_plt = x86_64_decode_plt,
	.decode = x86_64_decode,

	.syscalls = &(const struct syscall_abis){ PROC_ABI_X86_64, X86_ABIS, abi_of_64_bit_call },
	.calls = &x86_64_calls,
	.parse_usdt_operand = x86_parse_usdt_operand,
	.classify_uprobe_site = x86_classify_uprobe_site,
	.named_regs = &x86_64_named_regs,
	.glibc_rwlock_writer = 24,
	.frames = &x86_64_frames,
	.core_regs = &x86_64_core_regs,
	.tls = &x86_64_tls,
};

/*
 * x32 and i386 get no uprobes. A uprobe runs the file's copy of its instruction, and a 32-bit
 * loader may have relocated the one in memory.
 */
const struct arch arch_x32 = {
	.name = "x32",
	.machine = EM_X86_64,
	.elf_class = ELFCLASS32,
	.word_size = 4,

	.little_endian_names = { "x86_64-linux-gnux32", "libx32", "i686", "x32" },
	.hwcaps_folders = x86_64_hwcaps_folders,
	.relocations = &x32_relocations,
	.decode_plt = x86_64_decode_plt,
	.decode = x86_64_decode,

	.syscalls = &(const struct syscall_abis){ PROC_ABI_X32, X86_ABIS, abi_of_64_bit_call },
	.calls = &x86_64_calls,
	.parse_usdt_operand = x86_parse_usdt_operand,
};

const struct arch arch_i386 = {
	.name = "i386",
	.machine = EM_386,
	.elf_class = ELFCLASS32,
	.word_size = 4,

	.little_endian_names = { "i386-linux-gnu", "lib32", "i686", "i386" },
	.relocations = &i386_relocations,
	.decode_plt = i386_decode_plt,
	.decode = i386_decode,

	.syscalls = &(const struct syscall_abis){ PROC_ABI_I386, X86_ABIS, NULL },
	.calls = &i386_calls,
	.parse_usdt_operand = x86_parse_usdt_operand,
	.named_regs = &i386_named_regs,
	.glibc_rwlock_writer = 28,
	.frames = &i386_frames,
	.core_regs = &i386_core_regs,
	.tls = &i386_tls,
};
