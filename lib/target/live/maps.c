/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/live/maps.h"

#include <libproc.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

/* PROCMAP_QUERY, which the kernel headers of a stable distribution may lack. */
struct maps_request {
	uint64_t size;
	uint64_t query_flags;
	uint64_t query_addr;
	uint64_t start;
	uint64_t end;
	uint64_t flags;
	uint64_t page_size;
	uint64_t offset;
	uint64_t inode;
	uint32_t major;
	uint32_t minor;
	uint32_t name_size;
	uint32_t build_id_size;
	uint64_t name_addr;
	uint64_t build_id_addr;
};

#define MAPS_QUERY     _IOWR('f', 17, struct maps_request)
#define QUERY_OR_NEXT  0x10
#define QUERIED_SHARED 0x08 /* the three bits below it are MA_READ, MA_WRITE and MA_EXEC */

/* The kernel fills its buffer a page at a time; a path of newlines can make a longer line. */
#define READ_SIZE (16 * KIB)

static bool parse_field(const char **text, uint64_t *value, char separator)
{
	return text_parse_hex(text, value) && *(*text)++ == separator;
}

/* "start-end rwxp offset major:minor inode   path". The newline at `end` stops every loop. */
static bool parse_line(const char *text, const char *end, struct mapping *mapping)
{
	if (!parse_field(&text, &mapping->start, '-') || !parse_field(&text, &mapping->end, ' ') ||
	    end - text < (ptrdiff_t)strlen("rwxp "))
		return false;

	mapping->flags =
		(uint8_t)((text[0] == 'r' ? MA_READ : 0) | (text[1] == 'w' ? MA_WRITE : 0) |
			  (text[2] == 'x' ? MA_EXEC : 0) | (text[3] == 'p' ? MA_COW : 0));
	text += strlen("rwxp ");

	uint64_t major;
	uint64_t minor;
	if (!parse_field(&text, &mapping->file_offset, ' ') || !parse_field(&text, &major, ':') ||
	    !parse_field(&text, &minor, ' '))
		return false;
	mapping->device = makedev((unsigned)major, (unsigned)minor);
	for (mapping->inode = 0; *text >= '0' && *text <= '9'; text++)
		mapping->inode = mapping->inode * 10 + (uint64_t)(*text - '0');
	while (*text == ' ')
		text++;
	mapping->path = text;
	return mapping->start < mapping->end;
}

/* A process that changes while we read can show a stretch twice. The later line is the newer. */
static void drop_overlapped(struct mappings *mappings, uint64_t start)
{
	while (mappings->count > 0) {
		struct mapping *last = &mappings->items[mappings->count - 1];
		if (last->start < start) {
			last->end = MIN(last->end, start);
			return;
		}
		mappings->count--;
	}
}

int maps_parse(const char *text, size_t size, struct mappings *mappings, size_t *used)
{
	const char *line = text;
	for (const char *end; (end = memchr(line, '\n', (size_t)(text + size - line))) != NULL;
	     line = end + 1) {
		struct mapping mapping;
		if (!parse_line(line, end, &mapping)) {
			log_line("maps: passing over a malformed line");
			continue;
		}
		drop_overlapped(mappings, mapping.start);
		int error = mappings_append(mappings, mapping, (size_t)(end - mapping.path));
		if (error < 0)
			return error;
	}
	*used = (size_t)(line - text);
	return 0;
}

int maps_read(int fd, struct mappings *mappings)
{
	AUTO_FREE char *buffer = NULL;
	size_t capacity = 0;
	for (size_t size = 0;;) {
		int error = vector_reserve(&buffer, &capacity, size + READ_SIZE, 1);
		if (error < 0)
			return error;

		ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer + size, READ_SIZE));
		if (got <= 0)
			return got == 0 ? 0 : fail_errno("cannot read the maps");

		size_t used;
		size += (size_t)got;
		error = maps_parse(buffer, size, mappings, &used);
		if (error < 0)
			return error;
		size -= used;
		memmove(buffer, buffer + used, size);
	}
}

static int query(int fd, uint64_t addr, uint64_t flags, struct mapping *mapping)
{
	struct maps_request request = { .size = sizeof(request),
					.query_flags = flags,
					.query_addr = addr };
	if (ioctl(fd, MAPS_QUERY, &request) < 0)
		return -errno;

	*mapping = (struct mapping){
		.start = request.start,
		.end = request.end,
		.file_offset = request.offset,
		.device = makedev(request.major, request.minor),
		.inode = request.inode,
		.path = "",
		.flags = (uint8_t)((request.flags & (MA_READ | MA_WRITE | MA_EXEC)) |
				   (request.flags & QUERIED_SHARED ? 0 : MA_COW)),
	};
	return 0;
}

int maps_query(int fd, uint64_t addr, struct mapping *mapping)
{
	return query(fd, addr, 0, mapping);
}

int maps_query_from(int fd, uint64_t addr, struct mapping *mapping)
{
	return query(fd, addr, QUERY_OR_NEXT, mapping);
}
