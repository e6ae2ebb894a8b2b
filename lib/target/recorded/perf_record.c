/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/recorded/perf_record.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "base/cursor.h"
#include "base/error.h"

#define BUILD_ID_ROOM 20

/* The members of the `struct sample_id` at a record's end that follow its time. */
#define AFTER_TIME                                                                                 \
	(PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

static pid_t read_id(struct cursor *cursor)
{
	return (pid_t)cursor_int(cursor, 4);
}

static void read_ids(struct cursor *cursor, struct proc_change *change)
{
	change->pid = read_id(cursor);
	change->tid = read_id(cursor);
}

/* Reads the time from the record's end, and leaves the cursor with what comes before that part. */
static void take_time(const struct perf_event_attr *attr, struct cursor *cursor,
		      struct proc_change *change)
{
	size_t from_time = 8 + 8 * (size_t)__builtin_popcountll(attr->sample_type & AFTER_TIME);
	size_t whole = from_time + ((attr->sample_type & PERF_SAMPLE_TID) != 0 ? 8 : 0);
	if (cursor_left(cursor) < whole) {
		cursor->failed = true;
		return;
	}
	struct cursor tail = *cursor;
	cursor_seek(&tail, cursor->size - from_time);
	change->time = cursor_uint(&tail, 8);
	cursor->size -= whole;
}

static void read_identity(struct cursor *cursor, unsigned misc, struct proc_change *change)
{
	if ((misc & PERF_RECORD_MISC_MMAP_BUILD_ID) != 0) {
		change->build_id_size = cursor_uint(cursor, 1);
		cursor_bytes(cursor, 3);
		change->build_id = cursor_bytes(cursor, BUILD_ID_ROOM);
		cursor->failed |= change->build_id_size > BUILD_ID_ROOM;
		return;
	}
	unsigned major = (unsigned)cursor_uint(cursor, 4);
	change->device = makedev(major, (unsigned)cursor_uint(cursor, 4));
	change->inode = cursor_uint(cursor, 8);
	change->generation = cursor_uint(cursor, 8);
}

static unsigned read_flags(struct cursor *cursor)
{
	uint64_t protection = cursor_uint(cursor, 4);
	uint64_t sharing = cursor_uint(cursor, 4);
	return ((protection & PROT_READ) != 0 ? MA_READ : 0U) |
	       ((protection & PROT_WRITE) != 0 ? MA_WRITE : 0U) |
	       ((protection & PROT_EXEC) != 0 ? MA_EXEC : 0U) |
	       ((sharing & MAP_SHARED) == 0 ? MA_COW : 0U);
}

static void read_mmap(struct cursor *cursor, const struct perf_event_header *header,
		      struct proc_change *change)
{
	read_ids(cursor, change);
	change->addr = cursor_uint(cursor, 8);
	change->length = cursor_uint(cursor, 8);
	change->file_offset = cursor_uint(cursor, 8);
	if (header->type == PERF_RECORD_MMAP2) {
		read_identity(cursor, header->misc, change);
		change->flags = read_flags(cursor);
	} else {
		bool is_data = (header->misc & PERF_RECORD_MISC_MMAP_DATA) != 0;
		change->flags = MA_READ | MA_COW | (is_data ? 0U : MA_EXEC);
	}
	change->name = cursor_string(cursor);
}

static void read_body(struct cursor *cursor, const struct perf_event_header *header,
		      struct proc_change *change)
{
	if (change->kind == PROC_CHANGE_MMAP) {
		read_mmap(cursor, header, change);
	} else if (header->type == PERF_RECORD_COMM) {
		read_ids(cursor, change);
		change->name = cursor_string(cursor);
	} else if (change->kind != PROC_CHANGE_LOSS) {
		change->pid = read_id(cursor);
		change->parent_pid = read_id(cursor);
		change->tid = read_id(cursor);
		change->parent_tid = read_id(cursor);
	}
}

/* Returns false for a record that tells of no change. */
static bool find_kind(const struct perf_event_attr *attr, const struct perf_event_header *header,
		      enum proc_change_kind *kind)
{
	switch (header->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		/* `perf record` adds records for the kernel and its modules. */
		*kind = PROC_CHANGE_MMAP;
		return (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
	case PERF_RECORD_COMM:
		*kind = (header->misc & PERF_RECORD_MISC_COMM_EXEC) != 0 ? PROC_CHANGE_EXEC
									 : PROC_CHANGE_RENAME;
		return true;
	case PERF_RECORD_FORK:
		*kind = PROC_CHANGE_FORK;
		return true;
	case PERF_RECORD_EXIT:
		*kind = PROC_CHANGE_EXIT;
		return true;
	case PERF_RECORD_LOST:
		*kind = PROC_CHANGE_LOSS;
		return attr->mmap || attr->mmap2 || attr->mmap_data;
	default:
		return false;
	}
}

int perf_record_parse(const struct perf_event_attr *attr, const void *record, size_t size,
		      struct proc_change *change)
{
	struct cursor cursor = cursor_native(record, size);
	struct perf_event_header header = { .type = (uint32_t)cursor_uint(&cursor, 4) };
	header.misc = (uint16_t)cursor_uint(&cursor, 2);
	header.size = (uint16_t)cursor_uint(&cursor, 2);
	if (cursor.failed || header.size < sizeof(header) || header.size > size)
		return fail(EINVAL, "the record says that it has %u bytes, and %zu were given",
			    header.size, size);

	*change = (struct proc_change){ .size = sizeof(*change) };
	if (!find_kind(attr, &header, &change->kind))
		return 0;
	if (!attr->sample_id_all || (attr->sample_type & PERF_SAMPLE_TIME) == 0)
		return fail(EINVAL,
			    "the record has no time; set sample_id_all and PERF_SAMPLE_TIME");

	/* Many kernels leave this flag set from another event that was told of the same mapping. */
	if (change->kind == PROC_CHANGE_MMAP && !attr->build_id)
		header.misc &= (uint16_t)~PERF_RECORD_MISC_MMAP_BUILD_ID;

	cursor.size = header.size;
	take_time(attr, &cursor, change);
	read_body(&cursor, &header, change);
	if (cursor.failed)
		return fail(EINVAL, "the record of type %u is damaged", header.type);

	/* `perf record` makes up a fork for each process that ran before, which copies nothing. */
	if (header.type == PERF_RECORD_FORK && change->tid == change->pid &&
	    (header.misc & PERF_RECORD_MISC_FORK_EXEC) != 0)
		change->parent_pid = change->parent_tid = 0;

	/* A task has the id 0 outside our pid namespace, and -1 once it has been reaped. */
	return change->kind == PROC_CHANGE_LOSS || (change->pid > 0 && change->tid > 0);
}
