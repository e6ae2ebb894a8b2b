/* SPDX-License-Identifier: BSD-2-Clause */
/* Thread-local storage. A `tid` of 0 is the thread that caused the stop. See proc_tls_addr(3). */
#ifndef LIBPROC_TLS_H
#define LIBPROC_TLS_H

#include <libproc/objects.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The thread pointer: the base of %fs on x86-64, and of %gs on i386. 0 until it is set up. */
int proc_get_thread_pointer(struct proc_handle *handle, pid_t tid, uint64_t *addr);
int proc_set_thread_pointer(struct proc_handle *handle, pid_t tid, uint64_t addr);

/*
 * Gives the address of a stopped thread's copy of a variable. `offset` is its place in the object's
 * TLS segment, which is the value of its symbol. Fails with ENXIO if the thread has no copy yet.
 */
int proc_tls_addr(struct proc_handle *handle, pid_t tid, const struct proc_object *object,
		  uint64_t offset, uint64_t *addr);

/* The same by name, where `object` is as for proc_name2sym(). `st_value` is the address. */
int proc_name2tls(struct proc_handle *handle, pid_t tid, const char *object, const char *symbol,
		  GElf_Sym *sym);

/* Finds an object by the address of the loader's `struct link_map` for it. 0 is the program. */
const struct proc_object *proc_link_map_object(struct proc_handle *handle, uint64_t link_map_addr);

#ifdef __cplusplus
}
#endif

#endif
