/* SPDX-License-Identifier: BSD-2-Clause */
/* The format is that of proto/profile.proto in github.com/google/pprof. */
#include "commands/profile/formats.h"
#include "commands/profile/gzip.h"
#include "commands/profile/protobuf.h"
#include "common/escape.h"

#include <string.h>

/* The numbers of each message's fields */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING_TABLE,
	PROFILE_TIME_NANOS = 9,
	PROFILE_DURATION_NANOS,
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,
	PROFILE_COMMENT
};
enum {
	VALUE_TYPE = 1,
	VALUE_UNIT
};
enum {
	SAMPLE_LOCATION_ID = 1,
	SAMPLE_VALUE,
	SAMPLE_LABEL
};
enum {
	LABEL_KEY = 1,
	LABEL_STR,
	LABEL_NUM
};
enum {
	MAPPING_ID = 1,
	MAPPING_MEMORY_START,
	MAPPING_MEMORY_LIMIT,
	MAPPING_FILE_OFFSET,
	MAPPING_FILENAME,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_FILENAMES,
	MAPPING_HAS_LINE_NUMBERS,
	MAPPING_HAS_INLINE_FRAMES
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING_ID,
	LOCATION_ADDRESS,
	LOCATION_LINE
};
enum {
	LINE_FUNCTION_ID = 1,
	LINE_LINE
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_SYSTEM_NAME,
	FUNCTION_FILENAME
};

/* In this format a file belongs to a function, and not to a line. */
struct pprof_function {
	struct {
		uint32_t function;
		uint32_t file;
	} key;
};

struct pprof {
	const struct profile *profile;
	struct protobuf out;
	struct table strings;
	struct table functions;
};

static void write_text(struct pprof *pprof, unsigned field, const char *text)
{
	protobuf_number(&pprof->out, field, table_add_string(&pprof->strings, text));
}

static void write_string(struct pprof *pprof, unsigned field, uint32_t string)
{
	write_text(pprof, field, profile_string(pprof->profile, string));
}

static void write_value_type(struct pprof *pprof, unsigned field, const char *type,
			     const char *unit)
{
	size_t start = protobuf_begin(&pprof->out, field);
	write_text(pprof, VALUE_TYPE, type);
	write_text(pprof, VALUE_UNIT, unit);
	protobuf_end(&pprof->out, start);
}

static void write_heading(struct pprof *pprof)
{
	const struct profile *profile = pprof->profile;
	write_value_type(pprof, PROFILE_SAMPLE_TYPE, "samples", "count");
	write_value_type(pprof, PROFILE_SAMPLE_TYPE, "cpu", "nanoseconds");
	write_value_type(pprof, PROFILE_PERIOD_TYPE, "cpu", "nanoseconds");
	protobuf_number(&pprof->out, PROFILE_PERIOD, profile->period);
	protobuf_number(&pprof->out, PROFILE_TIME_NANOS, profile->start_time);
	protobuf_number(&pprof->out, PROFILE_DURATION_NANOS, profile->duration);
	write_text(pprof, PROFILE_COMMENT, profile->title);
}

/* A label has a string or a number. */
static void write_label(struct pprof *pprof, const char *key, uint32_t string, pid_t number)
{
	if (string == 0 && number == 0)
		return;
	size_t start = protobuf_begin(&pprof->out, SAMPLE_LABEL);
	write_text(pprof, LABEL_KEY, key);
	write_string(pprof, LABEL_STR, string);
	protobuf_number(&pprof->out, LABEL_NUM, (uint64_t)number);
	protobuf_end(&pprof->out, start);
}

static void write_sample(struct pprof *pprof, const struct profile_row *row)
{
	const struct profile *profile = pprof->profile;
	struct protobuf *out = &pprof->out;
	size_t start = protobuf_begin(out, PROFILE_SAMPLE);

	size_t list = protobuf_begin(out, SAMPLE_LOCATION_ID);
	for (uint32_t id = row->key.frame; id != 0; id = profile_frame(profile, id)->key.caller)
		protobuf_varint(out, profile_frame(profile, id)->key.location);
	protobuf_end(out, list);

	list = protobuf_begin(out, SAMPLE_VALUE);
	protobuf_varint(out, row->samples);
	protobuf_varint(out, row->nanoseconds);
	protobuf_end(out, list);

	if (row->key.thread != 0) {
		const struct profile_thread *thread = profile_thread(profile, row->key.thread);
		uint32_t name = profile_function(profile, thread->key.function)->key.name;
		write_label(pprof, "thread", name, 0);
		write_label(pprof, "pid", 0, thread->key.pid);
		write_label(pprof, "tid", 0, thread->key.tid);
	}
	protobuf_end(out, start);
}

/* Unless a mapping has one of the flags, a reader replaces its names with those that it finds. */
static void write_mapping(struct pprof *pprof, uint32_t id)
{
	const struct profile_mapping *mapping = profile_mapping(pprof->profile, id);
	const struct profile_object *object =
		profile_object(pprof->profile, (uint32_t)mapping->key.object);
	struct protobuf *out = &pprof->out;
	size_t start = protobuf_begin(out, PROFILE_MAPPING);
	protobuf_number(out, MAPPING_ID, id);
	protobuf_number(out, MAPPING_MEMORY_START, mapping->addr);
	protobuf_number(out, MAPPING_MEMORY_LIMIT, mapping->addr + mapping->key.length);
	protobuf_number(out, MAPPING_FILE_OFFSET, mapping->key.file_offset);
	write_string(pprof, MAPPING_FILENAME, object->key.path);
	write_string(pprof, MAPPING_BUILD_ID, object->key.build_id);
	protobuf_number(out, MAPPING_HAS_FUNCTIONS, !mapping->lacks_names);
	protobuf_number(out, MAPPING_HAS_FILENAMES, mapping->has_lines);
	protobuf_number(out, MAPPING_HAS_LINE_NUMBERS, mapping->has_lines);
	protobuf_number(out, MAPPING_HAS_INLINE_FRAMES, mapping->has_lines);
	protobuf_end(out, start);
}

