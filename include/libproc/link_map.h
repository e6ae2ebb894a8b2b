/* SPDX-License-Identifier: BSD-2-Clause */
/* The run-time loader's own list of objects, as debuggers know it. See proc_visit_link_map(3). */
#ifndef LIBPROC_LINK_MAP_H
#define LIBPROC_LINK_MAP_H

#include <libproc/library.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One `struct link_map`, as the target has it. Nothing in it has been checked. */
struct proc_link {
	uint64_t addr;	       /* of the structure itself */
	uint64_t bias;	       /* l_addr */
	uint64_t name_addr;    /* l_name */
	uint64_t dynamic_addr; /* l_ld */
	uint64_t r_debug_addr; /* of its namespace's `struct r_debug` */
};

/* Visits the program's entry first. Fails with ENOENT if the loader has not made a list. */
typedef int proc_link_f(void *arg, const struct proc_link *link);
int proc_visit_link_map(struct proc_handle *handle, proc_link_f *visit, void *arg);

#ifdef __cplusplus
}
#endif

#endif
