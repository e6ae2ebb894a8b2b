/* SPDX-License-Identifier: BSD-2-Clause */
/* The processors of which only files are read. One that gains code of its own gets a folder. */
#include "arch/file_only.h"

#include "base/macros.h"

static const struct relocation_types arm_relocations = {
	.jump_slot = R_ARM_JUMP_SLOT,
	.glob_dat = R_ARM_GLOB_DAT,
	.irelative = R_ARM_IRELATIVE,
	.pointer = R_ARM_ABS32,
};

static const struct relocation_types ppc_relocations = {
	.jump_slot = R_PPC_JMP_SLOT,
	.glob_dat = R_PPC_GLOB_DAT,
	.irelative = R_PPC_IRELATIVE,
	.pointer = R_PPC_ADDR32,
};

static const struct relocation_types ppc64_relocations = {
	.jump_slot = R_PPC64_JMP_SLOT,
	.glob_dat = R_PPC64_GLOB_DAT,
	.irelative = R_PPC64_IRELATIVE,
	.pointer = R_PPC64_ADDR64,
};

static const struct relocation_types s390_relocations = {
	.jump_slot = R_390_JMP_SLOT,
	.glob_dat = R_390_GLOB_DAT,
	.irelative = R_390_IRELATIVE,
	.pointer = R_390_32,
};

static const struct relocation_types s390x_relocations = {
	.jump_slot = R_390_JMP_SLOT,
	.glob_dat = R_390_GLOB_DAT,
	.irelative = R_390_IRELATIVE,
	.pointer = R_390_64,
};

static const struct abi_names *arm_names_by_flags(uint32_t e_flags)
{
	static const struct abi_names soft_float = { "arm-linux-gnueabi", "lib32", NULL, "arm" };
	return (e_flags & EF_ARM_ABI_FLOAT_SOFT) != 0 ? &soft_float : NULL;
}

static const struct syscall_abis riscv64_syscalls = { PROC_ABI_RISCV64, ABI_BIT(PROC_ABI_RISCV64),
						      NULL };

const struct arch file_only_arches[] = {
	{
		.name = "arm",
		.machine = EM_ARM,
		.elf_class = ELFCLASS32,
		.word_size = 4,
		.little_endian_names = { "arm-linux-gnueabihf", "lib32", "v7l", "armhf" },
		.names_by_flags = arm_names_by_flags,
		.relocations = &arm_relocations,
		.function_mode_bits = 1, /* Thumb */
	},
	{
		.name = "ppc",
		.machine = EM_PPC,
		.elf_class = ELFCLASS32,
		.word_size = 4,
		.big_endian_names = { "powerpc-linux-gnu", "lib32", NULL, "powerpc" },
		.relocations = &ppc_relocations,
	},
	{
		.name = "ppc64",
		.machine = EM_PPC64,
		.elf_class = ELFCLASS64,
		.word_size = 8,
		.little_endian_names = { "powerpc64le-linux-gnu", "lib64", NULL, "powerpc64le" },
		.big_endian_names = { "powerpc64-linux-gnu", "lib64", NULL, "powerpc64" },
		.relocations = &ppc64_relocations,
	},
	{
		.name = "riscv64",
		.machine = EM_RISCV,
		.elf_class = ELFCLASS64,
		.word_size = 8,
		.little_endian_names = { "riscv64-linux-gnu", "lib64", NULL, "riscv64" },
		.syscalls = &riscv64_syscalls,
	},
	{
		.name = "s390",
		.machine = EM_S390,
		.elf_class = ELFCLASS32,
		.word_size = 4,
		.relocations = &s390_relocations,
	},
	{
		.name = "s390x",
		.machine = EM_S390,
		.elf_class = ELFCLASS64,
		.word_size = 8,
		.big_endian_names = { "s390x-linux-gnu", "lib64", NULL, "s390x" },
		.relocations = &s390x_relocations,
	},
	{
		.name = "mips",
		.machine = EM_MIPS,
		.elf_class = ELFCLASS32,
		.word_size = 4,
		.little_endian_names = { "mipsel-linux-gnu", "lib32", NULL, "mipsel" },
		.big_endian_names = { "mips-linux-gnu", "lib32", NULL, "mips" },
	},
	{
		.name = "mips64",
		.machine = EM_MIPS,
		.elf_class = ELFCLASS64,
		.word_size = 8,
		.little_endian_names = { "mips64el-linux-gnuabi64", "lib64", NULL, "mips64el" },
	},
};

const size_t file_only_arch_count = ARRAY_LEN(file_only_arches);
