/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds the FDE that covers an address, in one file's .eh_frame and .debug_frame. The sections are
 * copied in pieces as they are needed. Any thread may use an index; a search that touches only
 * pieces that are already copied takes no lock and makes no system call.
 */
#ifndef UNWIND_CFI_INDEX_H
#define UNWIND_CFI_INDEX_H

#include "base/error.h"
#include "unwind/cfi.h"

struct cfi_index;

/*
 * `debug` is the image's debug file, or NULL. Both must outlast the index. Damaged data is logged
 * and left out, so only a shortage is a failure.
 */
int cfi_index_create(const struct image *image, const struct image *debug,
		     struct cfi_index **index);
void cfi_index_destroy(struct cfi_index *index);
size_t cfi_index_memory(const struct cfi_index *index);

struct cfi_match {
	struct cfi_function function;
	struct section_cache *section; /* the index's; holds the function's instructions */
	bool in_debug_frame;
};

/*
 * Fails with -ENOENT if no sound FDE covers `vaddr`, with -ESTALE if the file has changed so that
 * there is no telling, or with a shortage. Only a shortage is sure to set an error message.
 */
int cfi_index_find(struct cfi_index *index, uint64_t vaddr, struct cfi_match *match);

/* Gives the FDE that follows a match in its section. Fails as cfi_index_find() does. */
int cfi_index_next(const struct cfi_match *match, struct cfi_function *next);

/* Reduces the result of reading a section to 0 or one of those three failures. */
static inline int cfi_error(int error)
{
	return error == 0 || error_ends_search(error) ? error : -ENOENT;
}

#endif
