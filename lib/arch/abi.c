/* SPDX-License-Identifier: BSD-2-Clause */
#include "arch/abi.h"

#include "base/macros.h"

static const struct {
	uint16_t machine;
	unsigned char class;
	unsigned char order;
	struct abi_names names;
} known[] = {
	{ EM_X86_64, ELFCLASS64, ELFDATA2LSB, { "x86_64-linux-gnu", "lib64", "x86_64", "x86_64" } },
	{ EM_X86_64, ELFCLASS32, ELFDATA2LSB, { "x86_64-linux-gnux32", "libx32", "i686", "x32" } },
	{ EM_386, ELFCLASS32, ELFDATA2LSB, { "i386-linux-gnu", "lib32", "i686", "i386" } },
	{ EM_AARCH64,
	  ELFCLASS64,
	  ELFDATA2LSB,
	  { "aarch64-linux-gnu", "lib64", "aarch64", "aarch64" } },
	{ EM_ARM, ELFCLASS32, ELFDATA2LSB, { "arm-linux-gnueabihf", "lib32", "v7l", "armhf" } },
	{ EM_PPC64,
	  ELFCLASS64,
	  ELFDATA2LSB,
	  { "powerpc64le-linux-gnu", "lib64", NULL, "powerpc64le" } },
	{ EM_PPC64,
	  ELFCLASS64,
	  ELFDATA2MSB,
	  { "powerpc64-linux-gnu", "lib64", NULL, "powerpc64" } },
	{ EM_PPC, ELFCLASS32, ELFDATA2MSB, { "powerpc-linux-gnu", "lib32", NULL, "powerpc" } },
	{ EM_RISCV, ELFCLASS64, ELFDATA2LSB, { "riscv64-linux-gnu", "lib64", NULL, "riscv64" } },
	{ EM_S390, ELFCLASS64, ELFDATA2MSB, { "s390x-linux-gnu", "lib64", NULL, "s390x" } },
	{ EM_MIPS, ELFCLASS32, ELFDATA2MSB, { "mips-linux-gnu", "lib32", NULL, "mips" } },
	{ EM_MIPS, ELFCLASS32, ELFDATA2LSB, { "mipsel-linux-gnu", "lib32", NULL, "mipsel" } },
	{ EM_MIPS,
	  ELFCLASS64,
	  ELFDATA2LSB,
	  { "mips64el-linux-gnuabi64", "lib64", NULL, "mips64el" } },
};

struct abi_names abi_names(const GElf_Ehdr *header)
{
	if (header->e_machine == EM_ARM && (header->e_flags & EF_ARM_ABI_FLOAT_SOFT) != 0)
		return (struct abi_names){ "arm-linux-gnueabi", "lib32", NULL, "arm" };
	for (size_t i = 0; i < ARRAY_LEN(known); i++)
		if (known[i].machine == header->e_machine &&
		    known[i].class == header->e_ident[EI_CLASS] &&
		    known[i].order == header->e_ident[EI_DATA])
			return known[i].names;
	return (struct abi_names){ .biarch = header->e_ident[EI_CLASS] == ELFCLASS64 ? "lib64"
										     : "lib32" };
}

static size_t count_host_levels(void)
{
#ifdef __x86_64__
	if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("popcnt"))
		return 0;
	if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") ||
	    !__builtin_cpu_supports("fma"))
		return 1;
	if (!__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512cd") ||
	    !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl"))
		return 2;
	return 3;
#else
	return 0;
#endif
}

const char *const *abi_host_levels(const GElf_Ehdr *header)
{
	static const char *const levels[] = { "x86-64-v4", "x86-64-v3", "x86-64-v2", NULL };
	size_t count = header->e_machine == EM_X86_64 ? count_host_levels() : 0;
	return &levels[ARRAY_LEN(levels) - 1 - count];
}
