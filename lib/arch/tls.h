/* SPDX-License-Identifier: BSD-2-Clause */
/* A processor's thread pointer, and where thread-local storage lies from it. */
#ifndef ARCH_TLS_H
#define ARCH_TLS_H

#include <stddef.h>
#include <stdint.h>

#include "arch/regset_access.h"

struct tls_abi {
	int (*get_pointer)(const struct regset_access *access, uint64_t *pointer);
	int (*set_pointer)(const struct regset_access *access, uint64_t pointer);

	/* Returns the offset that the linker gave the program's own TLS segment. */
	uint64_t (*program_offset)(uint64_t vaddr, uint64_t size, uint64_t alignment);

	/* Returns the address of the block that has that offset in static TLS. */
	uint64_t (*static_block)(uint64_t pointer, uint64_t offset);

	/* Where, from the pointer, glibc and musl keep the address of the vector of blocks. */
	size_t dtv_offset;
};

extern const struct tls_abi x86_64_tls;
extern const struct tls_abi i386_tls;

#endif
