/* SPDX-License-Identifier: BSD-2-Clause */
/* The instructions by which a function is left. Since 1.1. */
#ifndef LIBPROC_EXITS_H
#define LIBPROC_EXITS_H

#include <libproc/objects.h>

#ifdef __cplusplus
extern "C" {
#endif

/* All but the first are tail calls. */
enum proc_exit_kind {
	PROC_EXIT_RETURN,
	PROC_EXIT_DIRECT,  /* to other code of the same object */
	PROC_EXIT_PLT,	   /* to a PLT stub */
	PROC_EXIT_GOT,	   /* through a slot of the GOT */
	PROC_EXIT_INDIRECT /* through any other pointer */
};

struct proc_exit {
	size_t size;
	uint64_t addr;
	uint64_t file_offset; /* or PROC_UNKNOWN */
	enum proc_exit_kind kind;
	bool is_conditional;  /* the instruction may also go on to the next one */
	bool is_cold;	      /* it lies in a part that the compiler moved out of the function */
	uint64_t callee_addr; /* for PROC_EXIT_DIRECT and PROC_EXIT_PLT; otherwise PROC_UNKNOWN */
	const char *callee;   /* a raw name, or NULL; it lasts for the visit only */
};

/*
 * Visits all exits of the function that starts at `addr`, or none: it fails with ENOEXEC if the
 * code cannot be decoded with certainty, and with ENOTSUP if its processor has no decoder.
 * `object` may be NULL, except for a library of a handle without a process.
 */
typedef int proc_exit_f(void *arg, const struct proc_exit *exit);
int proc_visit_exits(struct proc_handle *handle, const struct proc_object *object, uint64_t addr,
		     proc_exit_f *visit, void *arg);

#ifdef __cplusplus
}
#endif

#endif
