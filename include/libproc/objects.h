/* SPDX-License-Identifier: BSD-2-Clause */
/* Objects and their symbols. */
#ifndef LIBPROC_OBJECTS_H
#define LIBPROC_OBJECTS_H

#include <libproc/library.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PROC_OBJECT_PROGRAM 0x01
#define PROC_OBJECT_DELETED 0x02 /* `path` named it once, and no longer does */
#define PROC_OBJECT_MISSING 0x04 /* a library that proc_open_file() could not find */
#define PROC_OBJECT_JIT	    0x08 /* generated code; `path` is its perf map or jitdump */

/* In a core file. `problem` says more. */
#define PROC_OBJECT_NO_FILE    0x10 /* the file that the process had loaded was not found */
#define PROC_OBJECT_UNVERIFIED 0x20 /* no build ID proves that its file is the same build */

/* In the kernel. Its link-time addresses are not known, so `bias` is 0. Since 1.1. */
#define PROC_OBJECT_NO_BIAS 0x40

struct proc_object {
	const char *path;
	const char *name;	  /* the last part of `path` */
	const char *soname;	  /* or NULL */
	const char *build_id;	  /* in hexadecimal, or NULL */
	const char *debug_path;	  /* its separate debug file, or NULL */
	const char *symbols_from; /* its sources of names, with commas between; NULL if none */
	const char *problem;	  /* why names are missing, or NULL */
	uint64_t addr;		  /* of its lowest mapping */
	uint64_t size;		  /* from there to the end of its highest */
	uint64_t bias;		  /* run-time less link-time address */
	unsigned lmid;		  /* the link-map namespace; 0 is the base */
	unsigned flags;		  /* PROC_OBJECT_* */
};

/* Visits the objects in the loader's order. One loaded copy always has the same pointer. */
typedef int proc_object_f(void *arg, const struct proc_object *object);
int proc_visit_objects(struct proc_handle *handle, proc_object_f *visit, void *arg);

/* Finds an object as proc_name2map() does. */
const struct proc_object *proc_find_object(struct proc_handle *handle, const char *name);

/* Gives the address at which a byte of an object's file is loaded. */
int proc_offset2addr(struct proc_handle *handle, const struct proc_object *object,
		     uint64_t file_offset, uint64_t *addr);

struct proc_symbol {
	const char *name;    /* raw; lasts for the visit only */
	const char *version; /* or NULL; lasts for the visit only */
	bool obsolete;	     /* the version is not the default one */
	GElf_Sym sym;
};

enum proc_order {
	PROC_AS_STORED, /* builds no index; a symbol comes once for each table that has it */
	PROC_BY_ADDR	/* each symbol once, the preferred alias first */
};

typedef int proc_symbol_f(void *arg, const struct proc_symbol *symbol);
int proc_visit_symbols(struct proc_handle *handle, const struct proc_object *object,
		       enum proc_order order, proc_symbol_f *visit, void *arg);

#ifdef __cplusplus
}
#endif

#endif
