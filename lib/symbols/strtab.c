/* SPDX-License-Identifier: BSD-2-Clause */
#include "symbols/strtab.h"

#include <string.h>

#include "base/error.h"
#include "base/vector.h"

#define VERSION_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.+-"

#define CHUNK_SIZE (2 * KIB)

/* After this many chunks, copy the whole table: that is cheaper, and can use huge pages. */
#define MAX_SINGLE_CHUNKS(total) (32 + (total) / 32)

enum chunk_state {
	ABSENT,
	COPIED,
	READY /* every string that starts in it is copied to its end */
};

static size_t chunk_count(const struct strtab *table)
{
	return table->size / CHUNK_SIZE + 1;
}

static atomic_uchar *states(const struct strtab *table)
{
	return table->metadata.bytes;
}

static atomic_uchar *suffix_bitmap(const struct strtab *table)
{
	return states(table) + chunk_count(table);
}

static bool was_at_sign(const struct strtab *table, size_t offset)
{
	return atomic_load_explicit(&suffix_bitmap(table)[offset / 8], memory_order_relaxed) >>
		       offset % 8 &
	       1;
}

int strtab_init(struct strtab *table, const struct pinned_file *pinned, uint64_t offset,
		uint64_t size, bool has_suffixes)
{
	if (!fits(offset, size, pinned->size))
		return fail(ENOEXEC, "its string table lies beyond the file's end");
	if (size >= UINT32_MAX)
		return fail(EFBIG, "its string table is larger than 4 GiB");

	*table = (struct strtab){ .pinned = pinned,
				  .offset = offset,
				  .size = (uint32_t)size,
				  .has_suffixes = has_suffixes };
	return 0;
}

int strtab_check_end(const struct strtab *table)
{
	char last = '\0';
	int error = table->size > 0 ? pinned_file_read(table->pinned,
						       table->offset + table->size - 1, &last, 1)
				    : 0;
	return error == 0 && last != '\0' ? fail(ENOEXEC, "its string table ends inside a name")
					  : error;
}

void strtab_deinit(struct strtab *table)
{
	pages_deinit(&table->partial);
	pages_deinit(&table->metadata);
	pages_deinit(&table->copy);
}

size_t strtab_memory(const struct strtab *table)
{
	return table->copy.size + table->chunks_copied * CHUNK_SIZE;
}

/* Go and Zig have '@' inside names, and then what follows is no version. */
size_t strtab_suffix_length(const char *at)
{
	if (at[0] != '@')
		return 0;
	size_t marks = at[1] == '@' ? 2 : 1;
	size_t length = marks + strspn(at + marks, VERSION_CHARACTERS);
	return length > marks && length < MAX_SUFFIX && at[length] == '\0' ? length : 0;
}

/*
 * Whether the '@' at `offset` starts a version suffix, or a negative errno. `text` is filled only
 * up to `end`, so the rest of the string may have to be read from the file.
 */
static int starts_suffix(const struct strtab *table, const char *text, size_t offset, size_t end)
{
	if (end - offset > MAX_SUFFIX && memchr(text + offset, '\0', MAX_SUFFIX) == NULL)
		return false;
	if (memchr(text + offset, '\0', end - offset) != NULL)
		return strtab_suffix_length(text + offset) > 0;

	char rest[MAX_SUFFIX + 1] = "";
	int error = pinned_file_read(table->pinned, table->offset + offset, rest,
				     MIN(MAX_SUFFIX, table->size - offset));
	return error < 0 ? error : strtab_suffix_length(rest) > 0;
}

/* Copies [start, end) to the same place in `text`. */
static int copy_range(struct strtab *table, char *text, size_t start, size_t end)
{
	CLEANUP(pinned_reader_deinit) struct pinned_reader reader;
	pinned_reader_init(&reader, table->pinned, end - start);
	int error = pinned_reader_read(&reader, table->offset + start, text + start, end - start);
	if (error < 0 || !table->has_suffixes)
		return error;

	for (char *at = text + start; (at = memchr(at, '@', (size_t)(text + end - at))) != NULL;
	     at++) {
		size_t offset = (size_t)(at - text);
		int cut = starts_suffix(table, text, offset, end);
		if (cut < 0)
			return cut;
		if (!cut)
			continue;
		atomic_fetch_or(&suffix_bitmap(table)[offset / 8],
				(unsigned char)(1U << offset % 8));
		*at = '\0';
	}
	return 0;
}

static int init_metadata(struct strtab *table)
{
	if (table->metadata.bytes != NULL)
		return 0;
	size_t bitmap = table->has_suffixes ? table->size / 8 + 1 : 0;
	return pages_init(&table->metadata, chunk_count(table) + bitmap, PAGES_SPARSE);
}

static int copy_all(struct strtab *table)
{
	if (table->whole != NULL)
		return 0;

	/* The extra zero byte terminates the last string, even if the file has changed. */
	int error = init_metadata(table);
	if (error == 0)
		error = pages_init(&table->copy, (size_t)table->size + 1, PAGES_DENSE);
	if (error == 0)
		error = copy_range(table, table->copy.bytes, 0, table->size);
	if (error < 0)
		pages_deinit(&table->copy);
	else
		table->whole = table->copy.bytes;
	return error;
}

int strtab_copy_all(struct strtab *table)
{
	LOCK_OR_FAIL(&table->lock);
	return copy_all(table);
}

