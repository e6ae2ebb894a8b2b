/* SPDX-License-Identifier: BSD-2-Clause */
/* libdebuginfod, which brings libcurl and some thirty other libraries, and so is loaded on need. */
#ifndef FILES_LIBDEBUGINFOD_H
#define FILES_LIBDEBUGINFOD_H

#include <limits.h>

struct debuginfod_client;

typedef int debuginfod_find_f(struct debuginfod_client *, const unsigned char *id, int id_length,
			      char **path);
typedef int debuginfod_progress_f(struct debuginfod_client *, long done, long total);

/* Its functions, less the prefix "debuginfod_". They are set once a load has succeeded. */
extern struct libdebuginfod {
	struct debuginfod_client *(*begin)(void);
	void (*end)(struct debuginfod_client *);
	debuginfod_find_f *find_debuginfo;
	debuginfod_find_f *find_executable;
	void (*set_progressfn)(struct debuginfod_client *, debuginfod_progress_f *);
	void (*set_user_data)(struct debuginfod_client *, void *);
	void *(*get_user_data)(struct debuginfod_client *);
} libdebuginfod;

/* Any thread may call it, any number of times. */
int libdebuginfod_load(void);

/* Writes where its cache keeps one file of a build; `kind` is "debuginfo" or "executable". */
void libdebuginfod_cache_path(const char *build_id, const char *kind, char path[PATH_MAX]);

#endif
