/* SPDX-License-Identifier: BSD-2-Clause */
/* A real library of blank code, on which a test draws any symbols that it likes. */
#ifndef TESTS_SYMBOLS_CANVAS_H
#define TESTS_SYMBOLS_CANVAS_H

#include "scene.h"

#define CANVAS_SIZE (2 << 20)

#define GLOBAL(type) ELF64_ST_INFO(STB_GLOBAL, STT_##type)
#define WEAK(type)   ELF64_ST_INFO(STB_WEAK, STT_##type)
#define LOCAL(type)  ELF64_ST_INFO(STB_LOCAL, STT_##type)

struct stroke {
	const char *name;
	unsigned char info;
	uint64_t offset; /* from the start of the canvas */
	uint64_t size;
};

/* Makes a library whose .symtab holds just these, loads it, and returns the canvas's address. */
uint64_t canvas_load(struct target *puppet, const char *path, const struct stroke *strokes,
		     size_t count);

/* The same with `count` static functions of two bytes each, named by canvas_name(). */
uint64_t canvas_load_many(struct target *puppet, const char *path, size_t count);

#define CANVAS_NAME_SIZE 40
char *canvas_name(size_t number, char name[CANVAS_NAME_SIZE]);

#endif
