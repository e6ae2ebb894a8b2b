/* SPDX-License-Identifier: BSD-2-Clause */
#include "base/io.h"

#include <fcntl.h>
#include <stdio.h>
#include <time.h>

#include "base/error.h"
#include "base/vector.h"

ssize_t io_read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
	size_t done = 0;
	while (done < size) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(fd, (char *)buffer + done, size - done, (off_t)(offset + done)));
		if (got < 0 && done == 0)
			return -errno;
		if (got <= 0)
			break;
		done += (size_t)got;
	}
	return (ssize_t)done;
}

int io_read_all(int fd, size_t limit, char **text, size_t *size)
{
	AUTO_FREE char *bytes = NULL;
	size_t capacity = 0;
	size_t used = 0;
	for (;;) {
		int error = vector_reserve(&bytes, &capacity, used + 8 * KIB, 1);
		if (error < 0)
			return error;

		ssize_t got = TEMP_FAILURE_RETRY(read(fd, bytes + used, capacity - used - 1));
		if (got < 0)
			return fail_errno("cannot read");
		if (got == 0)
			break;
		used += (size_t)got;
		if (used > limit)
			return fail(EFBIG, "it is larger than the limit of %zu bytes", limit);
	}
	bytes[used] = '\0';
	*text = TAKE(bytes);
	*size = used;
	return 0;
}

int io_reopen(int path_fd)
{
	char link[48];
	snprintf(link, sizeof(link), "/proc/thread-self/fd/%d", path_fd);
	return open(link, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}