static bool has_terminator(const struct strtab *table, size_t start, size_t end)
{
	const char *text = table->partial.bytes;
	for (size_t at = start; at < end; at++) {
		if (text[at] == '\0' && !(table->has_suffixes && was_at_sign(table, at)))
			return true;
	}
	return false;
}

/* Copies a chunk, and in the same read the next one, into which its last string may run. */
static int copy_chunks(struct strtab *table, size_t first)
{
	size_t end = first + 1;
	end += end < chunk_count(table) && states(table)[end] == ABSENT;
	int error = copy_range(table, table->partial.bytes, first * CHUNK_SIZE,
			       MIN(end * CHUNK_SIZE, table->size));
	for (size_t chunk = first; error == 0 && chunk < end; chunk++) {
		states(table)[chunk] = COPIED;
		table->chunks_copied++;
	}
	return error;
}

/* Copies a chunk, and as many more as its last string runs into. */
static int make_ready(struct strtab *table, size_t first)
{
	for (size_t chunk = first; chunk < chunk_count(table); chunk++) {
		size_t start = chunk * CHUNK_SIZE;
		int error = states(table)[chunk] == ABSENT ? copy_chunks(table, chunk) : 0;
		if (error < 0)
			return error;
		if (chunk > first &&
		    has_terminator(table, start, MIN(start + CHUNK_SIZE, table->size)))
			break;
	}
	states(table)[first] = READY;
	return 0;
}

static int start_partial_copy(struct strtab *table)
{
	if (table->started)
		return 0;

	int error = init_metadata(table);
	if (error == 0)
		error = pages_init(&table->partial, (size_t)table->size + 1, PAGES_SPARSE);
	table->started = error == 0;
	return error;
}

static int copy_for(struct strtab *table, uint32_t offset)
{
	LOCK_OR_FAIL(&table->lock);
	if (table->whole != NULL || chunk_count(table) <= 2 ||
	    table->chunks_copied >= MAX_SINGLE_CHUNKS(chunk_count(table)))
		return copy_all(table);

	int error = start_partial_copy(table);
	return error < 0 ? error : make_ready(table, offset / CHUNK_SIZE);
}

int strtab_get_slowly(struct strtab *table, uint32_t offset, const char **text)
{
	if (!table->started || states(table)[offset / CHUNK_SIZE] != READY) {
		int error = copy_for(table, offset);
		if (error < 0)
			return error;
	}
	const char *whole = table->whole;
	*text = (whole != NULL ? whole : (const char *)table->partial.bytes) + offset;
	return 0;
}

struct suffix strtab_suffix(const struct strtab *table, uint32_t offset, const char *text)
{
	if (!table->has_suffixes)
		return (struct suffix){ 0 };

	size_t length = strlen(text);
	if (!was_at_sign(table, offset + length))
		return (struct suffix){ 0 };

	bool is_default = was_at_sign(table, offset + length + 1);
	return (struct suffix){ text + length + (is_default ? 2 : 1), !is_default };
}

/* Whether the window holds the string at `offset` to its end. */
static bool window_holds(const struct strtab *table, const struct strtab_window *window,
			 uint32_t offset)
{
	if (offset < window->start || offset >= window->end)
		return false;
	return window->end == table->size ||
	       memchr(window->bytes + (offset - window->start), '\0', window->end - offset) != NULL;
}

static int move_window(const struct strtab *table, struct strtab_window *window, uint32_t offset)
{
	if (window->reader.pinned == NULL)
		pinned_reader_init(&window->reader, table->pinned, table->size);

	/* .symtab's names mostly come in order, so read ahead. Those of .dynsym do not. */
	bool in_order = offset >= window->start && offset <= (uint64_t)window->end + KIB;
	for (size_t size = in_order ? 32 * KIB : 256; !window_holds(table, window, offset);
	     size *= 2) {
		size = MIN(size, table->size - offset);
		window->start = window->end = offset;
		int error = vector_reserve(&window->bytes, &window->capacity, size + 1, 1);
		if (error == 0)
			error = pinned_reader_read(&window->reader, table->offset + offset,
						   window->bytes, size);
		if (error < 0)
			return error;
		window->bytes[size] = '\0';
		window->end = offset + (uint32_t)size;
	}
	return 0;
}

int strtab_peek(struct strtab *table, struct strtab_window *window, uint32_t offset,
		const char **text, struct suffix *suffix)
{
	const char *whole = table->whole;
	if (whole != NULL) {
		*text = whole + offset;
		*suffix = strtab_suffix(table, offset, *text);
		return 0;
	}
	int error = window_holds(table, window, offset) ? 0 : move_window(table, window, offset);
	if (error < 0)
		return error;

	*text = window->bytes + (offset - window->start);
	*suffix = (struct suffix){ 0 };
	const char *at = table->has_suffixes ? strchr(*text, '@') : NULL;
	while (at != NULL && strtab_suffix_length(at) == 0)
		at = strchr(at + 1, '@');
	if (at == NULL)
		return 0;

	*suffix = (struct suffix){ at + (at[1] == '@' ? 2 : 1), at[1] != '@' };
	free(window->name);
	*text = window->name = strndup(*text, (size_t)(at - *text));
	return *text != NULL ? 0 : fail_memory();
}

void strtab_window_deinit(struct strtab_window *window)
{
	if (window->reader.pinned != NULL)
		pinned_reader_deinit(&window->reader);
	free(window->bytes);
	free(window->name);
}
