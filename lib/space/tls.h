/* SPDX-License-Identifier: BSD-2-Clause */
/* The addresses of thread-local variables. The thread must be stopped. */
#ifndef SPACE_TLS_H
#define SPACE_TLS_H

#include "arch/tls.h"
#include "space/space.h"

/* Fails with -ENOTSUP if the thread pointer of the target's processor is not known. */
int tls_abi_of(const struct view *view, const struct tls_abi **abi);

int tls_thread_pointer(const struct view *view, pid_t tid, uint64_t *pointer);

/* As proc_tls_addr(). */
int tls_addr(const struct view *view, pid_t tid, const struct module *module, uint64_t offset,
	     uint64_t *addr);

/* The same from the thread pointer, which holds for all threads. It is known for the program. */
int tls_offset_from_pointer(const struct view *view, const struct module *module, uint64_t offset,
			    uint64_t *from_pointer);

/* As proc_link_map_object(). */
int tls_module_of_link(struct view *view, uint64_t link_addr, struct module **module);

#endif
