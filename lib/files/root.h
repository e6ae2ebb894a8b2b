/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Opening files under a root that is not ours to trust: a container's, a jail's or a sysroot.
 * Only regular files are opened, nothing blocks, and no symbolic link leads out of the root.
 */
#ifndef FILES_ROOT_H
#define FILES_ROOT_H

#include "elf/image.h"

struct root {
	int fd;		    /* of the folder; -1 for the host's own root */
	const char *prefix; /* by which the host reaches that folder; "" for its own */
};

/* A root that closes its own descriptor, with room for the prefix of a process's. */
struct owned_root {
	struct root root;
	char prefix[32];
};

/* `folder` is the one of thread `tid` in /proc. A root that is the host's gets no `fd`. */
int owned_root_init_process(struct owned_root *root, int folder, pid_t tid);

/* `path` is borrowed. NULL means the host's own root. */
int owned_root_init_folder(struct owned_root *root, const char *path);

/* It is safe after a failure. */
void owned_root_deinit(struct owned_root *root);

#define HOST_ROOT (&(const struct root){ .fd = -1, .prefix = "" })

/* Returns an O_PATH descriptor for `path`, which opens nothing, or a negative errno. */
int root_find(const struct root *root, const char *path);

/* stat() of a path under the root. A failure leaves no message. */
int root_stat(const struct root *root, const char *path, struct stat *status);

/* Fails unless an O_PATH descriptor leads to a regular file. */
int root_check_regular(int path_fd, const char *path, struct stat *status);

/* Returns a descriptor for reading a regular file, or a negative errno. */
int root_open(const struct root *root, const char *path, struct stat *status);

/* Gives the image of the ELF file behind an O_PATH descriptor, which the host knows as `path`. */
int root_image_of(int path_fd, const char *path, struct image **image);

/* Gives the image of an ELF file. One that is pinned already is not opened again. */
int root_image(const struct root *root, const char *path, struct image **image);

#endif
