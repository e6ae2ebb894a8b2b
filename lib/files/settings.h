/* SPDX-License-Identifier: BSD-2-Clause */
/* A handle's own copy of the `struct proc_options` that govern finding and indexing files. */
#ifndef FILES_SETTINGS_H
#define FILES_SETTINGS_H

#include <libproc_ext.h>

#include "base/arena.h"
#include "base/vector.h"

struct settings {
	bool lazy;
	VECTOR(const char *) debug_dirs; /* the default one last */
	unsigned debuginfod_seconds;
	proc_progress_f *progress;
	void *progress_arg;
	const char *sysroot; /* or NULL */
	struct arena strings;
};

int settings_init(struct settings *settings, const struct proc_options *options);
int settings_init_copy(struct settings *settings, const struct settings *from);
void settings_deinit(struct settings *settings);

#endif
