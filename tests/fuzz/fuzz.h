/* SPDX-License-Identifier: BSD-2-Clause */
/* What the libFuzzer targets share. They call the library's inner functions, one layer each. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include <stdio.h>
#include <string.h>

#include "arch/prototype.h"
#include "base/error.h"
#include "fuzz/require.h"
#include "object/object.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/* Damage must never pass for a shortage, which would cost the caller more than one object. */
#define SOUND(call)                                                                                \
	({                                                                                         \
		__auto_type outcome = (call);                                                      \
		if (outcome < 0 && error_is_shortage((int)outcome))                                \
			fuzz_fail("no shortage in " #call, __FILE__, __LINE__);                    \
		outcome;                                                                           \
	})

/* Returns a heap copy with a terminator, and no byte more. */
char *fuzz_text(const uint8_t *data, size_t size);

/* Returns a new file that has the bytes at `offset`. */
int fuzz_file(const uint8_t *data, size_t size, uint64_t offset);

/* These return NULL if the bytes are not ELF. The first reads them as a file on disk is read. */
struct object_file *fuzz_object_of_file(const uint8_t *data, size_t size);
struct object_file *fuzz_object(const uint8_t *data, size_t size);

/* Reads all of a string, which may be NULL, so that the sanitizer checks it. */
void fuzz_touch(const char *text);

/* Requires that an engine could evaluate an operand, and that each parameter can be placed. */
void fuzz_operand(const struct operand *operand);
void fuzz_prototype(const struct prototype *prototype);

/* Stores at most `max` addresses spread over the image's code, and returns how many. */
size_t fuzz_code_vaddrs(const struct image *image, uint64_t *vaddrs, size_t max);

/* Changes a few bytes of a section whose name holds `part`, or of any place; nothing moves. */
size_t fuzz_mutate_elf(uint8_t *data, size_t size, size_t max_size, unsigned seed,
		       const char *part);

#endif
