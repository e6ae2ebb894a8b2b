/* SPDX-License-Identifier: BSD-2-Clause */
/* Gathering the sites of a probe, and asking binutils where they should be. */
#ifndef TESTS_PROBE_SITES_H
#define TESTS_PROBE_SITES_H

#include "support/support.h"

#define FIXTURE(name) "\"$FIXTURES/probe/" name "\""

/* Copies that last for the whole case. */
struct sites {
	struct proc_site *at;
	size_t count;
};

/* These require at least one site, and exactly one. `from` may be NULL. */
struct sites sites_from(struct proc_handle *handle, const char *from, const char *probe);
struct sites sites_of(struct proc_handle *handle, const char *probe);
struct proc_site site_from(struct proc_handle *handle, const char *from, const char *probe);
struct proc_site site_of(struct proc_handle *handle, const char *probe);

/* Requires a failure with this errno and no site, and returns its sentence. */
const char *refusal(struct proc_handle *handle, const struct proc_resolve_options *options,
		    const char *probe, int error);

/* Returns the site at an address, or NULL. */
const struct proc_site *site_at(struct sites sites, uint64_t addr);

/* The demangled names of a probe's sites in byte order, with "; " between. */
const char *names_of(struct proc_handle *handle, const char *probe);

struct proc_handle *open_file(const char *path);

/* Runs a command that prints one hexadecimal number. */
uint64_t hex_from(const char *command);

/* The value that nm gives for the one symbol whose name matches a regular expression. */
uint64_t nm_value(const char *file, const char *name);

#endif
