/* SPDX-License-Identifier: BSD-2-Clause */
#include "files/sysroot.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/error.h"
#include "base/text.h"

int sysroot_init(struct sysroot *sysroot, const char *folder)
{
	sysroot->root = *HOST_ROOT;
	if (folder == NULL || *folder == '\0')
		return 0;
	if (realpath(folder, sysroot->path) == NULL)
		return fail_errno("cannot use %s as the sysroot", folder);
	if (strcmp(sysroot->path, "/") == 0)
		return 0;

	int fd = open(sysroot->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return fail_errno("cannot use %s as the sysroot", folder);
	sysroot->root = (struct root){ .fd = fd, .prefix = sysroot->path };
	return 0;
}

void sysroot_deinit(struct sysroot *sysroot)
{
	cleanup_close(&sysroot->root.fd);
}

const struct root *sysroot_locate(const struct sysroot *sysroot, const char **path)
{
	static const struct root host = { .fd = -1, .prefix = "" };
	size_t length = strlen(sysroot->root.prefix);
	if (!text_starts_with(*path, sysroot->root.prefix) || (*path)[length] != '/')
		return &host;
	*path += length;
	return &sysroot->root;
}

/* A relative path starts at the working folder, which for a sysroot is its top. */
bool sysroot_enter(const struct sysroot *sysroot, const char *inner, char path[PATH_MAX])
{
	char here[PATH_MAX];
	const char *start = sysroot->root.prefix;
	if (*inner != '/' && sysroot->root.fd < 0)
		start = getcwd(here, sizeof(here));
	return start != NULL && snprintf(path, PATH_MAX, "%s%s%s", start, *inner != '/' ? "/" : "",
					 inner) < PATH_MAX;
}

int sysroot_real_path(const struct sysroot *sysroot, const char *path, char real[PATH_MAX])
{
	const char *inner = path;
	const struct root *root = sysroot_locate(sysroot, &inner);
	if (root->fd < 0) {
		if (realpath(path, real) != NULL)
			return 0;
		if (errno == ENOMEM)
			return fail_memory();
	} else {
		AUTO_CLOSE int fd = root_find(root, inner);
		if (fd < 0)
			return fd;
		char link[32];
		snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
		ssize_t length = readlink(link, real, PATH_MAX);
		if (length > 0 && length < PATH_MAX) {
			real[length] = '\0';
			return 0;
		}
	}

	/* A memfd, or a system without /proc. */
	text_copy(real, PATH_MAX, path);
	return 0;
}

int sysroot_image(const struct sysroot *sysroot, const char *path, struct image **image)
{
	const struct root *root = sysroot_locate(sysroot, &path);
	return root_image(root, path, image);
}
