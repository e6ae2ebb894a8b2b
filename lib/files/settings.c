/* SPDX-License-Identifier: BSD-2-Clause */
#include "files/settings.h"

#include <string.h>

#include "base/error.h"

#define DEFAULT_DEBUG_DIR "/usr/lib/debug"

/* The caller may change its directory later, and a relative path means nothing in a container. */
static const char *copy_path(struct settings *settings, const char *path)
{
	char resolved[PATH_MAX];
	if (path[0] != '/' && realpath(path, resolved) != NULL)
		path = resolved;
	return arena_copy(&settings->strings, path, strlen(path));
}

static int copy_paths(struct settings *settings, const struct proc_options *options)
{
	for (const char *const *dir = options->debug_dirs; dir != NULL && *dir != NULL; dir++) {
		const char *copy = copy_path(settings, *dir);
		if (copy == NULL || VECTOR_PUSH(&settings->debug_dirs, copy) < 0)
			return fail_memory();
	}
	if (options->sysroot != NULL) {
		settings->sysroot = copy_path(settings, options->sysroot);
		if (settings->sysroot == NULL)
			return fail_memory();
	}
	return VECTOR_PUSH(&settings->debug_dirs, DEFAULT_DEBUG_DIR);
}

int settings_init(struct settings *settings, const struct proc_options *options)
{
	*settings = (struct settings){ .lazy = options->flags & PATTACH_LAZY,
				       .debuginfod_seconds = options->debuginfod_seconds,
				       .progress = options->progress,
				       .progress_arg = options->progress_arg };
	int error = copy_paths(settings, options);
	if (error < 0)
		settings_deinit(settings);
	return error;
}

int settings_init_copy(struct settings *settings, const struct settings *from)
{
	size_t count = from->debug_dirs.count - 1;
	AUTO_FREE const char **debug_dirs = calloc(count + 1, sizeof(*debug_dirs));
	if (debug_dirs == NULL)
		return fail_memory();
	memcpy(debug_dirs, from->debug_dirs.items, count * sizeof(*debug_dirs));
	return settings_init(settings,
			     &(struct proc_options){ .flags = from->lazy ? PATTACH_LAZY : 0,
						     .debuginfod_seconds = from->debuginfod_seconds,
						     .debug_dirs = debug_dirs,
						     .progress = from->progress,
						     .progress_arg = from->progress_arg,
						     .sysroot = from->sysroot });
}

void settings_deinit(struct settings *settings)
{
	free(settings->debug_dirs.items);
	arena_deinit(&settings->strings);
	*settings = (struct settings){ 0 };
}
