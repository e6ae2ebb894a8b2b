/* SPDX-License-Identifier: BSD-2-Clause */
#include "arch/arch.h"

#include "arch/aarch64/aarch64.h"
#include "arch/file_only.h"
#include "arch/x86/x86.h"
#include "base/macros.h"

static const struct arch *const arches[] = { &arch_x86_64, &arch_i386, &arch_x32, &arch_aarch64 };

/* The processors whose programs the host runs, the likeliest first. */
#ifdef __x86_64__
static const struct arch *const host_arches[] = { &arch_x86_64, &arch_i386, &arch_x32 };
#endif

static bool is_for(const struct arch *arch, unsigned machine, unsigned elf_class)
{
	return arch->machine == machine && arch->elf_class == elf_class;
}

const struct arch *arch_find(unsigned machine, unsigned elf_class)
{
	for (size_t i = 0; i < ARRAY_LEN(arches); i++)
		if (is_for(arches[i], machine, elf_class))
			return arches[i];
	for (size_t i = 0; i < file_only_arch_count; i++)
		if (is_for(&file_only_arches[i], machine, elf_class))
			return &file_only_arches[i];
	return NULL;
}

const struct arch *arch_of_header(const GElf_Ehdr *header)
{
	return arch_find(header->e_machine, header->e_ident[EI_CLASS]);
}

const struct arch *arch_guess_for_process(size_t word_size)
{
	for (size_t i = 0; i < ARRAY_LEN(host_arches); i++)
		if (host_arches[i]->word_size == word_size)
			return host_arches[i];
	return host_arches[0];
}

bool arch_runs_on_host(const struct arch *arch)
{
	for (size_t i = 0; i < ARRAY_LEN(host_arches); i++)
		if (host_arches[i] == arch)
			return true;
	return false;
}

struct plt_code arch_decode_plt(const struct arch *arch, const void *bytes, size_t size,
				uint64_t vaddr)
{
	if (arch == NULL || arch->decode_plt == NULL)
		return (struct plt_code){ .kind = PLT_NONE, .size = size };

	/* The cursor is little-endian, as AArch64's instructions are even where its data is not. */
	struct plt_code piece =
		arch->decode_plt((struct cursor){ .bytes = bytes, .size = size }, vaddr);
	piece.size = MIN(piece.size, size);
	return piece;
}
