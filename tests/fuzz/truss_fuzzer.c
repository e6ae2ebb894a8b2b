/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The decoders of proctool truss. The input gives the registers and the memory of a call, which is
 * then printed as each call of one ABI would be. Any copy may be short, missing or of any length.
 */
#include <string.h>

#include "commands/truss/printer.h"
#include "fuzz/require.h"

#define MAX_COPIES 5

struct input {
	const uint8_t *at;
	size_t left;
};

struct made_value {
	struct proc_value value;
	struct proc_data data[MAX_COPIES];
	const struct proc_data *pointers[MAX_COPIES];
};

static uint64_t take(struct input *input, size_t size)
{
	size = size < input->left ? size : input->left;
	uint64_t number = load_number(input->at, size);
	input->at += size;
	input->left -= size;
	return number;
}

/* Each copy has an allocation of its own, so that the sanitizer sees a read beyond it. */
static void make_value(struct input *input, struct made_value *made)
{
	made->value = (struct proc_value){ .known = true, .data = made->pointers };
	made->value.bits = take(input, take(input, 1) % 9);
	made->value.list_end = (enum proc_data_end)(take(input, 1) % 3);
	made->value.data_count = take(input, 1) % (MAX_COPIES + 1);
	for (size_t i = 0; i < made->value.data_count; i++) {
		enum proc_data_end end = (enum proc_data_end)(take(input, 1) % 3);
		size_t size = take(input, 1);
		unsigned char *bytes = must(malloc(size));
		for (size_t j = 0; j < size; j++)
			bytes[j] = (unsigned char)take(input, 1);
		made->data[i] = (struct proc_data){ made->value.bits, bytes, size, end };
		made->pointers[i] = &made->data[i];
	}
}

/* A line has no control character, and its quotes are paired. */
static void check_line(const char *line, size_t size, bool is_json)
{
	bool is_quoted = false;
	REQUIRE(size > 0 && line[size - 1] == '\n');
	for (size_t i = 0; i < size - 1; i++) {
		REQUIRE((unsigned char)line[i] >= ' ' && line[i] != 0x7f);
		if (line[i] == '\\') {
			REQUIRE(is_quoted &&
				strchr(is_json ? "\"\\untr" : "\"\\0tnrx", line[++i]) != NULL);
		} else if (line[i] == '"') {
			REQUIRE(!is_json || strchr(is_quoted ? ":,]}" : "{[:,",
						   line[is_quoted ? i + 1 : i - 1]) != NULL);
			is_quoted = !is_quoted;
		}
	}
	REQUIRE(!is_quoted);
}

static void check_calls(const struct call *calls, struct proc_record *record, bool is_json)
{
	char *line;
	size_t size;
	struct session session = { .out = { .stream = must(open_memstream(&line, &size)),
					    .json = is_json } };
	struct printer printer = { 0 };
	printer_init(&printer, &session);

	for (const struct call *call = calls; call < calls + CALLS_PER_ABI; call++) {
		if (call->id.name == NULL)
			continue;
		record->syscall = call->id;
		rewind(session.out.stream);
		printer_print_call(&printer, call, record);
		fflush(session.out.stream);
		check_line(line, size, is_json);
	}
	printer_deinit(&printer);
	fclose(session.out.stream);
	free(line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct catalog catalog;
	if (catalog.count == 0)
		catalog_init(&catalog);

	struct input input = { data, size };
	uint64_t choices = take(&input, 1);
	size_t abi = take(&input, 1) % (catalog.count / CALLS_PER_ABI);
	struct made_value made[PROC_MAX_ARGS];
	const struct proc_value *values[PROC_MAX_ARGS];
	struct proc_record record = { .kind = choices & 1 ? PROC_RECORD_BLOCKED
							  : PROC_RECORD_SYSEXIT,
				      .values = values,
				      .value_count = PROC_MAX_ARGS,
				      .has_result = (choices & 3) == 0,
				      .result = (int16_t)take(&input, 2) };
	for (size_t i = 0; i < PROC_MAX_ARGS; i++) {
		make_value(&input, &made[i]);
		values[i] = &made[i].value;
	}

	check_calls(&catalog.calls[abi * CALLS_PER_ABI], &record, choices & 4);
	for (size_t i = 0; i < PROC_MAX_ARGS; i++)
		for (size_t j = 0; j < made[i].value.data_count; j++)
			free((void *)made[i].data[j].bytes);
	return 0;
}
