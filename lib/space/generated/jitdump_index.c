/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/generated/jitdump_index.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "base/text.h"

/* Most reads are small, so that they skip the code of a large function. */
#define USUAL_READ (16 * KIB)

#define MAX_SKIPPED (16 * MIB)

/* CPython's names start so. */
#define CPYTHON_PREFIX "py::"

/* Its buffer of 4 KiB holds no more records of functions than this. */
#define CPYTHON_MAX_UNFLUSHED 24

/* A part of the file, in memory. */
struct window {
	int fd;
	uint64_t file_size;
	uint64_t start;
	size_t size;
	unsigned char bytes[JITDUMP_MAX_HEAD];
};

void jitdump_index_clear(struct jitdump_index *index)
{
	code_history_clear(&index->history);
	free(index->loads.items);
	free(index->gaps.items);
	*index = (struct jitdump_index){ 0 };
}

static struct cursor window_move(struct window *window, uint64_t position, size_t size)
{
	ssize_t got = io_read_at(window->fd, window->bytes, MIN(size, window->file_size - position),
				 position);
	window->start = position;
	window->size = (size_t)MAX(got, 0);
	return cursor_native(window->bytes, window->size);
}

static enum record_verdict read_record(struct window *window, uint64_t position,
				       struct jitdump_record *record)
{
	size_t offset = MIN(position - window->start, window->size);
	struct cursor bytes = cursor_native(window->bytes + offset, window->size - offset);
	enum record_verdict verdict = jitdump_parse_record(bytes, record);
	if (verdict == RECORD_IS_CUT)
		verdict = jitdump_parse_record(window_move(window, position, USUAL_READ), record);
	if (verdict == RECORD_IS_CUT && window->size == USUAL_READ)
		verdict = jitdump_parse_record(window_move(window, position, JITDUMP_MAX_HEAD),
					       record);

	bool is_whole = fits(position, record->size, window->file_size);
	return verdict == RECORD_IS_SOUND && !is_whole ? RECORD_IS_CUT : verdict;
}

static int add_function(struct jitdump_index *index, const struct jitdump_record *record,
			uint64_t addr, const char *name, uint32_t tag)
{
	struct generated_function function = {
		.start = addr,
		.size = record->code_size,
		.name = name,
		.made = index->lacks_times ? ANY_TIME
					   : (struct time_range){ record->time, record->time },
		.tag = tag,
	};
	return code_history_add(&index->history, &function, strlen(name));
}

static struct file_part data_of(const struct jitdump_index *index,
				const struct jitdump_record *record)
{
	return (struct file_part){ .file_offset = index->position + record->data_offset,
				   .size = record->data_size };
}

static int add_load(struct jitdump_index *index, const struct jitdump_record *record)
{
	struct jitdump_load load = index->next_load;
	if (load.addr != record->addr)
		load.parts[PART_LINES].size = 0;
	load.addr = record->addr;
	load.parts[PART_CODE] = data_of(index, record);
	int error = add_function(index, record, record->addr, record->name,
				 (uint32_t)index->loads.count);
	return error < 0 ? error : VECTOR_PUSH(&index->loads, load);
}

static int add_move(struct jitdump_index *index, const struct jitdump_record *record)
{
	const struct generated_function *old =
		code_history_at(&index->history, record->old_addr, TIME_PRESENT);
	bool is_known = old != NULL && old->start == record->old_addr &&
			old->size == record->code_size &&
			!jitdump_index_doubts(index, old, TIME_PRESENT);
	const char *name = is_known ? old->name : "";
	uint32_t tag = is_known ? old->tag : 0;
	if (is_known)
		index->loads.items[tag].is_overwritten = false;

	/* The two places may overlap, and the new one then must not bury a function of its time. */
	uint64_t old_end = record->old_addr + record->code_size;
	bool overlaps =
		record->old_addr < record->addr + record->code_size && record->addr < old_end;
	int error = overlaps ? 0 : add_function(index, record, record->old_addr, "", 0);
	return error < 0 ? error : add_function(index, record, record->addr, name, tag);
}

/* A forked child may go on writing to its parent's file. */
static bool is_new_code(const struct jitdump_index *index, const struct jitdump_record *record)
{
	return record->code_size > 0 && (record->pid == index->header.pid || record->pid == 0);
}

static int add_record(struct jitdump_index *index, const struct jitdump_record *record,
		      uint64_t now)
{
	if (record->kind <= RECORD_MOVE) {
		index->lacks_times |= record->time == 0 || record->time > now;
		index->time = MAX(index->time, record->time);
	}
	index->is_closed = record->kind == RECORD_CLOSE;

	int error = 0;
	switch (record->kind) {
	case RECORD_LOAD:
		error = is_new_code(index, record) ? add_load(index, record) : 0;
		index->next_load = (struct jitdump_load){ 0 };
		index->coming.code_size = 0;
		break;
	case RECORD_MOVE:
		error = is_new_code(index, record) ? add_move(index, record) : 0;
		index->coming.code_size = 0;
		break;
	case RECORD_LINES:
		index->next_load.addr = record->addr;
		index->next_load.parts[PART_LINES] = data_of(index, record);
		index->coming = *record;
		break;
	case RECORD_FRAMES:
		index->next_load.parts[PART_FRAMES] = data_of(index, record);
		break;
	default:
		break;
	}
	index->position += record->size;
	return error;
}

/* Whether a record has so many fields that agree that garbage will not pass for it. */
static bool ends_gap(const struct jitdump_index *index, const struct jitdump_record *record)
{
	return record->kind == RECORD_FRAMES
		       ? record->data_size > 0
		       : record->kind == RECORD_LOAD && record->pid == index->header.pid;
}

