/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/frame.h"

#include "common/options.h"

#include <inttypes.h>

#define MAX_INLINE_DEPTH 256
#define STACK_INDENT	 2
#define MAX_CYCLE	 64 /* frames in one round of a recursion */
#define MIN_REPEATS	 8

/* The source position of an address, followed by that of each call through which it was inlined. */
struct inline_chain {
	struct proc_source positions[MAX_INLINE_DEPTH];
	size_t length;
};

static const struct argp_option frame_options[] = {
	{ "source", OPTION_SOURCE, NULL, 0, "Add the source file, line and inlined calls", 0 },
	{ 0 },
};

static error_t parse_frame_option(int key, char *arg, struct argp_state *state)
{
	struct frame_printer *printer = state->input;
	(void)arg;
	if (key != OPTION_SOURCE)
		return ARGP_ERR_UNKNOWN;
	printer->with_source = true;
	return 0;
}

const struct argp frame_argp = { .options = frame_options, .parser = parse_frame_option };

const char *frame_reason(enum proc_reason reason)
{
	static const char *const reasons[] = {
		[PROC_UNMAPPED] = "unmapped",
		[PROC_UNREADABLE] = "file unreadable",
		[PROC_NO_SYMBOLS] = "no symbols",
		[PROC_NOT_COVERED] = "not covered",
	};
	return reasons[reason];
}

static void find_chain(const struct frame_printer *printer, struct proc_addr addr,
		       const struct proc_location *location, struct inline_chain *chain)
{
	chain->length = 0;
	if (!printer->with_source || location->object == NULL)
		return;
	ssize_t length = proc_addr2source(printer->handle, addr, chain->positions, MAX_INLINE_DEPTH,
					  sizeof(*chain->positions));
	if (length > 0)
		chain->length = length < MAX_INLINE_DEPTH ? (size_t)length : MAX_INLINE_DEPTH;
}

void frame_print_name(struct output *out, uint64_t addr, const struct proc_location *location)
{
	if (location->object != NULL) {
		text_name(out, location->object->name);
		text_char(out, '`');
	}
	if (location->name == NULL) {
		text_hex(out, addr);
		return;
	}
	text_name(out, location->demangled);
	if (location->offset != 0) {
		text_char(out, '+');
		text_hex(out, location->offset);
	}
}

static void print_reason_text(struct output *out, const struct proc_location *location)
{
	text_printf(out, "  (%s", frame_reason(location->reason));
	if (location->start != PROC_UNKNOWN)
		text_printf(out, "; in the function at 0x%" PRIx64, location->start);
	text_printf(out, ")");
}

static void print_position_text(struct output *out, const struct proc_source *position)
{
	if (position->file == NULL)
		return;
	text_printf(out, " at ");
	text_name(out, position->file);
	if (position->line != 0)
		text_printf(out, ":%u", position->line);
}

static void print_text(struct output *out, uint64_t addr, const struct proc_location *location,
		       const struct inline_chain *chain, int indent)
{
	text_spaces(out, indent);
	text_addr(out, addr);
	text_literal(out, "  ");
	frame_print_name(out, addr, location);
	if (location->name == NULL)
		print_reason_text(out, location);
	if (chain->length > 0)
		print_position_text(out, &chain->positions[0]);

	for (size_t i = 1; i < chain->length; i++) {
		const char *function = chain->positions[i - 1].function;
		output_end_line(out);
		text_printf(out, "%*s    in ", indent + ADDR_WIDTH, "");
		text_name(out, function != NULL ? function : "a function");
		text_printf(out, ", inlined");
		print_position_text(out, &chain->positions[i]);
	}
}

static void print_line_json(struct output *out, const char *key, unsigned line)
{
	if (line != 0)
		json_number(out, key, line);
	else
		json_null(out, key);
}

static void print_chain_json(struct output *out, const struct inline_chain *chain)
{
	if (chain->length == 0) {
		json_null(out, "file");
		json_null(out, "line");
		json_null(out, "inlined");
		return;
	}
	json_string(out, "file", chain->positions[0].file);
	print_line_json(out, "line", chain->positions[0].line);
	json_begin_array(out, "inlined");
	for (size_t i = 1; i < chain->length; i++) {
		json_begin_object(out, NULL);
		json_string(out, "function", chain->positions[i - 1].function);
		json_string(out, "file", chain->positions[i - 1].file);
		print_line_json(out, "line", chain->positions[i - 1].line);
		json_string(out, "call_file", chain->positions[i].file);
		print_line_json(out, "call_line", chain->positions[i].line);
		json_end_object(out);
	}
	json_end_array(out);
}