/* Returns the mapping of a stack's innermost frame that is in the program itself, or 0. */
static uint32_t find_program(const struct profile *profile, uint32_t id)
{
	for (; id != 0; id = profile_frame(profile, id)->key.caller) {
		const struct profile_location *location =
			profile_location(profile, profile_frame(profile, id)->key.location);
		if (location->mapping != 0 &&
		    profile_object(profile, location->key.object)->key.kind == CODE_PROGRAM)
			return location->mapping;
	}
	return 0;
}

/* Returns the mapping of the program that has the most samples, or 0. */
static uint32_t find_main_mapping(const struct profile *profile)
{
	AUTO_FREE uint64_t *samples = must(calloc(profile->mappings.count + 1, sizeof(*samples)));
	uint32_t best = 0;
	for (uint32_t id = 1; id <= profile->rows.count; id++) {
		const struct profile_row *row = profile_row(profile, id);
		uint32_t mapping = find_program(profile, row->key.frame);
		samples[mapping] += mapping != 0 ? row->samples : 0;
		if (samples[mapping] > samples[best])
			best = mapping;
	}
	return best;
}

/* A reader takes the first mapping for the program's. */
static void write_mappings(struct pprof *pprof)
{
	uint32_t first = find_main_mapping(pprof->profile);
	if (first != 0)
		write_mapping(pprof, first);
	for (uint32_t id = 1; id <= pprof->profile->mappings.count; id++)
		if (id != first)
			write_mapping(pprof, id);
}

static void write_line(struct pprof *pprof, const struct profile_line *line)
{
	const struct pprof_function function = { .key = { line->key.function, line->key.file } };
	size_t start = protobuf_begin(&pprof->out, LOCATION_LINE);
	protobuf_number(&pprof->out, LINE_FUNCTION_ID, table_add(&pprof->functions, &function.key));
	protobuf_number(&pprof->out, LINE_LINE, line->key.number);
	protobuf_end(&pprof->out, start);
}

static void write_location(struct pprof *pprof, uint32_t id)
{
	const struct profile *profile = pprof->profile;
	const struct profile_location *location = profile_location(profile, id);
	size_t start = protobuf_begin(&pprof->out, PROFILE_LOCATION);
	protobuf_number(&pprof->out, LOCATION_ID, id);
	protobuf_number(&pprof->out, LOCATION_MAPPING_ID, location->mapping);
	protobuf_number(&pprof->out, LOCATION_ADDRESS, location->addr);
	for (id = location->line; id != 0; id = profile_line(profile, id)->key.caller)
		write_line(pprof, profile_line(profile, id));
	protobuf_end(&pprof->out, start);
}

/* pprof takes a name that is its own raw name for C++, and would make py::: of py::<module>:. */
static uint32_t raw_name_of(const struct profile *profile, const struct profile_function *function)
{
	bool has_brackets = strpbrk(profile_string(profile, function->key.name), "<(") != NULL;
	return has_brackets && function->raw_name == function->key.name ? 0 : function->raw_name;
}

static void write_function(struct pprof *pprof, uint32_t id)
{
	const struct pprof_function *entry = table_item(&pprof->functions, id);
	const struct profile_function *function =
		profile_function(pprof->profile, entry->key.function);
	size_t start = protobuf_begin(&pprof->out, PROFILE_FUNCTION);
	protobuf_number(&pprof->out, FUNCTION_ID, id);
	write_string(pprof, FUNCTION_NAME, function->key.name);
	write_string(pprof, FUNCTION_SYSTEM_NAME, raw_name_of(pprof->profile, function));
	write_string(pprof, FUNCTION_FILENAME, entry->key.file);
	protobuf_end(&pprof->out, start);
}

/* A string must be valid UTF-8, and pprof prints it to a terminal as it is. */
static void write_string_table(struct pprof *pprof)
{
	for (uint32_t id = 0; id <= pprof->strings.count; id++) {
		AUTO_FREE char *text = escape_to_string(table_string(&pprof->strings, id));
		protobuf_string(&pprof->out, PROFILE_STRING_TABLE, text);
	}
}

void pprof_write(const struct profile *profile, FILE *stream)
{
	struct pprof pprof = { .profile = profile,
			       .strings = TABLE_OF_STRINGS,
			       .functions = TABLE_OF(struct pprof_function) };
	write_heading(&pprof);
	for (uint32_t id = 1; id <= profile->rows.count; id++)
		write_sample(&pprof, profile_row(profile, id));
	write_mappings(&pprof);
	for (uint32_t id = 1; id <= profile->locations.count; id++)
		write_location(&pprof, id);
	for (uint32_t id = 1; id <= pprof.functions.count; id++)
		write_function(&pprof, id);
	write_string_table(&pprof);

	gzip_write(stream, pprof.out.bytes, pprof.out.size);
	protobuf_deinit(&pprof.out);
	table_deinit(&pprof.strings);
	table_deinit(&pprof.functions);
}
