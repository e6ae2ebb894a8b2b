/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Where a loader would find one library, by the rules of glibc or of musl. Nothing is run. Paths
 * are the host's, as in sysroot.h. All of this belongs to one call of proc_open_file().
 */
#ifndef FILES_LIBRARY_PATH_H
#define FILES_LIBRARY_PATH_H

#include "arch/abi.h"
#include "files/ld_conf.h"
#include "files/sysroot.h"

/* A file that the loader would have loaded, and so may need others. */
struct loaded_file {
	struct image *image;
	const struct loaded_file *parent; /* the first that needed it; NULL for the program */
	char *path;			  /* as it was opened; $ORIGIN is its folder */
	char *rpath;			  /* NULL if it has none, or has a `runpath` */
	char *runpath;
};

struct library_path {
	const struct sysroot *sysroot;
	const struct loaded_file *program;
	const char *user_path; /* LD_LIBRARY_PATH, or NULL */
	bool musl;

	struct abi_names abi;
	const char *const *levels; /* under glibc-hwcaps */
	char lib[64];		   /* what $LIB stands for */
	struct folders configured;
	struct folders defaults;
	size_t attempts;
};

/*
 * Set the first four members, and the rest to zero. `interpreter` is the program's, or NULL. Call
 * library_path_deinit() also after a failure.
 */
int library_path_init(struct library_path *search, const char *interpreter);
void library_path_deinit(struct library_path *search);

struct found_library {
	struct image *image;
	char path[PATH_MAX];
};

/* -ENOENT if there is none, with a sentence that names any file that was passed over. */
int library_path_find(struct library_path *search, const struct loaded_file *needed_by,
		      const char *name, struct found_library *found);

#endif
