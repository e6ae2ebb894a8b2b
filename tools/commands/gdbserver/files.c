/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * vFile: gdb reads the program, its libraries and files of /proc through us, so that they are the
 * right ones also in a container or on another machine. Nothing can be written.
 */
#include "commands/gdbserver/handlers.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define GDB_ENAMETOOLONG 91
#define GDB_EUNKNOWN	 9999

/* Up to EROFS, gdb's errors have the numbers of Linux. */
static void reply_file_result(struct reply *reply, ssize_t result)
{
	int error = errno <= EROFS	    ? errno
		    : errno == ENAMETOOLONG ? GDB_ENAMETOOLONG
					    : GDB_EUNKNOWN;
	if (result < 0)
		reply_format(reply, "F-1,%x", (unsigned)error);
	else
		reply_format(reply, "F%zx", (size_t)result);
}

static void reply_file_data(struct reply *reply, const void *bytes, ssize_t size)
{
	reply_file_result(reply, size);
	if (size < 0)
		return;
	reply_format(reply, ";");
	reply_binary(reply, bytes, (size_t)size);
}

static bool shares_our_mounts(pid_t pid)
{
	AUTO_FREE char *path = must_format("/proc/%d/ns/mnt", pid);
	struct stat theirs;
	struct stat ours;
	return stat(path, &theirs) != 0 || stat("/proc/self/ns/mnt", &ours) != 0 ||
	       theirs.st_ino == ours.st_ino;
}

/* Before Linux 5.6, an absolute symbolic link leads out of the process's root. */
static int open_in_root(pid_t pid, const char *path, int flags)
{
	AUTO_FREE char *root_path = must_format("/proc/%d/root", pid);
	int root = open(root_path, O_PATH | O_CLOEXEC);
	if (root < 0)
		return -1;
	struct open_how how = { .flags = (unsigned)flags, .resolve = RESOLVE_IN_ROOT };
	int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	if (fd < 0 && errno == ENOSYS)
		fd = openat(root, path + strspn(path, "/"), flags);
	int error = errno;
	close(root);
	errno = error;
	return fd;
}

static int open_as_seen_by(pid_t pid, const char *path, int flags)
{
	flags |= O_CLOEXEC;
	if (pid == 0 || (path[0] == '/' && shares_our_mounts(pid)))
		return open(path, flags);
	if (path[0] == '/')
		return open_in_root(pid, path, flags);
	AUTO_FREE char *whole = must_format("/proc/%d/cwd/%s", pid, path);
	return open(whole, flags);
}

static int *find_fd(const struct open_files *files, int fd)
{
	for (size_t i = 0; i < files->count; i++)
		if (files->fds[i] == fd)
			return &files->fds[i];
	return NULL;
}

/* Returns -1, which every call refuses, for a descriptor that gdb has not opened. */
static int take_fd(const struct open_files *files, struct request *request)
{
	int fd = (int)request_number(request, INT_MAX);
	return find_fd(files, fd) != NULL ? fd : -1;
}

static void on_setfs(struct server *server, struct request *request)
{
	pid_t pid = (pid_t)request_number(request, INT_MAX);
	if (!request_finish(request))
		return;
	server->files.view = pid;
	reply_file_result(&server->reply, 0);
}

static void on_open(struct server *server, struct request *request)
{
	AUTO_FREE char *path = request_string(request);
	uint64_t flags = request_number_after(request, ",", UINT_MAX);
	request_number_after(request, ",", UINT_MAX); /* the mode of a new file */
	if (!request_finish(request))
		return;

	/* The target chooses these paths, and a FIFO must not hold us up. */
	struct open_files *files = &server->files;
	errno = EROFS;
	int fd = flags == 0 ? open_as_seen_by(files->view, path, O_NONBLOCK | O_NOCTTY) : -1;
	reply_file_result(&server->reply, fd);
	if (fd >= 0) {
		files->fds = must(reallocarray(files->fds, files->count + 1, sizeof(fd)));
		files->fds[files->count++] = fd;
	}
}

static void on_close(struct server *server, struct request *request)
{
	int fd = take_fd(&server->files, request);
	if (!request_finish(request))
		return;
	int *kept = find_fd(&server->files, fd);
	if (kept != NULL)
		*kept = server->files.fds[--server->files.count];
	reply_file_result(&server->reply, close(fd));
}

static void on_pread(struct server *server, struct request *request)
{
	int fd = take_fd(&server->files, request);
	uint64_t wanted = request_number_after(request, ",", UINT64_MAX);
	off_t offset = (off_t)request_number_after(request, ",", INT64_MAX);
	char bytes[MAX_REPLY_BYTES];
	if (request_finish(request))
		reply_file_data(&server->reply, bytes,
				pread(fd, bytes, MIN(wanted, sizeof(bytes)), offset));
}

static uint8_t *put_big_endian(uint8_t *to, uint64_t value, size_t size)
{
	while (size-- > 0)
		*to++ = (uint8_t)(value >> size * CHAR_BIT);
	return to;
}

static void on_fstat(struct server *server, struct request *request)
{
	int fd = take_fd(&server->files, request);
	struct stat status;
	if (!request_finish(request))
		return;
	if (fstat(fd, &status) != 0) {
		reply_file_result(&server->reply, -1);
		return;
	}

	const struct {
		uint64_t value;
		size_t size;
	} fields[] = {
		{ status.st_dev, 4 },
		{ status.st_ino, 4 },
		{ status.st_mode, 4 },
		{ status.st_nlink, 4 },
		{ status.st_uid, 4 },
		{ status.st_gid, 4 },
		{ status.st_rdev, 4 },
		{ (uint64_t)status.st_size, 8 },
		{ (uint64_t)status.st_blksize, 8 },
		{ (uint64_t)status.st_blocks, 8 },
		{ (uint64_t)status.st_atime, 4 },
		{ (uint64_t)status.st_mtime, 4 },
		{ (uint64_t)status.st_ctime, 4 },
	};
	uint8_t bytes[ARRAY_LEN(fields) * sizeof(uint64_t)];
	uint8_t *end = bytes;
	for (size_t i = 0; i < ARRAY_LEN(fields); i++)
		end = put_big_endian(end, fields[i].value, fields[i].size);
	reply_file_data(&server->reply, bytes, end - bytes);
}

static void on_readlink(struct server *server, struct request *request)
{
	AUTO_FREE char *path = request_string(request);
	if (!request_finish(request))
		return;
	char target[PATH_MAX];
	int link = open_as_seen_by(server->files.view, path, O_PATH | O_NOFOLLOW);
	reply_file_data(&server->reply, target,
			link < 0 ? -1 : readlinkat(link, "", target, sizeof(target)));
	if (link >= 0)
		close(link);
}

void on_file(struct server *server, struct request *request)
{
	static const struct named_handler operations[] = {
		{ "close", on_close }, { "fstat", on_fstat },	    { "open", on_open },
		{ "pread", on_pread }, { "readlink", on_readlink }, { "setfs", on_setfs },
	};
	request_expect(request, ":");
	handler *handle =
		find_handler(operations, ARRAY_LEN(operations), request_word(request, ":"));
	request_expect(request, ":");
	if (handle != NULL)
		handle(server, request);
}
