/* SPDX-License-Identifier: BSD-2-Clause */
#include "symbols/strtab.h"

#include <string.h>

#include "base/error.h"
#include "base/vector.h"

#define VERSION_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.+-"

/* Copying one string costs about as much as this many bytes of a copy of the whole table. */
#define SINGLE_COST (8 * KIB)

/* The first read for a string; few are longer. */
#define USUAL_LENGTH 256U

struct single_string {
	uint32_t offset;
	struct suffix suffix;
	char text[]; /* the name, and after its terminator the version */
};

static bool was_at_sign(const struct strtab *table, size_t offset)
{
	const unsigned char *bitmap = table->at_signs.bytes;
	return bitmap[offset / 8] >> offset % 8 & 1;
}

static size_t max_singles(const struct strtab *table)
{
	return table->size / SINGLE_COST;
}

/* At least half of the cells stay empty. */
static size_t single_cells(const struct strtab *table)
{
	return 2 * max_singles(table);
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
	for (size_t i = 0; table->singles != NULL && i < single_cells(table); i++)
		free(table->singles[i]);
	free(table->singles);
	pages_deinit(&table->at_signs);
	pages_deinit(&table->copy);
}

size_t strtab_memory(const struct strtab *table)
{
	size_t cells = table->singles != NULL ? single_cells(table) : 0;
	return table->copy.size + table->single_bytes + cells * sizeof(*table->singles);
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

/* Returns the '@' that starts the suffix of `name`, or NULL. */
static const char *find_suffix(const struct strtab *table, const char *name)
{
	const char *at = table->has_suffixes ? strchr(name, '@') : NULL;
	while (at != NULL && strtab_suffix_length(at) == 0)
		at = strchr(at + 1, '@');
	return at;
}

static struct suffix parse_suffix(const char *at)
{
	return (struct suffix){ at + (at[1] == '@' ? 2 : 1), at[1] != '@' };
}

static int cut_suffixes(struct strtab *table)
{
	int error = pages_init(&table->at_signs, table->size / 8 + 1, PAGES_SPARSE);
	if (error < 0)
		return error;

	unsigned char *bitmap = table->at_signs.bytes;
	char *text = table->copy.bytes;
	const char *end = text + table->size;
	for (char *at = text; (at = memchr(at, '@', (size_t)(end - at))) != NULL; at++) {
		if (strtab_suffix_length(at) == 0)
			continue;
		size_t offset = (size_t)(at - text);
		bitmap[offset / 8] |= (unsigned char)(1U << offset % 8);
		*at = '\0';
	}
	return 0;
}

static int copy_all(struct strtab *table)
{
	if (table->whole != NULL)
		return 0;

	CLEANUP(pinned_reader_deinit) struct pinned_reader reader;
	pinned_reader_init(&reader, table->pinned, table->size);

	/* The extra zero byte terminates the last string, even if the file has changed. */
	int error = pages_init(&table->copy, (size_t)table->size + 1, PAGES_DENSE);
	if (error == 0)
		error = pinned_reader_read(&reader, table->offset, table->copy.bytes, table->size);
	if (error == 0 && table->has_suffixes)
		error = cut_suffixes(table);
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

/* Returns the string, or NULL. `*cell` is where it is, or where it belongs. */
static const struct single_string *find_single(const struct strtab *table, uint32_t offset,
					       size_t *cell)
{
	_Atomic(struct single_string *) *cells =
		atomic_load_explicit(&table->singles, memory_order_acquire);
	if (cells == NULL)
		return NULL;

	size_t count = single_cells(table);
	uint32_t hash = offset * 0x9e3779b1U;
	for (*cell = (uint64_t)hash * count >> 32;; *cell = *cell + 1 < count ? *cell + 1 : 0) {
		const struct single_string *single =
			atomic_load_explicit(&cells[*cell], memory_order_acquire);
		if (single == NULL || single->offset == offset)
			return single;
	}
}

const char *strtab_get_if_single(const struct strtab *table, uint32_t offset)
{
	size_t cell;
	const struct single_string *single = find_single(table, offset, &cell);
	return single != NULL ? single->text : NULL;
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

/* Reads `size` bytes, and more until the window holds the string at `offset`. */
static int move_window(const struct strtab *table, const struct pinned_reader *reader,
		       struct strtab_window *window, uint32_t offset, size_t size)
{
	for (; !window_holds(table, window, offset); size *= 4) {
		size = MIN(size, table->size - offset);
		window->start = window->end = offset;
		int error = vector_reserve(&window->bytes, &window->capacity, size + 1, 1);
		if (error == 0)
			error = pinned_reader_read(reader, table->offset + offset, window->bytes,
						   size);
		if (error < 0)
			return error;
		window->bytes[size] = '\0';
		window->end = offset + (uint32_t)size;
	}
	return 0;
}

static int copy_single(struct strtab *table, const struct pinned_reader *reader, uint32_t offset,
		       size_t cell)
{
	CLEANUP(strtab_window_deinit) struct strtab_window window = { 0 };
	int error = move_window(table, reader, &window, offset, USUAL_LENGTH);
	if (error < 0)
		return error;

	size_t size = strlen(window.bytes) + 1;
	struct single_string *single = malloc(sizeof(*single) + size);
	if (single == NULL)
		return fail_memory();

	*single = (struct single_string){ .offset = offset };
	memcpy(single->text, window.bytes, size);
	const char *at = find_suffix(table, single->text);
	if (at != NULL) {
		single->suffix = parse_suffix(at);
		single->text[at - single->text] = '\0';
	}
	table->single_count++;
	table->single_bytes += sizeof(*single) + size;
	table->singles[cell] = single;
	return 0;
}

/* Strings may overlap, so those that are copied singly could outgrow the table. */
static bool should_copy_all(const struct strtab *table)
{
	return table->whole != NULL || table->single_count >= max_singles(table) ||
	       table->single_bytes > table->size;
}

int strtab_copy(struct strtab *table, const struct pinned_reader *reader, uint32_t offset)
{
	LOCK_OR_FAIL(&table->lock);
	if (should_copy_all(table))
		return copy_all(table);

	if (table->singles == NULL)
		table->singles = calloc(single_cells(table), sizeof(*table->singles));
	if (table->singles == NULL)
		return fail_memory();

	size_t cell = 0;
	return find_single(table, offset, &cell) != NULL ? 0
							 : copy_single(table, reader, offset, cell);
}

int strtab_get_slowly(struct strtab *table, uint32_t offset, const char **text)
{
	*text = strtab_get_if_single(table, offset);
	if (*text != NULL)
		return 0;

	int error = strtab_copy(table, &(struct pinned_reader){ table->pinned, -1 }, offset);
	if (error == 0)
		*text = strtab_get_if_whole(table, offset) ?: strtab_get_if_single(table, offset);
	return error;
}

struct suffix strtab_suffix(const struct strtab *table, uint32_t offset, const char *text)
{
	if (!table->has_suffixes)
		return (struct suffix){ 0 };
	if (text != strtab_get_if_whole(table, offset)) {
		size_t cell;
		return find_single(table, offset, &cell)->suffix;
	}
	size_t length = strlen(text);
	if (!was_at_sign(table, offset + length))
		return (struct suffix){ 0 };

	bool is_default = was_at_sign(table, offset + length + 1);
	return (struct suffix){ text + length + (is_default ? 2 : 1), !is_default };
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
	if (window->reader.pinned == NULL)
		pinned_reader_init(&window->reader, table->pinned, table->size);

	/* .symtab's names mostly come in order, so read ahead. Those of .dynsym do not. */
	bool in_order = offset >= window->start && offset <= (uint64_t)window->end + KIB;
	int error = move_window(table, &window->reader, window, offset,
				in_order ? 32 * KIB : USUAL_LENGTH);
	if (error < 0)
		return error;

	*text = window->bytes + (offset - window->start);
	*suffix = (struct suffix){ 0 };
	const char *at = find_suffix(table, *text);
	if (at == NULL)
		return 0;

	*suffix = parse_suffix(at);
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
