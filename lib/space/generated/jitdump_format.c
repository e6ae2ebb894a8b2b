/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/generated/jitdump_format.h"

#include <limits.h>
#include <string.h>

#define MAGIC		     0x4a695444
#define NEWEST_VERSION	     2
#define FLAG_PROCESSOR_CLOCK 1

/* What V8 writes into the header's padding. */
#define V8_PADDING 0xdeadbeef

/* A kind beyond this is taken for garbage, and not for one of a later version. */
#define MAX_KIND 31

/* Writers pad their records. More than this could be a wrong size that hides the next load. */
#define MAX_PADDING 55

#define LINE_FIELDS_SIZE 16

static uint32_t read_u32(struct cursor *bytes)
{
	return (uint32_t)cursor_uint(bytes, 4);
}

const char *jitdump_parse_header(struct cursor bytes, struct jitdump_header *header)
{
	uint32_t magic = read_u32(&bytes);
	uint32_t version = read_u32(&bytes);
	header->size = read_u32(&bytes);
	read_u32(&bytes); /* the processor */
	header->is_from_v8 = read_u32(&bytes) == V8_PADDING;
	header->pid = read_u32(&bytes);
	cursor_uint(&bytes, 8); /* a time, which V8 and CPython take from another clock */
	header->has_processor_clock = cursor_uint(&bytes, 8) & FLAG_PROCESSOR_CLOCK;

	if (magic != MAGIC)
		return "it does not start as a jitdump does";
	if (version > NEWEST_VERSION)
		return "it is of an unknown version of the format";
	return header->size < JITDUMP_HEADER_SIZE || header->size > JITDUMP_MAX_HEAD
		       ? "its header is damaged"
		       : NULL;
}

/* Whether the record ends `rest` bytes after the cursor, but for padding. */
static bool ends_after(const struct cursor *bytes, const struct jitdump_record *record,
		       uint64_t rest)
{
	return fits(bytes->position, rest, record->size) &&
	       record->size - bytes->position - rest <= MAX_PADDING;
}

static void set_data(struct jitdump_record *record, size_t offset, uint64_t size)
{
	record->data_offset = size > 0 ? (uint32_t)offset : 0;
	record->data_size = (uint32_t)size;
}

/* Reads the fields with which a load and a move start. */
static void parse_place(struct cursor *bytes, struct jitdump_record *record)
{
	record->pid = read_u32(bytes);
	cursor_bytes(bytes, 4 + 8); /* the thread, and another copy of the address */
	if (record->kind == RECORD_MOVE)
		record->old_addr = cursor_uint(bytes, 8);
	record->addr = cursor_uint(bytes, 8);
	record->code_size = cursor_uint(bytes, 8);
	cursor_bytes(bytes, 8); /* a serial number */
}

static bool parse_load(struct cursor *bytes, struct jitdump_record *record)
{
	parse_place(bytes, record);
	record->name = cursor_string(bytes);

	/* Writers pad before or after the code, so only without padding is its place known. */
	if (record->size - bytes->position == record->code_size)
		set_data(record, bytes->position, record->code_size);
	return ends_after(bytes, record, record->code_size) || record->size == bytes->position;
}

static bool parse_move(struct cursor *bytes, struct jitdump_record *record)
{
	parse_place(bytes, record);
	return ends_after(bytes, record, 0) &&
	       fits(record->old_addr, record->code_size, UINT64_MAX);
}

static bool parse_lines(struct cursor *bytes, struct jitdump_record *record)
{
	record->addr = cursor_uint(bytes, 8);
	record->code_size = !bytes->failed;
	set_data(record, bytes->position, record->size - bytes->position);
	uint64_t count = cursor_uint(bytes, 8);
	uint64_t rest = record->size - bytes->position;
	return count <= rest / LINE_FIELDS_SIZE &&
	       rest <= count * (LINE_FIELDS_SIZE + PATH_MAX) + MAX_PADDING;
}

/* The specification puts .eh_frame_hdr first, but perf and all writers have it last. */
static bool parse_frames(struct cursor *bytes, struct jitdump_record *record)
{
	uint64_t size = cursor_uint(bytes, 8);
	uint64_t header_size = cursor_uint(bytes, 8);
	cursor_bytes(bytes, 8); /* how much of it the process has in memory */
	set_data(record, bytes->position, size - header_size);
	return header_size <= size && ends_after(bytes, record, size);
}

static bool parse_body(struct cursor *bytes, struct jitdump_record *record)
{
	switch (record->kind) {
	case RECORD_LOAD:
		return parse_load(bytes, record);
	case RECORD_MOVE:
		return parse_move(bytes, record);
	case RECORD_LINES:
		return parse_lines(bytes, record);
	case RECORD_CLOSE:
		return ends_after(bytes, record, 0);
	case RECORD_FRAMES:
		return parse_frames(bytes, record);
	default:
		return true;
	}
}

enum record_verdict jitdump_parse_record(struct cursor bytes, struct jitdump_record *record)
{
	*record = (struct jitdump_record){ .kind = read_u32(&bytes) };
	record->size = read_u32(&bytes);
	record->time = cursor_uint(&bytes, 8);
	if (record->kind > MAX_KIND)
		return RECORD_IS_DAMAGED;
	if (bytes.failed)
		return RECORD_IS_CUT;
	if (record->size < bytes.position)
		return RECORD_IS_DAMAGED;

	size_t head_size = MIN(record->size, JITDUMP_MAX_HEAD);
	bool has_head = bytes.size >= head_size;
	bytes.size = MIN(bytes.size, head_size);
	bool is_sound = parse_body(&bytes, record);
	if (!fits(record->addr, record->code_size, UINT64_MAX))
		return RECORD_IS_DAMAGED;
	if (bytes.failed)
		return has_head ? RECORD_IS_DAMAGED : RECORD_IS_CUT;
	return is_sound ? RECORD_IS_SOUND : RECORD_IS_DAMAGED;
}
