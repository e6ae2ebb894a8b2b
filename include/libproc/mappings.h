/* SPDX-License-Identifier: BSD-2-Clause */
/* Mappings, and the auxiliary vector. */
#ifndef LIBPROC_MAPPINGS_H
#define LIBPROC_MAPPINGS_H

#include <libproc/objects.h>

#ifdef __cplusplus
extern "C" {
#endif

enum proc_mapping_kind {
	PROC_MAPPING_ANONYMOUS, /* private memory that is none of the below */
	PROC_MAPPING_FILE,	/* a private mapping of a file, or an object's .bss */
	PROC_MAPPING_SHARED,	/* with or without a file */
	PROC_MAPPING_HEAP,	/* what brk() gives */
	PROC_MAPPING_STACK,
	PROC_MAPPING_KERNEL,	    /* the vDSO, and the kernel's other pages */
	PROC_MAPPING_FILE_OR_SHARED /* a file's data in a core, which does not record which */
};

struct proc_mapping {
	size_t size;
	const struct proc_object *object; /* of which it is a part, or NULL */
	uint64_t addr;
	uint64_t length;
	uint64_t file_offset; /* of `addr`; PROC_UNKNOWN in anonymous memory */
	uint64_t device;      /* these two number the object's file, or else the mapped one, */
	uint64_t inode;	      /* as /proc/PID/maps does; 0 if there is none, or in a core */
	unsigned flags;	      /* MA_* */
	enum proc_mapping_kind kind;
	pid_t tid; /* the thread that a stack is for, or 0 */
};

/* Describes the mapping that proc_addr2map() gives. Set `size` first. */
int proc_get_mapping(struct proc_handle *handle, uint64_t addr, struct proc_mapping *mapping);

/*
 * Visits every mapping, by address. `name` is its file's path, a label such as "[heap]", or "".
 * Both last for the visit only.
 */
typedef int proc_mapping_f(void *arg, const struct proc_mapping *mapping, const char *name);
int proc_visit_mappings(struct proc_handle *handle, proc_mapping_f *visit, void *arg);

/* Writes a path by which the kernel can open that file now, even in a container or if deleted. */
int proc_mapping_path(struct proc_handle *handle, uint64_t addr, char *path, size_t size);

/* Stores at most `max` entries, without the last AT_NULL, and returns how many there are. */
ssize_t proc_get_auxv(struct proc_handle *handle, GElf_auxv_t *entries, size_t max);

/* Gives the value of one entry, such as AT_ENTRY. */
int proc_get_auxval(struct proc_handle *handle, uint64_t type, uint64_t *value);

#ifdef __cplusplus
}
#endif

#endif
