/* SPDX-License-Identifier: BSD-2-Clause */
#include "arch/arch.h"

#include "arch/frame.h"
#include "base/macros.h"

static const struct arch known[] = {
	{ EM_X86_64, ELFCLASS64, 8, &x86_64_frames },
	{ EM_386, ELFCLASS32, 4, &i386_frames },
};

const struct arch *arch_find(unsigned machine, unsigned elf_class)
{
	for (size_t i = 0; i < ARRAY_LEN(known); i++)
		if (known[i].machine == machine && known[i].elf_class == elf_class)
			return &known[i];
	return NULL;
}

const struct arch *arch_guess_for_process(size_t word_size)
{
	return word_size == 4 ? arch_find(EM_386, ELFCLASS32) : arch_find(EM_X86_64, ELFCLASS64);
}
