/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The folder that stands for / while a file's libraries are looked for. Paths here are all the
 * host's. One that starts with the sysroot's is walked inside it, so that no link leads out.
 */
#ifndef FILES_SYSROOT_H
#define FILES_SYSROOT_H

#include <limits.h>

#include "files/root.h"

struct sysroot {
	struct root root; /* the host's own, if there is no sysroot */
	char path[PATH_MAX];
};

/* `folder` may be NULL. Call sysroot_deinit() also after a failure. */
int sysroot_init(struct sysroot *sysroot, const char *folder);
void sysroot_deinit(struct sysroot *sysroot);

/* Returns the root that holds `*path`, and makes that a path inside it. */
const struct root *sysroot_locate(const struct sysroot *sysroot, const char **path);

/* Writes the host's path for one that the target's loader would use. False if it is too long. */
bool sysroot_enter(const struct sysroot *sysroot, const char *inner, char path[PATH_MAX]);

/* Writes the path of a file with no link in it. */
int sysroot_real_path(const struct sysroot *sysroot, const char *path, char real[PATH_MAX]);

int sysroot_image(const struct sysroot *sysroot, const char *path, struct image **image);

#endif
