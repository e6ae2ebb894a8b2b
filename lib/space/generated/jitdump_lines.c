/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/generated/jitdump_lines.h"

#include <elf.h>
#include <string.h>

#include "base/macros.h"

/* In place of a file's name, this means that of the entry before. */
#define SAME_FILE "\xff"

#define RECORD_ALIGNMENT 8
#define MAX_SPACES	 16

/* A way to read a record. */
struct reading {
	const struct line_record *record;
	uint64_t shift;	    /* what the writer has added to each address */
	const char *script; /* if not NULL, each file's name is as long as this */
	size_t script_length;
};

static void read_file(const struct reading *reading, struct cursor *bytes,
		      struct generated_line *line)
{
	struct cursor ahead = *bytes;
	const char *file = cursor_string(&ahead);
	if (strcmp(file, SAME_FILE) == 0) {
		*bytes = ahead;
	} else if (reading->script == NULL) {
		*bytes = ahead;
		line->file = file;
		line->file_length = strlen(file);
	} else {
		cursor_bytes(bytes, reading->script_length);
		bytes->failed |= cursor_uint(bytes, 1) != 0;
		line->file = strlen(file) == reading->script_length ? file : reading->script;
		line->file_length = reading->script_length;
	}
}

/* Returns whether the whole record makes sense when read so. An entry holds up to the next. */
static bool search(const struct reading *reading, uint64_t wanted, struct generated_line *found)
{
	const struct line_record *record = reading->record;
	struct cursor bytes = record->bytes;
	struct generated_line line = { .file = "" };
	uint64_t best = 0;
	*found = line;
	for (uint64_t left = cursor_uint(&bytes, 8); left > 0; left--) {
		uint64_t offset = cursor_uint(&bytes, 8) - reading->shift - record->addr;
		int64_t number = cursor_int(&bytes, 4);
		int64_t column = cursor_int(&bytes, 4); /* for other writers, a discriminator */
		read_file(reading, &bytes, &line);
		if (bytes.failed || offset > record->size)
			return false;

		line.line = (unsigned)MAX(number, 0);
		line.column = record->is_from_v8 ? (unsigned)MAX(column, 0) : 0;
		if (offset <= wanted && offset >= best) {
			best = offset;
			*found = line;
		}
	}
	return !record->is_from_v8 || cursor_left(&bytes) < RECORD_ALIGNMENT;
}

/* V8's names end with " SCRIPT:LINE", and from node 20 ":COLUMN". Returns the end of SCRIPT. */
static const char *end_of_script(const char *name)
{
	const char *end = name + strlen(name);
	for (int numbers = 0; numbers < 2; numbers++) {
		const char *colon = memrchr(name, ':', (size_t)(end - name));
		if (colon == NULL || colon + 1 + strspn(colon + 1, "0123456789") != end)
			break;
		end = colon;
	}
	return end;
}

/*
 * Some versions of V8 have freed a script's name by the time that they write it, which leaves
 * garbage of the right length, with zeroes in it. The function's name has the script too, but both
 * may have spaces. Returns how many ways to split it fit the record.
 */
static unsigned search_by_script(struct reading reading, uint64_t wanted,
				 struct generated_line *found)
{
	const char *at = reading.record->name;
	const char *end = end_of_script(at);
	unsigned fitting = 0;
	for (unsigned tries = 0;
	     tries < MAX_SPACES && (at = memchr(at, ' ', (size_t)(end - at))) != NULL; tries++) {
		reading.script = ++at;
		reading.script_length = (size_t)(end - at);
		struct generated_line line;
		if (search(&reading, wanted, &line)) {
			*found = line;
			fitting++;
		}
	}
	return fitting;
}

static bool search_with_shift(const struct line_record *record, uint64_t shift, uint64_t wanted,
			      struct generated_line *found)
{
	struct reading reading = { .record = record, .shift = shift };
	unsigned fitting = record->is_from_v8 ? search_by_script(reading, wanted, found) : 0;
	return fitting > 0 ? fitting == 1 : search(&reading, wanted, found);
}

/* V8 marks that code as in "JS:^name". Its records have offsets in the bytecode for addresses. */
static bool is_baseline_code(const struct line_record *record)
{
	const char *colon = strchr(record->name, ':');
	return record->is_from_v8 && colon != NULL && colon[1] == '^';
}

/*
 * `perf inject` once needed the size of an ELF header added to each address. V8 still adds it, and
 * so do a few others, which shows in addresses beyond the function.
 */
bool jitdump_line_at(const struct line_record *record, uint64_t offset, struct generated_line *line)
{
	if (is_baseline_code(record))
		return false;
	uint64_t header = record->word_size == 4 ? sizeof(Elf32_Ehdr) : sizeof(Elf64_Ehdr);
	uint64_t usual = record->is_from_v8 ? header : 0;
	return (search_with_shift(record, usual, offset, line) ||
		search_with_shift(record, header - usual, offset, line)) &&
	       line->line > 0;
}
