/* SPDX-License-Identifier: BSD-2-Clause */
/* Names to probe sites. */
#ifndef LIBPROC_PROBES_H
#define LIBPROC_PROBES_H

#include <libproc/objects.h>

#ifdef __cplusplus
extern "C" {
#endif

enum proc_site_kind {
	PROC_SITE_FUNCTION,
	PROC_SITE_CLONE,      /* a compiler's copy, whose arguments may differ */
	PROC_SITE_INLINE,     /* a place where the function was inlined */
	PROC_SITE_IFUNC,      /* the implementation that this process chose */
	PROC_SITE_UNRESOLVED, /* an indirect function with no choice known; it has no address */
	PROC_SITE_PLT,
	PROC_SITE_USDT,
	PROC_SITE_LINE,	 /* a place of a source line. Since 1.1 */
	PROC_SITE_OFFSET /* an instruction of a function. Since 1.1 */
};

/* The strings of a site last for the visit only. */
struct proc_site {
	const struct proc_object *object; /* for PROC_SITE_IFUNC, wherever the choice lies */
	const char *path;      /* by which the kernel can open the object's file, or NULL */
	const char *name;      /* raw; the preferred one among those that matched */
	const char *demangled; /* `name` itself if that is not mangled */
	const char *version;   /* or NULL */
	uint64_t addr;	       /* these two are PROC_UNKNOWN for PROC_SITE_UNRESOLVED */
	uint64_t file_offset;
	enum proc_site_kind kind;
	bool is_return;	       /* the probe ended in ":return"; `addr` is still the entry */
	const char *no_return; /* why its return cannot be probed safely, or NULL if it can */

	/* For PROC_SITE_UNRESOLVED: the resolver, which will return the choice. Otherwise 0. */
	uint64_t resolver_addr;

	/* For PROC_SITE_USDT */
	const char *provider;
	const char *args;		/* as the note has them, such as "-4@%edi 8@16(%rsp)" */
	uint64_t semaphore_addr;	/* or 0 */
	uint64_t semaphore_file_offset; /* or 0 */

	/*
	 * For PROC_SITE_UNRESOLVED: the value of a variable that the loader set to the function, or
	 * 0. It is the choice unless the program has changed that variable. Since 1.1.
	 */
	uint64_t presumed_addr;

	/* Since 1.1 */
	uint64_t offset;  /* from the start of `name`; PROC_UNKNOWN for a line in no symbol */
	const char *file; /* for PROC_SITE_LINE; otherwise NULL and 0 */
	unsigned line;
};

#define PROC_RESOLVE_NO_PREFIX 0x01 /* `libz` does not mean libzstd */

struct proc_resolve_options {
	size_t size;
	const char *from;		/* answer: what does this object's reference bind to? */
	const struct proc_object *only; /* look in this object alone */
	uint64_t flags;			/* PROC_RESOLVE_* */
};

/*
 * Visits each site of a probe, each address once. A malformed probe is EINVAL, a module that
 * matches nothing is ENXIO, and a function that matches nothing is ENOENT. An offset at which
 * no instruction starts is EILSEQ.
 */
typedef int proc_site_f(void *arg, const struct proc_site *site);
int proc_resolve(struct proc_handle *handle, const char *probe,
		 const struct proc_resolve_options *options, proc_site_f *visit, void *arg);

#ifdef __cplusplus
}
#endif

#endif
