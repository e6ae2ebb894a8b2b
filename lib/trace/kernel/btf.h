/* SPDX-License-Identifier: BSD-2-Clause */
/* Reading BTF, the kernel's account of its own types. A miss is -ENOENT, with no message. */
#ifndef TRACE_KERNEL_BTF_H
#define TRACE_KERNEL_BTF_H

#include <linux/btf.h>
#include <stdint.h>

#include "base/vector.h"

struct btf {
	const char *strings; /* the last one is terminated */
	size_t strings_size;
	VECTOR(const struct btf_type *) types; /* from the id 1 on; each is whole */
};

/* Borrows `bytes`, which are aligned. The types after a damaged or unknown one are left out. */
int btf_init(struct btf *btf, const void *bytes, size_t size);
void btf_deinit(struct btf *btf);

/* Returns the id of the first type of that BTF_KIND_* and name. */
int btf_find(const struct btf *btf, unsigned kind, const char *name);

/* These take a structure's id, or pass a miss on. A `path` is such as "thread.fsbase". */
int btf_size_of(const struct btf *btf, int id);
int btf_offset_of(const struct btf *btf, int id, const char *path);

#endif
