/* SPDX-License-Identifier: BSD-2-Clause */
/* The names under which systems keep the libraries of each processor and ABI. */
#ifndef ARCH_ABI_H
#define ARCH_ABI_H

#include <gelf.h>

struct abi_names {
	const char *multiarch; /* Debian's folder under /lib, or NULL */
	const char *biarch;    /* the folder in place of /lib where two word sizes share a system */
	const char *platform;  /* the loader's $PLATFORM, or NULL */
	const char *musl;      /* the ARCH of /etc/ld-musl-ARCH.path, or NULL */
};

struct abi_names abi_names(const GElf_Ehdr *header);

/* The folders under glibc-hwcaps that this machine would use for a file, best first, up to NULL. */
const char *const *abi_host_levels(const GElf_Ehdr *header);

#endif
