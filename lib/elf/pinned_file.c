/* SPDX-License-Identifier: BSD-2-Clause */
#include "elf/pinned_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "base/text.h"

/* A file's ends hold its headers and its build ID, so any other build differs there. */
#define END_SIZE KIB

/* For fewer bytes than this, opening a descriptor costs more than it saves. */
#define MIN_SIZE_FOR_FD (32 * KIB)

/* process_vm_readv() moves less than 2 GiB a call. */
#define MAX_COPY GIB

static int fail_changed(const struct pinned_file *pinned)
{
	return fail(ESTALE, "%s has changed since it was opened", pinned->path);
}

/* If a seccomp filter forbids process_vm_readv(), /proc/thread-self/mem does the same job. */
static int copy_through_proc(const struct iovec *to, const struct iovec *from, size_t count)
{
	AUTO_CLOSE int fd = open("/proc/thread-self/mem", O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return fail_errno("cannot open /proc/thread-self/mem");

	for (size_t i = 0; i < count; i++) {
		ssize_t got =
			io_read_at(fd, to[i].iov_base, to[i].iov_len, (uintptr_t)from[i].iov_base);
		if (got != (ssize_t)to[i].iov_len)
			return -ESTALE;
	}
	return 0;
}

/* Copies a range of the mapping. The same system call fetches the file's ends, to check them. */
static int copy_out(const struct pinned_file *pinned, uint64_t offset, void *buffer, size_t size)
{
	char ends[2 * END_SIZE];
	size_t end = MIN(END_SIZE, pinned->size);
	char *mapping = pinned->mapping;
	const struct iovec to[] = { { buffer, size }, { ends, end }, { ends + end, end } };
	const struct iovec from[] = { { mapping + offset, size },
				      { mapping, end },
				      { mapping + pinned->size - end, end } };

	ssize_t got = process_vm_readv(gettid(), to, ARRAY_LEN(to), from, ARRAY_LEN(from), 0);
	int error = got == (ssize_t)(size + 2 * end) ? 0 : -ESTALE;
	if (got < 0 && errno != EFAULT)
		error = copy_through_proc(to, from, ARRAY_LEN(to));
	if (error == -ESTALE || (error == 0 && memcmp(ends, pinned->ends, 2 * end) != 0))
		return fail_changed(pinned);
	return error;
}

static int keep_ends(struct pinned_file *pinned, int fd)
{
	size_t end = MIN(END_SIZE, pinned->size);
	pinned->ends = malloc(2 * end);
	if (pinned->ends == NULL)
		return fail_memory();
	if (io_read_at(fd, pinned->ends, end, 0) != (ssize_t)end ||
	    io_read_at(fd, pinned->ends + end, end, pinned->size - end) != (ssize_t)end)
		return fail(EIO, "%s cannot be read to its end", pinned->path);
	return 0;
}

/*
 * The kernel writes a system-wide uprobe's trap into every private mapping of its file, and leaves
 * shared ones alone. Some FUSE and 9p mounts allow only private ones.
 */
static void *map_file(int fd, size_t size)
{
	void *mapping = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	if (mapping == MAP_FAILED && errno != ENOMEM)
		mapping = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	return mapping;
}

int pinned_file_init(struct pinned_file *pinned, int fd, const struct stat *status,
		     const char *path)
{
	*pinned = (struct pinned_file){ .size = (size_t)status->st_size, .status = *status };
	if (pinned->size == 0)
		return fail(ENOEXEC, "%s is empty, not an ELF file", path);

	void *mapping = map_file(fd, pinned->size);
	if (mapping == MAP_FAILED)
		return fail_errno("cannot map %s", path);

	pinned->mapping = mapping;
	pinned->path = strdup(path);
	int error = pinned->path != NULL ? keep_ends(pinned, fd) : fail_memory();
	if (error < 0)
		pinned_file_deinit(pinned);
	return error;
}

int pinned_file_init_buffer(struct pinned_file *pinned, size_t size)
{
	*pinned = (struct pinned_file){ .size = size };
	return pages_init(&pinned->buffer, size, PAGES_SPARSE);
}

void pinned_file_deinit(struct pinned_file *pinned)
{
	if (pinned->mapping != NULL)
		munmap(pinned->mapping, pinned->size);
	pages_deinit(&pinned->buffer);
	free(pinned->filled.items);
	free(pinned->ends);
	free(pinned->path);
	*pinned = (struct pinned_file){ 0 };
}

int pinned_file_note_filled(struct pinned_file *pinned, uint64_t offset, uint64_t size)
{
	return VECTOR_PUSH(&pinned->filled, (struct file_range){ offset, size });
}

uint64_t pinned_file_hash(const struct pinned_file *pinned)
{
	const char *bytes = pinned->buffer.bytes;
	uint64_t hash = pinned->filled.count == 0 ? text_hash(bytes, pinned->size) : 0;
	VECTOR_FOR(range, &pinned->filled) {
		const uint64_t both[] = { hash, text_hash(bytes + range->offset, range->size) };
		hash = text_hash(both, sizeof(both));
	}
	return hash;
}

/* Compares only the filled ranges, since reading the rest would fault in all its pages. */
static bool agrees_where_filled(const struct pinned_file *pinned, const char *other)
{
	const char *bytes = pinned->buffer.bytes;
	VECTOR_FOR(range, &pinned->filled) {
		if (memcmp(bytes + range->offset, other + range->offset, range->size) != 0)
			return false;
	}
	return true;
}

bool pinned_file_has_same_bytes(const struct pinned_file *a, const struct pinned_file *b)
{
	if (a->size != b->size)
		return false;
	if (a->filled.count == 0 || b->filled.count == 0)
		return memcmp(a->buffer.bytes, b->buffer.bytes, a->size) == 0;
	return agrees_where_filled(a, b->buffer.bytes) && agrees_where_filled(b, a->buffer.bytes);
}

const void *pinned_file_head(const struct pinned_file *pinned, size_t *size)
{
	*size = pinned->mapping != NULL ? MIN(END_SIZE, pinned->size) : pinned->size;
	return pinned->mapping != NULL ? pinned->ends : pinned->buffer.bytes;
}

bool pinned_file_is_of(const struct pinned_file *pinned, const struct stat *status)
{
	return status->st_dev == pinned->status.st_dev && status->st_ino == pinned->status.st_ino;
}

/* Compares st_mtime, because st_ctime also changes when the file is renamed, linked or deleted. */
static bool was_written(const struct pinned_file *pinned, const struct stat *status)
{
	return status->st_size != pinned->status.st_size ||
	       !clock_same(status->st_mtim, pinned->status.st_mtim);
}

/*
 * Checks the file's status by its path, or else through /proc/self/map_files, which needs
 * privilege. If neither works, the comparison of its ends in copy_out() is the only check.
 */
static bool stat_shows_write(const struct pinned_file *pinned)
{
	struct stat status;
	if (stat(pinned->path, &status) == 0 && pinned_file_is_of(pinned, &status))
		return was_written(pinned, &status);

	char link[64];
	uint64_t start = (uintptr_t)pinned->mapping;
	snprintf(link, sizeof(link), "/proc/self/map_files/%" PRIx64 "-%" PRIx64, start,
		 start + align_up(pinned->size, (size_t)getpagesize()));
	return stat(link, &status) == 0 && pinned_file_is_of(pinned, &status) &&
	       was_written(pinned, &status);
}

static int read_mapping(const struct pinned_file *pinned, uint64_t offset, char *buffer,
			size_t size)
{
	size_t done = 0;
	do {
		size_t length = MIN(size - done, MAX_COPY);
		int error = copy_out(pinned, offset + done, buffer + done, length);
		if (error < 0)
			return error;
		done += length;
	} while (done < size);
	return stat_shows_write(pinned) ? fail_changed(pinned) : 0;
}

static int check_bounds(const struct pinned_file *pinned, uint64_t offset, uint64_t size)
{
	if (!fits(offset, size, pinned->size))
		return fail(ENOEXEC, "%" PRIu64 " bytes at %#" PRIx64 " lie beyond the file's end",
			    size, offset);
	return 0;
}

int pinned_file_read(const struct pinned_file *pinned, uint64_t offset, void *buffer, size_t size)
{
	int error = check_bounds(pinned, offset, size);
	if (error < 0 || size == 0)
		return error;
	if (pinned->mapping != NULL)
		return read_mapping(pinned, offset, buffer, size);

	memcpy(buffer, (const char *)pinned->buffer.bytes + offset, size);
	return 0;
}

int pinned_file_read_new(const struct pinned_file *pinned, uint64_t offset, uint64_t size,
			 void *block_pointer)
{
	int error = check_bounds(pinned, offset, size);
	if (error < 0)
		return error;

	char *block = malloc(size + 1);
	if (block == NULL)
		return fail_memory();

	CLEANUP(pinned_reader_deinit) struct pinned_reader reader;
	pinned_reader_init(&reader, pinned, size);
	error = pinned_reader_read(&reader, offset, block, size);
	if (error < 0) {
		free(block);
		return error;
	}
	block[size] = '\0';
	memcpy(block_pointer, &block, sizeof(block));
	return 0;
}

bool pinned_file_changed(const struct pinned_file *pinned)
{
	char nothing;
	return pinned->mapping != NULL && read_mapping(pinned, 0, &nothing, 0) == -ESTALE;
}

bool pinned_file_is_at(const struct pinned_file *pinned, const char *path)
{
	struct stat status;
	return pinned->mapping != NULL && stat(path, &status) == 0 &&
	       pinned_file_is_of(pinned, &status);
}

void pinned_reader_init(struct pinned_reader *reader, const struct pinned_file *pinned,
			uint64_t expected_bytes)
{
	*reader = (struct pinned_reader){ .pinned = pinned, .fd = -1 };
	if (pinned->mapping == NULL || expected_bytes < MIN_SIZE_FOR_FD)
		return;

	struct stat status;
	AUTO_CLOSE int found = open(pinned->path, O_PATH | O_CLOEXEC);
	if (found < 0 || fstat(found, &status) < 0 || !pinned_file_is_of(pinned, &status))
		return;

	/* If st_ctime has changed, read through the mapping, where the ends are checked too. */
	if (clock_same(status.st_ctim, pinned->status.st_ctim))
		reader->fd = io_reopen(found);
}

void pinned_reader_deinit(struct pinned_reader *reader)
{
	cleanup_close(&reader->fd);
}

int pinned_reader_read(const struct pinned_reader *reader, uint64_t offset, void *buffer,
		       size_t size)
{
	struct stat status;
	if (reader->fd >= 0 && io_read_at(reader->fd, buffer, size, offset) == (ssize_t)size &&
	    fstat(reader->fd, &status) == 0 && !was_written(reader->pinned, &status))
		return 0;
	return pinned_file_read(reader->pinned, offset, buffer, size);
}