/* CPython's forked child flushes its parent's buffer, which leaves a part of a record behind. */
static int skip_byte(struct jitdump_index *index)
{
	bool is_first = !index->is_in_gap;
	index->is_in_gap = true;
	index->next_load = (struct jitdump_load){ 0 };
	index->position++;
	if (++index->skipped > MAX_SKIPPED)
		index->refusal = "more than 16 MiB of it is damaged";
	if (!is_first)
		return 0;
	return VECTOR_PUSH(&index->gaps,
			   (struct jitdump_gap){ index->history.functions.count, index->time });
}

static int read_records(struct jitdump_index *index, struct window *window)
{
	uint64_t now = clock_now();
	int error = 0;
	while (error == 0 && index->refusal == NULL && index->position < window->file_size) {
		struct jitdump_record record;
		enum record_verdict verdict = read_record(window, index->position, &record);
		bool may_start_here = !index->is_in_gap || ends_gap(index, &record) ||
				      (verdict == RECORD_IS_CUT && record.pid == 0 &&
				       window->file_size - index->position < JITDUMP_HEADER_SIZE);
		if (verdict == RECORD_IS_DAMAGED || !may_start_here) {
			error = skip_byte(index);
		} else if (verdict == RECORD_IS_SOUND) {
			index->is_in_gap = false;
			error = add_record(index, &record, now);
		} else {
			index->is_cut = true;
			if (record.code_size > 0)
				index->coming = record;
			break;
		}
	}
	return error;
}

static void read_header(struct jitdump_index *index, struct window *window)
{
	struct cursor bytes = window_move(window, 0, USUAL_READ);
	index->is_cut = bytes.size < JITDUMP_HEADER_SIZE;
	if (index->is_cut)
		return;
	index->refusal = jitdump_parse_header(bytes, &index->header);
	index->lacks_times = index->header.has_processor_clock;
	index->position = index->refusal == NULL ? index->header.size : JITDUMP_HEADER_SIZE;
}

int jitdump_index_read(struct jitdump_index *index, int fd, uint64_t end)
{
	AUTO_FREE struct window *window = malloc(sizeof(*window));
	if (window == NULL)
		return fail_memory();
	window->fd = fd;
	window->file_size = end;
	window->start = window->size = 0;

	index->is_cut = false;
	if (index->position == 0)
		read_header(index, window);
	int error = index->position > 0 ? read_records(index, window) : 0;
	if (error != -EFBIG)
		return error;
	index->refusal = "it has more than 16,777,216 functions, or 1 GiB of names";
	return 0;
}

const char *jitdump_index_problem(const struct jitdump_index *index)
{
	if (index->refusal != NULL)
		return index->refusal;
	if (index->gaps.count > 0)
		return "a part of it is damaged, so functions from before that may have no names";
	if (index->is_cut)
		return "it is cut short, as its writer has not flushed it or was killed, so the "
		       "newest functions have no names";
	return NULL;
}

const struct generated_function *jitdump_index_find(const struct jitdump_index *index,
						    uint64_t addr, uint64_t time)
{
	if (index->lacks_times && time != TIME_PRESENT)
		time = PROC_UNKNOWN;
	const struct generated_function *function = code_history_at(&index->history, addr, time);
	if (function == NULL || index->refusal != NULL)
		return NULL;

	const struct jitdump_record *coming = &index->coming;
	bool is_replaced = coming->code_size > 0 && (index->lacks_times || coming->time <= time) &&
			   coming->addr < function->start + function->size &&
			   function->start < coming->addr + coming->code_size;
	return is_replaced ? NULL : function;
}

bool jitdump_is_from_cpython(const struct generated_function *function)
{
	return text_starts_with(function->name, CPYTHON_PREFIX);
}

bool jitdump_index_doubts(const struct jitdump_index *index,
			  const struct generated_function *function, uint64_t time)
{
	if (LIKELY(index->gaps.count == 0) || jitdump_is_from_cpython(function))
		return false;

	/* Without times, the lost function may also have been there before this one. */
	if (time == PROC_UNKNOWN || (index->lacks_times && time != TIME_PRESENT))
		return true;
	size_t number = (size_t)(function - index->history.functions.items);
	size_t next = VECTOR_BOUNDARY(&index->gaps, gap, gap->functions <= number);
	return next < index->gaps.count &&
	       (index->lacks_times || index->gaps.items[next].time < time);
}

const struct generated_function *jitdump_index_twin(const struct jitdump_index *index,
						    uint64_t addr, uint64_t *offset)
{
	/* A forked child fills the same places as its parent does. */
	const struct generated_function *known =
		code_history_at(&index->history, addr, TIME_PRESENT);
	if (known != NULL) {
		*offset = addr - known->start;
		return jitdump_is_from_cpython(known) ? known : NULL;
	}

	size_t count = index->history.functions.count;
	const struct generated_function *last =
		count >= 3 ? &index->history.functions.items[count - 1] : NULL;
	if (last == NULL || !jitdump_is_from_cpython(last) || last->start <= last[-1].start)
		return NULL;
	uint64_t distance = last->start - last[-1].start;
	if (distance != last[-1].start - last[-2].start || addr < last->start ||
	    (addr - last->start) / distance > CPYTHON_MAX_UNFLUSHED)
		return NULL;
	*offset = (addr - last->start) % distance;
	return *offset < last->size ? last : NULL;
}
