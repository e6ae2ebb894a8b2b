/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/profile/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OPEN_FLAGS (O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC)
#define NEW_MODE   0666

/* Not an errno: the file has to be written where it is. */
#define CANNOT_REPLACE (-1)

static bool ends_with(const char *path, const char *ending)
{
	size_t length = strlen(path);
	return length >= strlen(ending) && strcasecmp(path + length - strlen(ending), ending) == 0;
}

static profile_write_f *format_of(const char *path)
{
	if (path == NULL)
		return isatty(STDOUT_FILENO) ? hottest_write : folded_write;
	if (ends_with(path, ".svg"))
		return flame_graph_write;
	return ends_with(path, ".pb.gz") ? pprof_write : folded_write;
}

static int complain_of(const struct destination *destination, int error)
{
	return complain("cannot write %s: %s", destination->path ?: "the output", strerror(error));
}

static bool has_name(int fd)
{
	struct stat file;
	return fstat(fd, &file) == 0 && file.st_nlink > 0;
}

/* These two return 0 or an errno. */
static int open_standard_output(struct destination *destination)
{
	if ((fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return EBADF;
	destination->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	return destination->fd >= 0 ? 0 : errno;
}

static int open_file(struct destination *destination)
{
	int trial = open(destination->path, OPEN_FLAGS | O_EXCL, NEW_MODE);
	if (trial >= 0) {
		close(trial);
		unlink(destination->path);
		return 0;
	}
	destination->fd = open(destination->path, OPEN_FLAGS, NEW_MODE);
	if (destination->fd < 0)
		return errno;
	destination->had_name = has_name(destination->fd);
	return 0;
}

int destination_init(struct destination *destination, const char *path)
{
	*destination = (struct destination){ .write = format_of(path), .fd = -1 };
	if (path != NULL && strcmp(path, "-") != 0)
		destination->path = path;
	int error = destination->path != NULL ? open_file(destination)
					      : open_standard_output(destination);
	return error == 0 ? EXIT_SUCCESS : complain_of(destination, error);
}

void destination_deinit(struct destination *destination)
{
	if (destination->fd >= 0)
		close(destination->fd);
	destination->fd = -1;
}

/* Closes `fd`. Returns 0 or an errno, as the functions below do. */
static int write_to(int fd, const struct destination *destination, const struct profile *profile)
{
	FILE *stream = must(fdopen(fd, "w"));
	destination->write(profile, stream);
	int error = fflush(stream) != 0 || ferror(stream) ? errno ?: EIO : 0;
	return fclose(stream) != 0 && error == 0 ? errno : error;
}

/* A link, a device or a pipe must stay what it is, and a file keeps its owner and permissions. */
static int replace_file(const struct destination *destination, const struct profile *profile)
{
	struct stat old;
	bool exists = lstat(destination->path, &old) == 0;
	if (exists && (!S_ISREG(old.st_mode) || old.st_nlink > 1))
		return CANNOT_REPLACE;

	AUTO_FREE char *draft = must_format("%s.%d.tmp", destination->path, getpid());
	int fd = open(draft, OPEN_FLAGS | O_EXCL, exists ? S_IRUSR | S_IWUSR : NEW_MODE);
	if (fd < 0)
		return errno == ENOSPC || errno == EDQUOT ? errno : CANNOT_REPLACE;

	int error = CANNOT_REPLACE;
	if (!exists ||
	    (fchown(fd, old.st_uid, old.st_gid) == 0 && fchmod(fd, old.st_mode & ACCESSPERMS) == 0))
		error = write_to(fd, destination, profile);
	else
		close(fd);
	if (error == 0 && rename(draft, destination->path) != 0)
		error = CANNOT_REPLACE;
	if (error != 0)
		unlink(draft);
	return error;
}

static ssize_t count_bytes(void *total, const char *bytes, size_t size)
{
	(void)bytes;
	*(off_t *)total += (off_t)size;
	return (ssize_t)size;
}

/* Gives a file the size of the profile. If there is no room for that, it keeps its contents. */
static int resize_file(const struct destination *destination, const struct profile *profile,
		       off_t old_size)
{
	off_t size = 0;
	FILE *counter =
		must(fopencookie(&size, "w", (cookie_io_functions_t){ .write = count_bytes }));
	destination->write(profile, counter);
	fclose(counter);

	int error =
		size > old_size ? posix_fallocate(destination->fd, old_size, size - old_size) : 0;
	if (ftruncate(destination->fd, error == 0 ? size : old_size) != 0 && error == 0)
		return errno;
	return error;
}

static int write_in_place(struct destination *destination, const struct profile *profile)
{
	/* The command may have deleted the file, as `make clean` does. */
	if (destination->had_name && !has_name(destination->fd))
		destination_deinit(destination);
	if (destination->path != NULL && destination->fd < 0)
		destination->fd = open(destination->path, OPEN_FLAGS, NEW_MODE);

	int fd = destination->fd;
	struct stat file;
	if (fd < 0 || fstat(fd, &file) != 0)
		return errno;
	bool is_file = destination->path != NULL && S_ISREG(file.st_mode);
	int error = is_file ? resize_file(destination, profile, file.st_size) : 0;
	if (error != 0)
		return error;
	destination->fd = -1;
	return write_to(fd, destination, profile);
}

/* A closed pipe, as from head(1), is not a failure. */
int destination_write(struct destination *destination, const struct profile *profile)
{
	signal(SIGXFSZ, SIG_IGN);
	int error = destination->path != NULL ? replace_file(destination, profile) : CANNOT_REPLACE;
	if (error == CANNOT_REPLACE)
		error = write_in_place(destination, profile);
	destination_deinit(destination);
	return error == 0 || error == EPIPE ? EXIT_SUCCESS : complain_of(destination, error);
}
