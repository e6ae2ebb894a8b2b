/* SPDX-License-Identifier: BSD-2-Clause */
#include "arch/abi.h"

#include "arch/arch.h"

static const struct abi_names *find_names(const struct arch *arch, const GElf_Ehdr *header)
{
	const struct abi_names *names =
		arch->names_by_flags != NULL ? arch->names_by_flags(header->e_flags) : NULL;
	if (names != NULL)
		return names;
	return header->e_ident[EI_DATA] == ELFDATA2MSB ? &arch->big_endian_names
						       : &arch->little_endian_names;
}

struct abi_names abi_names(const GElf_Ehdr *header)
{
	const struct arch *arch = arch_of_header(header);
	struct abi_names names = arch != NULL ? *find_names(arch, header) : (struct abi_names){ 0 };
	if (names.biarch == NULL)
		names.biarch = header->e_ident[EI_CLASS] == ELFCLASS64 ? "lib64" : "lib32";
	return names;
}

const char *const *abi_host_levels(const GElf_Ehdr *header)
{
	static const char *const none[] = { NULL };
	const struct arch *arch = arch_of_header(header);
	return arch != NULL && arch->hwcaps_folders != NULL ? arch->hwcaps_folders() : none;
}
