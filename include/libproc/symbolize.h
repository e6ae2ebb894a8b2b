/* SPDX-License-Identifier: BSD-2-Clause */
/* Addresses to names and source positions. */
#ifndef LIBPROC_SYMBOLIZE_H
#define LIBPROC_SYMBOLIZE_H

#include <libproc/objects.h>

#ifdef __cplusplus
extern "C" {
#endif

struct proc_addr {
	uint64_t addr;
	bool is_return; /* look one byte earlier, inside the call */
};

enum proc_reason {
	PROC_NAMED,
	PROC_UNMAPPED,	 /* no object lies there */
	PROC_UNREADABLE, /* the object's file could not be read */
	PROC_NO_SYMBOLS, /* the object has none */
	PROC_NOT_COVERED /* none of its symbols covers the address */
};

struct proc_location {
	const struct proc_object *object; /* NULL if unmapped */
	const char *name;		  /* raw; NULL unless PROC_NAMED */
	const char *demangled;		  /* `name` itself if that is not mangled */
	uint64_t start;			  /* of the symbol or unnamed function, or PROC_UNKNOWN */
	uint64_t size;
	uint64_t offset;      /* of the address, from `start` */
	uint64_t file_offset; /* of the address, or PROC_UNKNOWN */
	enum proc_reason reason;
	unsigned type; /* STT_* */
};

/* Fills one location for each address. `location_size` is sizeof(struct proc_location). */
int proc_symbolize(struct proc_handle *handle, const struct proc_addr *addrs, size_t count,
		   struct proc_location *locations, size_t location_size);

/*
 * Gives a number, never 0, under which an address in a file's object always has the same location.
 * So the two together can key the caller's own cache, over all handles. Since 1.1.
 */
int proc_get_generation(struct proc_handle *handle, uint64_t *generation);

struct proc_source {
	const char *function; /* demangled, or NULL */
	const char *file;     /* or NULL */
	unsigned line;	      /* or 0 */
	unsigned column;      /* or 0 */
};

/*
 * Gives the source position of an address, then that of each call through which it was inlined.
 * Stores at most `max`, and returns how many there are: 0 without debug data. `source_size` is
 * sizeof(struct proc_source).
 */
ssize_t proc_addr2source(struct proc_handle *handle, struct proc_addr addr,
			 struct proc_source *chain, size_t max, size_t source_size);

/*
 * A JIT compiler may buffer its jitdump. Gives the time up to which the file tells all, so that a
 * later address is better named later; or PROC_UNKNOWN if there is nothing to wait for. Since 1.1.
 */
int proc_get_jitdump_time(struct proc_handle *handle, uint64_t *time);

#ifdef __cplusplus
}
#endif

#endif
