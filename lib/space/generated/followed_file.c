/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/generated/followed_file.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fork.h"
#include "base/io.h"

#define SAMPLE_SIZE (2 * KIB)
#define MAX_RESTING 32

static atomic_uint resting;

void followed_file_close(struct followed_file *file)
{
	cleanup_close(&(int){ atomic_exchange(&file->fd, -1) });
	resting -= file->is_counted;
	file->is_counted = false;
}

void followed_file_clear(struct followed_file *file)
{
	followed_file_close(file);
	free(TAKE(file->sample));
	file->is_known = false;
	file->consumed = 0;
}

int followed_file_adopt(struct followed_file *file, int fd)
{
	AUTO_CLOSE int spare = fd;
	struct stat status;
	if (fstat(fd, &status) < 0)
		return -ENOENT;
	file->sample = file->sample ?: malloc(2 * SAMPLE_SIZE);
	if (file->sample == NULL)
		return fail_memory();

	bool is_new = !file->is_known || status.st_ino != file->seen.st_ino ||
		      status.st_dev != file->seen.st_dev;
	if (is_new) {
		file->is_known = true;
		file->seen = status;
		followed_file_start_over(file);
	}
	if (is_new || file->fd < 0) {
		fork_wait_if_under_way();
		spare = atomic_exchange(&file->fd, fd);
	}
	return is_new;
}

void followed_file_rest(struct followed_file *file)
{
	if (file->fd < 0 || file->is_counted)
		return;
	file->is_counted = true;
	if (++resting > MAX_RESTING)
		followed_file_close(file);
}

void followed_file_start_over(struct followed_file *file)
{
	file->consumed = 0;
	file->seen = (struct stat){ .st_dev = file->seen.st_dev, .st_ino = file->seen.st_ino };
}

static void take_sample(const struct followed_file *file, char bytes[2 * SAMPLE_SIZE])
{
	size_t size = MIN(file->consumed, SAMPLE_SIZE);
	memset(bytes, 0, 2 * SAMPLE_SIZE);
	io_read_at(file->fd, bytes, size, 0);
	io_read_at(file->fd, bytes + size, size, file->consumed - size);
}

void followed_file_consume(struct followed_file *file, uint64_t end)
{
	file->consumed = end;
	take_sample(file, file->sample);
}

bool followed_file_differs(const struct followed_file *file)
{
	if (file->consumed == 0)
		return false;
	char bytes[2 * SAMPLE_SIZE];
	take_sample(file, bytes);
	return memcmp(bytes, file->sample, sizeof(bytes)) != 0;
}

bool followed_file_has_changed(const struct followed_file *file, const struct stat *status)
{
	return status->st_size != file->seen.st_size ||
	       !clock_same(status->st_mtim, file->seen.st_mtim);
}

bool followed_file_was_rewritten(const struct followed_file *file, const struct stat *status)
{
	return (file->consumed > 0 && status->st_size <= file->seen.st_size) ||
	       followed_file_differs(file);
}
