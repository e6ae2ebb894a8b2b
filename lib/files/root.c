/* SPDX-License-Identifier: BSD-2-Clause */
#include "files/root.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/error.h"
#include "base/io.h"

#define MAX_SYMLINKS 40 /* as in the kernel */

/* The same folder in another mount namespace has other mounts below it, and another mount id. */
static bool has_host_root(int folder)
{
	const unsigned wanted = STATX_INO | STATX_MNT_ID;
	struct statx theirs;
	struct statx ours;
	return statx(folder, "root", 0, wanted, &theirs) == 0 &&
	       statx(AT_FDCWD, "/", 0, wanted, &ours) == 0 &&
	       (theirs.stx_mask & ours.stx_mask & wanted) == wanted &&
	       theirs.stx_mnt_id == ours.stx_mnt_id && theirs.stx_ino == ours.stx_ino;
}

int owned_root_init_process(struct owned_root *root, int folder, pid_t tid)
{
	*root = (struct owned_root){ .root = { .fd = -1, .prefix = root->prefix } };
	if (has_host_root(folder))
		return 0;

	int fd = openat(folder, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return errno == ENOENT ? fail(ESRCH, "process %d has exited", tid)
				       : fail_errno("cannot open the root of process %d", tid);
	snprintf(root->prefix, sizeof(root->prefix), "/proc/%d/root", tid);
	root->root.fd = fd;
	return 0;
}

int owned_root_init_folder(struct owned_root *root, const char *path)
{
	root->root = *HOST_ROOT;
	if (path == NULL)
		return 0;
	int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return fail_errno("cannot open %s", path);
	root->root = (struct root){ .fd = fd, .prefix = path };
	return 0;
}

void owned_root_deinit(struct owned_root *root)
{
	cleanup_close(&root->root.fd);
	root->root.fd = -1;
}

/* Resolving a path by hand, for kernels before 5.6 and for filters that refuse openat2(). */
struct path_walk {
	int root;
	char done[PATH_MAX]; /* below the root; has no link, "." or ".." */
	char rest[PATH_MAX];
};

/* Opens `done`. A part that has become a link meanwhile is not followed, so it fails. */
static int open_done(const struct path_walk *walk)
{
	char parts[PATH_MAX];
	memcpy(parts, walk->done, strlen(walk->done) + 1);
	int fd = fcntl(walk->root, F_DUPFD_CLOEXEC, 0);
	char *state;
	for (const char *part = strtok_r(parts, "/", &state); fd >= 0 && part != NULL;
	     part = strtok_r(NULL, "/", &state)) {
		AUTO_CLOSE int parent = fd;
		fd = openat(parent, part, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	}
	return fd >= 0 ? fd : -errno;
}

static void go_up(struct path_walk *walk)
{
	char *slash = strrchr(walk->done, '/');
	if (slash != NULL)
		*slash = '\0';
}

/* If `done` ends in a link, puts the link's text before `rest` in its place, and returns 1. */
static int expand_link(struct path_walk *walk)
{
	AUTO_CLOSE int fd = open_done(walk);
	if (fd < 0)
		return fd;

	char text[PATH_MAX];
	ssize_t length = readlinkat(fd, "", text, sizeof(text));
	if (length <= 0)
		return 0;
	if ((size_t)length + strlen(walk->rest) >= sizeof(walk->rest))
		return -ENAMETOOLONG;

	memmove(walk->rest + length, walk->rest, strlen(walk->rest) + 1);
	memcpy(walk->rest, text, (size_t)length);
	if (text[0] == '/')
		walk->done[0] = '\0';
	else
		go_up(walk);
	return 1;
}

/* Moves one part from `rest` to `done`. Returns 1 if it was a link. */
static int step(struct path_walk *walk)
{
	const char *part = walk->rest + strspn(walk->rest, "/");
	size_t length = strcspn(part, "/");
	size_t done = strlen(walk->done);
	bool is_dots = length <= 2 && strspn(part, ".") == length;
	if (done + 1 + length >= sizeof(walk->done))
		return -ENAMETOOLONG;

	if (!is_dots)
		snprintf(walk->done + done, sizeof(walk->done) - done, "/%.*s", (int)length, part);
	else if (length == 2)
		go_up(walk);
	memmove(walk->rest, part + length, strlen(part + length) + 1);
	return is_dots ? 0 : expand_link(walk);
}

static int find_by_walking(int root, const char *path)
{
	struct path_walk walk = { .root = root };
	if (strlen(path) >= sizeof(walk.rest))
		return -ENAMETOOLONG;

	memcpy(walk.rest, path, strlen(path) + 1);
	for (int links = 0; walk.rest[0] != '\0';) {
		int result = step(&walk);
		if (result < 0)
			return result;
		links += result;
		if (links > MAX_SYMLINKS)
			return -ELOOP;
	}
	return open_done(&walk);
}

static int find_inside(int root, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	if (fd < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
		return find_by_walking(root, path);
	return fd >= 0 ? fd : -errno;
}

int root_find(const struct root *root, const char *path)
{
	int fd = root->fd >= 0 ? find_inside(root->fd, path) : open(path, O_PATH | O_CLOEXEC);
	if (fd >= 0)
		return fd;
	if (root->fd >= 0)
		errno = -fd;
	return fail_errno("cannot open %s%s", root->prefix, path);
}

int root_stat(const struct root *root, const char *path, struct stat *status)
{
	if (root->fd < 0)
		return stat(path, status) == 0 ? 0 : -errno;

	AUTO_CLOSE int fd = find_inside(root->fd, path);
	if (fd < 0)
		return fd;
	return fstat(fd, status) == 0 ? 0 : -errno;
}

/* Opening a FIFO would block, and opening a device may do anything. */
int root_check_regular(int path_fd, const char *path, struct stat *status)
{
	if (fstat(path_fd, status) < 0)
		return fail_errno("cannot examine %s", path);
	if (!S_ISREG(status->st_mode))
		return fail(S_ISDIR(status->st_mode) ? EISDIR : EINVAL, "%s is not a regular file",
			    path);
	return 0;
}

/* The kernel's own files pass for regular ones, yet opening or reading one can have effects. */
static bool is_kernel_file(int path_fd)
{
	struct statfs system;
	return fstatfs(path_fd, &system) == 0 &&
	       (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC ||
		system.f_type == DEBUGFS_MAGIC || system.f_type == TRACEFS_MAGIC);
}

/* Only a file system without a disk, whose major number is 0, can be the kernel's own. */
static int reopen(int path_fd, const char *path, const struct stat *status)
{
	if (major(status->st_dev) == 0 && is_kernel_file(path_fd))
		return fail(EINVAL, "%s is not a regular file", path);
	int fd = io_reopen(path_fd);
	return fd >= 0 ? fd : fail_errno("cannot open %s", path);
}

int root_open(const struct root *root, const char *path, struct stat *status)
{
	AUTO_CLOSE int found = root_find(root, path);
	int error = found >= 0 ? root_check_regular(found, path, status) : found;
	return error < 0 ? error : reopen(found, path, status);
}

int root_image_of(int path_fd, const char *path, struct image **image)
{
	struct stat status;
	int error = root_check_regular(path_fd, path, &status);
	if (error < 0)
		return error;

	*image = image_find(&status);
	if (*image != NULL)
		return 0;

	AUTO_CLOSE int fd = reopen(path_fd, path, &status);
	return fd >= 0 ? image_open(fd, path, image) : fd;
}

int root_image(const struct root *root, const char *path, struct image **image)
{
	AUTO_CLOSE int found = root_find(root, path);
	if (found < 0)
		return found;

	char outside[2 * PATH_MAX];
	snprintf(outside, sizeof(outside), "%s%s", root->prefix, path);
	return root_image_of(found, outside, image);
}
