/* SPDX-License-Identifier: BSD-2-Clause */
/* Where the loader of a file's ABI looks for libraries. All strings are constant. */
#ifndef ARCH_ABI_H
#define ARCH_ABI_H

#include <gelf.h>

struct abi_names {
	const char *multiarch; /* Debian's folder under /lib, or NULL */
	const char *biarch;    /* the folder in place of /lib where two word sizes share a system */
	const char *platform;  /* the loader's $PLATFORM, or NULL */
	const char *musl;      /* the ARCH of /etc/ld-musl-ARCH.path, or NULL */
};

/* Of an ABI that is not known, only `biarch` is set. */
struct abi_names abi_names(const GElf_Ehdr *header);

/* Lists the glibc-hwcaps folders that this host would use for a file: best first, then NULL. */
const char *const *abi_host_levels(const GElf_Ehdr *header);

#endif
