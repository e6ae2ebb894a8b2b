/* SPDX-License-Identifier: BSD-2-Clause */
/* What differs between the ABIs that a file may be for, such as where its libraries are kept. */
#ifndef ARCH_ABI_H
#define ARCH_ABI_H

#include <gelf.h>
#include <stdint.h>

struct abi_names {
	const char *multiarch; /* Debian's folder under /lib, or NULL */
	const char *biarch;    /* the folder in place of /lib where two word sizes share a system */
	const char *platform;  /* the loader's $PLATFORM, or NULL */
	const char *musl;      /* the ARCH of /etc/ld-musl-ARCH.path, or NULL */
};

struct abi_names abi_names(const GElf_Ehdr *header);

/* The folders under glibc-hwcaps that this machine would use for a file, best first, up to NULL. */
const char *const *abi_host_levels(const GElf_Ehdr *header);

/* Where a function starts. On Arm the lowest bit of its symbol's value says that it is Thumb. */
static inline uint64_t abi_entry_vaddr(const GElf_Ehdr *header, uint64_t value)
{
	return header->e_machine == EM_ARM ? value & ~UINT64_C(1) : value;
}

#endif
