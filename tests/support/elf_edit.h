/* SPDX-License-Identifier: BSD-2-Clause */
/* Changes a 64-bit ELF file that a real linker made, for fixtures that no linker would make. */
#ifndef TESTS_ELF_EDIT_H
#define TESTS_ELF_EDIT_H

#include "support/support.h"

struct edit {
	const char *path;
	char *bytes;
	size_t size;
};

struct edit edit_open(const char *path);

/* Writes the bytes as a new file at the same path. */
void edit_close(struct edit *edit);

/* These point into the bytes, until the next edit_replace(). What they look for must exist. */
Elf64_Ehdr *edit_header(const struct edit *edit);
Elf64_Phdr *edit_segment(const struct edit *edit, uint32_t type);
Elf64_Shdr *edit_section(const struct edit *edit, const char *name);
void *edit_contents(const struct edit *edit, const char *name);

/* Gives a section that is not loaded new contents, of any size. */
void edit_replace(struct edit *edit, const char *name, const void *bytes, size_t size);

#endif
