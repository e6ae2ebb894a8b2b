/* SPDX-License-Identifier: BSD-2-Clause */
/* Mappings, and the auxiliary vector. */
#ifndef LIBPROC_MAPPINGS_H
#define LIBPROC_MAPPINGS_H

#include <libproc/objects.h>

#ifdef __cplusplus
extern "C" {
#endif

struct proc_mapping {
	size_t size;
	const struct proc_object *object; /* of which it is a part, or NULL */
	uint64_t addr;
	uint64_t length;
	uint64_t file_offset; /* of `addr`; PROC_UNKNOWN in anonymous memory */
	uint64_t device;      /* these two number the object's file, or else the mapped one, */
	uint64_t inode;	      /* as /proc/PID/maps does; 0 if there is none, or in a core */
	unsigned flags;	      /* MA_* */
};

/* Describes the mapping that proc_addr2map() gives. Set `size` first. */
int proc_get_mapping(struct proc_handle *handle, uint64_t addr, struct proc_mapping *mapping);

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
