/* SPDX-License-Identifier: BSD-2-Clause */
/* Small libraries whose names are known, and what binutils and the kernel say of loaded files. */
#ifndef TESTS_SAMPLE_H
#define TESTS_SAMPLE_H

#include "support/support.h"

#define LAZY (PATTACH_RDONLY | PATTACH_LAZY)

/* A loaded copy of fixtures/symbols/sample.c. Names of one length give one layout. */
struct sample {
	const char *name;
	uint64_t exported; /* the address of NAME_exported, which is in .dynsym */
	uint64_t hidden;   /* that of NAME_hidden, which is static */
};

/* Builds ./libNAME.so. `compiler` has the flags. */
void sample_build(const char *name, const char *compiler);

/* Has a puppet load it from `path`, or from where it was built if that is NULL. */
struct sample sample_load(struct target *puppet, const char *name, const char *path);

/* Asks a puppet about the library that it loaded last. */
struct sample sample_find(struct target *puppet, const char *name);

#define REQUIRE_NAME(handle, addr, name)                                                           \
	do {                                                                                       \
		const char *expected_name = (name);                                                \
		const char *actual_name = name_at(handle, addr);                                   \
		ATF_REQUIRE_MSG(strcmp(expected_name, actual_name) == 0,                           \
				"%s is \"%s\", not \"%s\" (%s)", #addr, actual_name,               \
				expected_name, proc_errmsg());                                     \
	} while (0)

/* Both names resolve, both ways. */
void sample_require_all(struct proc_handle *handle, struct sample sample);

/* The exported name resolves, and the other is right or unknown. */
void sample_require_exported(struct proc_handle *handle, struct sample sample);

/* Each name is right or unknown. */
void sample_require_nothing_wrong(struct proc_handle *handle, struct sample sample);

/* Returns proc_symbolize()'s answer for one address. */
struct proc_location location_of(struct proc_handle *handle, uint64_t addr);

/* Returns the object that owns an address, which must exist. */
const struct proc_object *owner_of(struct proc_handle *handle, uint64_t addr);

/* Returns the absolute form of a path under the current folder. */
char *path_here(const char *path);

/* From binutils: a symbol's link-time address, and a file's build ID. */
uint64_t nm_vaddr(const char *path, const char *symbol);
char *readelf_build_id(const char *path);

/* From the kernel: the start of the first line of a process's maps that holds `text`. */
uint64_t maps_start(pid_t pid, const char *text);

#endif
