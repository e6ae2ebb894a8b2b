/* SPDX-License-Identifier: BSD-2-Clause */
/* The table of AArch64. Its files are read; its processes cannot be unwound or controlled. */
#include "arch/aarch64/aarch64.h"

static const struct relocation_types relocations = {
	.jump_slot = R_AARCH64_JUMP_SLOT,
	.glob_dat = R_AARCH64_GLOB_DAT,
	.irelative = R_AARCH64_IRELATIVE,
	.pointer = R_AARCH64_ABS64,
};

const struct arch arch_aarch64 = {
	.name = "aarch64",
	.machine = EM_AARCH64,
	.elf_class = ELFCLASS64,
	.word_size = 8,

	.little_endian_names = { "aarch64-linux-gnu", "lib64", "aarch64", "aarch64" },
	.relocations = &relocations,
	.decode_plt = aarch64_decode_plt,

	.syscalls =
		&(const struct syscall_abis){ PROC_ABI_AARCH64, ABI_BIT(PROC_ABI_AARCH64), NULL },
	.calls = &(const struct call_convention){ .sp = 31, .pc = 32, .result = 0 },
};