static void print_json(const struct frame_printer *printer, uint64_t addr,
		       const struct proc_location *location, const char *reason,
		       const struct inline_chain *chain)
{
	static const struct proc_object nothing;
	const struct proc_object *object = location->object != NULL ? location->object : &nothing;
	bool has_range = location->start != PROC_UNKNOWN;
	struct output *out = printer->out;

	json_begin_object(out, NULL);
	json_addr(out, "address", addr);
	json_string(out, "object", object->name);
	json_string(out, "symbol", location->name != NULL ? location->demangled : NULL);
	json_addr(out, "offset", has_range ? location->offset : PROC_UNKNOWN);
	json_addr(out, "start", location->start);
	json_addr(out, "size", has_range ? location->size : PROC_UNKNOWN);
	json_string(out, "build_id", object->build_id);
	json_addr(out, "file_offset", location->file_offset);
	json_string(out, "reason", reason);
	json_string(out, "raw_symbol", location->name);
	json_string(out, "path", object->path);
	if (object->flags & PROC_OBJECT_UNVERIFIED)
		json_bool(out, "unverified", true);
	if (printer->with_source)
		print_chain_json(out, chain);
	json_end_object(out);
}

void frame_print(const struct frame_printer *printer, struct proc_addr addr,
		 const struct proc_location *location, int indent)
{
	struct inline_chain chain;
	find_chain(printer, addr, location, &chain);
	if (printer->out->json)
		print_json(printer, addr.addr, location, frame_reason(location->reason), &chain);
	else
		print_text(printer->out, addr.addr, location, &chain, indent);
}

void frame_print_unplaced(const struct frame_printer *printer, const char *build_id,
			  uint64_t file_offset, const char *reason)
{
	static const struct inline_chain no_chain;
	struct output *out = printer->out;

	if (out->json) {
		const struct proc_object object = { .build_id = build_id };
		const struct proc_location location = { .object = &object,
							.start = PROC_UNKNOWN,
							.file_offset = file_offset };
		print_json(printer, PROC_UNKNOWN, &location, reason, &no_chain);
		return;
	}
	text_addr(out, PROC_UNKNOWN);
	if (build_id != NULL)
		text_printf(out, "  %s+0x%" PRIx64, build_id, file_offset);
	text_printf(out, "  (%s)", reason);
}

struct proc_location *frame_locate(const struct frame_printer *printer,
				   const struct proc_addr *frames, size_t count)
{
	struct proc_location *locations = must(calloc(count + 1, sizeof(*locations)));
	if (proc_symbolize(printer->handle, frames, count, locations, sizeof(*locations)) == 0)
		return locations;
	free(locations);
	return NULL;
}

/* The frames that a stack starts with, and how many more times they follow. */
struct cycle {
	size_t length;
	size_t repeats;
};

static struct cycle find_cycle(const struct proc_addr *frames, size_t count)
{
	for (size_t length = 1; length <= MAX_CYCLE; length++) {
		size_t same = 0;
		while (length + same < count && frames[same].addr == frames[length + same].addr)
			same++;
		if (same / length >= MIN_REPEATS)
			return (struct cycle){ length, same / length };
	}
	return (struct cycle){ 1, 0 };
}

static void print_repeats(struct output *out, struct cycle cycle)
{
	output_end_line(out);
	text_spaces(out, STACK_INDENT);
	if (cycle.length == 1)
		text_printf(out, "... that frame %zu more times", cycle.repeats);
	else
		text_printf(out, "... those %zu frames %zu more times", cycle.length,
			    cycle.repeats);
}

void frame_print_stack(const struct frame_printer *printer, const struct proc_addr *frames,
		       const struct proc_location *locations, size_t count, const char *problem)
{
	struct output *out = printer->out;
	if (out->json)
		json_begin_array(out, "frames");
	for (size_t i = 0; i < count;) {
		struct cycle cycle = printer->folds_recursion && !out->json
					     ? find_cycle(frames + i, count - i)
					     : (struct cycle){ count, 0 };
		for (size_t end = i + cycle.length; i < end; i++) {
			if (!out->json)
				output_end_line(out);
			frame_print(printer, frames[i], &locations[i], STACK_INDENT);
		}
		if (cycle.repeats > 0)
			print_repeats(out, cycle);
		i += cycle.length * cycle.repeats;
	}
	if (out->json) {
		json_end_array(out);
		json_string(out, "incomplete", problem);
	} else if (problem != NULL) {
		output_end_line(out);
		text_printf(out, "%*sincomplete: ", STACK_INDENT, "");
		text_name(out, problem);
	}
}

const char *frame_stack_problem(enum proc_stack_end end)
{
	static const char *const problems[] = {
		[PROC_STACK_TRUNCATED] = "there are more frames",
		[PROC_STACK_UNREADABLE] = "the stack leads into unreadable memory",
		[PROC_STACK_NO_RULE] = "neither unwind data nor a frame pointer leads on",
		[PROC_STACK_DAMAGED] = "the stack is damaged",
		[PROC_STACK_GUESSED] = "a caller was guessed, so frames may be missing or wrong",
	};
	return problems[end];
}
