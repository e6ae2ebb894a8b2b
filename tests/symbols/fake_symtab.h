/* SPDX-License-Identifier: BSD-2-Clause */
/* A real library of blank code, whose .symtab a test replaces with any symbols that it likes. */
#ifndef TESTS_SYMBOLS_FAKE_SYMTAB_H
#define TESTS_SYMBOLS_FAKE_SYMTAB_H

#include "scene.h"

#define FAKE_CODE_SIZE (2 << 20)

#define GLOBAL(type) ELF64_ST_INFO(STB_GLOBAL, STT_##type)
#define WEAK(type)   ELF64_ST_INFO(STB_WEAK, STT_##type)
#define LOCAL(type)  ELF64_ST_INFO(STB_LOCAL, STT_##type)

struct fake_symbol {
	const char *name;
	unsigned char info;
	uint64_t offset; /* from the start of the code */
	uint64_t size;
};

/* Makes a library whose .symtab holds just these, loads it, and returns its code's address. */
uint64_t fake_symtab_load(struct target *puppet, const char *path, const struct fake_symbol *fakes,
			  size_t count);

/* The same with `count` static functions of two bytes each, named by fake_symtab_name(). */
uint64_t fake_symtab_load_many(struct target *puppet, const char *path, size_t count);

#define FAKE_NAME_SIZE 40
char *fake_symtab_name(size_t number, char name[FAKE_NAME_SIZE]);

#endif
