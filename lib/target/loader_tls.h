/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Where a run-time loader has put a thread's copy of a library's TLS segment, its "block".
 *
 * glibc and musl keep that in the private part of the library's `struct link_map`, at a place that
 * differs between versions. In every version it follows a copy of the segment's address, sizes and
 * alignment. We know those from the file, so we search for them, and need no symbols.
 */
#ifndef TARGET_LOADER_TLS_H
#define TARGET_LOADER_TLS_H

#include <gelf.h>

#include "arch/tls.h"
#include "target/mapping.h"
#include "target/memory.h"

struct tls_query {
	struct memory memory;
	const struct tls_abi *abi;
	uint64_t thread_pointer;
	uint64_t link_addr; /* the library's `struct link_map` */
	uint64_t bias;
	const GElf_Phdr *segment; /* its PT_TLS */
	const char *name;	  /* for messages */
};

/*
 * These fail with -ENXIO if the thread has no block yet, and with -ENOEXEC if the loader's records
 * are not as expected. `globals` are the addresses of glibc's _rtld_global, or in a static program
 * those of the one member that we need.
 */
int glibc_tls_block(const struct tls_query *query, struct addr_range globals, uint64_t *block);
int musl_tls_block(const struct tls_query *query, uint64_t *block);

#endif
