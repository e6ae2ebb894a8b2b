/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads /proc/kallsyms: lines of "ADDRESS TYPE name", with "\t[owner]" after those that are not of
 * the kernel proper. The kernel's own come first, in order of address. Then each owner's lines lie
 * together, in no order. The result belongs to the calling thread.
 */
#ifndef TARGET_KERNEL_KALLSYMS_H
#define TARGET_KERNEL_KALLSYMS_H

#include "elf/image.h"

/* The kernel allows 55 characters. */
#define OWNER_TEXT 64

/* A symbol's st_shndx, which stands for its type letter. SHN_ABS is the fourth. */
enum kallsyms_section {
	KALLSYMS_CODE = 1,
	KALLSYMS_CONSTANTS,
	KALLSYMS_VARIABLES
};

/* The symbols of one owner. Their values are run-time addresses. */
struct symbol_group {
	char owner[OWNER_TEXT]; /* "" for the kernel proper */
	VECTOR(Elf64_Sym) symbols;
	VECTOR(char) names;	    /* an ELF string table */
	VECTOR(GElf_Phdr) segments; /* the memory that is known to be the owner's; see extents.h */
};

/* All zeroes is empty. */
struct kallsyms {
	VECTOR(struct symbol_group) groups; /* the kernel proper first */
};

/*
 * Fails with -EPERM, and no message, as soon as it sees that the addresses are hidden. Fails with
 * -ENOEXEC at any damage, since a missing symbol would lend its addresses to the one below it.
 * Without `wants_kernel` the first group stays empty. Call kallsyms_deinit() also after a failure.
 */
int kallsyms_read(int fd, bool wants_kernel, struct kallsyms *kallsyms);
void kallsyms_deinit(struct kallsyms *kallsyms);

static inline const char *group_name_of(const struct symbol_group *group, const Elf64_Sym *sym)
{
	return group->names.items + sym->st_name;
}

#endif
