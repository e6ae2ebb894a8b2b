/* SPDX-License-Identifier: BSD-2-Clause */
/* proctool addr: names addresses in batches, and answers all that it has read before it waits. */
#include "common/address.h"
#include "common/builds.h"
#include "common/frame.h"
#include "common/options.h"
#include "common/words.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define BATCH_SIZE 1024

struct namer {
	struct target target;
	struct builds builds;
	struct output out;
	struct frame_printer printer; /* its handle is that of the batch */
	bool all_return;
	bool may_be_stale; /* the process has had time to load and unload libraries */
	int status;

	struct proc_addr batch[BATCH_SIZE];
	size_t count;
};

static void namer_deinit(struct namer *namer)
{
	builds_deinit(&namer->builds);
	target_deinit(&namer->target);
}

static void answer_batch(struct namer *namer)
{
	struct proc_location locations[BATCH_SIZE];
	size_t count = namer->count;
	namer->count = 0;
	if (count == 0)
		return;

	/* To go on would pair later answers with these questions. */
	if (proc_symbolize(namer->printer.handle, namer->batch, count, locations,
			   sizeof(locations[0])) != 0)
		exit(complain_of_library());
	for (size_t i = 0; i < count && namer->out.error == 0; i++) {
		frame_print(&namer->printer, namer->batch[i], &locations[i], 0);
		output_end_line(&namer->out);
	}
}

static void add_to_batch(struct namer *namer, struct proc_handle *handle, uint64_t addr,
			 bool is_return)
{
	if (namer->count == BATCH_SIZE || handle != namer->printer.handle)
		answer_batch(namer);
	namer->printer.handle = handle;
	namer->batch[namer->count++] = (struct proc_addr){ addr, is_return || namer->all_return };
}

/* Even a bad question gets its answer in turn, since a co-process waits for one. */
static void answer_unplaced(struct namer *namer, const char *build_id, uint64_t file_offset,
			    const char *reason)
{
	answer_batch(namer);
	frame_print_unplaced(&namer->printer, build_id, file_offset, reason);
	output_end_line(&namer->out);
}

static void ask_build(struct namer *namer, const struct address *address)
{
	const struct build *build = builds_find(&namer->builds, address->build_id);
	uint64_t addr;

	if (build->object == NULL) {
		namer->status = EXIT_FAILURE;
		answer_unplaced(namer, build->id, address->value, frame_reason(PROC_UNREADABLE));
	} else if (proc_offset2addr(build->handle, build->object, address->value, &addr) != 0) {
		answer_unplaced(namer, build->id, address->value, frame_reason(PROC_UNMAPPED));
	} else {
		add_to_batch(namer, build->handle, addr, address->is_return);
	}
}

static void ask(struct namer *namer, const struct address *address)
{
	if (address->build_id[0] != '\0')
		ask_build(namer, address);
	else
		add_to_batch(namer, namer->target.handle, address->value, address->is_return);
}

/* Returns NULL, or what is wrong with the word. */
static const char *parse(const struct namer *namer, const char *word, struct address *address)
{
	const char *problem = address_parse(word, address);
	if (problem == NULL && address->build_id[0] == '\0' && !target_is_named(&namer->target))
		return "without --core FILE, -p PID or -f FILE, an address must be "
		       "BUILDID+FILEOFFSET";
	return problem;
}

static int on_word(void *arg, const char *word, size_t line)
{
	struct namer *namer = arg;
	if (namer->may_be_stale)
		proc_updatesyms(namer->target.handle);
	namer->may_be_stale = false;

	struct address address;
	const char *problem = parse(namer, word, &address);
	if (problem == NULL) {
		ask(namer, &address);
	} else {
		answer_unplaced(namer, NULL, PROC_UNKNOWN, "malformed");
		namer->status = complain("line %zu: bad address '%s': %s", line, word, problem);
	}
	return namer->out.error;
}

static int before_read(void *arg)
{
	struct namer *namer = arg;
	answer_batch(namer);
	namer->may_be_stale = namer->target.pid != 0;
	return output_flush(&namer->out);
}

static void ask_input(struct namer *namer)
{
	const struct word_visitor visitor = { on_word, before_read, namer };
	if (words_read(STDIN_FILENO, &visitor) != 0)
		namer->status = complain("cannot read standard input: %s", strerror(errno));
}

static struct address *parse_operands(const struct namer *namer, struct operands operands)
{
	struct address *addresses = must(calloc(operands.count + 1, sizeof(*addresses)));
	for (size_t i = 0; i < operands.count; i++) {
		const char *problem = parse(namer, operands.words[i], &addresses[i]);
		if (problem != NULL)
			usage_error("bad address '%s': %s", operands.words[i], problem);
	}
	return addresses;
}

#define OPTION_RETURN OPTION_OF_COMMAND

static const struct argp_option addr_options[] = {
	{ "return", OPTION_RETURN, NULL, 0, "Take every address as a return address", 0 },
	{ 0 },
};

static error_t parse_addr_option(int key, char *arg, struct argp_state *state)
{
	struct namer *namer = state->input;
	(void)arg;
	if (key != OPTION_RETURN)
		return ARGP_ERR_UNKNOWN;
	namer->all_return = true;
	return 0;
}

static const struct argp addr_argp = { .options = addr_options, .parser = parse_addr_option };

int addr_command(int argc, char **argv)
{
	CLEANUP(namer_deinit)
	struct namer namer = { .builds.target = &namer.target,
			       .out.stream = stdout,
			       .printer.out = &namer.out };
	const struct syntax syntax = {
		"[-p PID | --core FILE | -f FILE] [ADDRESS...]",
		"Name each ADDRESS, or those on standard input."
		"\vAn ADDRESS is hexadecimal, with or without 0x; with -f, it is a link-time "
		"address in FILE. BUILDID+FILEOFFSET needs no target. End either with :return to "
		"mark a return address, which is looked up one byte earlier, inside its call.",
		{ { &target_argp, &namer.target },
		  { &output_argp, &namer.out },
		  { &frame_argp, &namer.printer },
		  { &addr_argp, &namer } },
	};
	struct operands operands = parse_arguments(&syntax, argc, argv);
	AUTO_FREE struct address *addresses = parse_operands(&namer, operands);

	if (target_is_named(&namer.target) && target_open(&namer.target) != EXIT_SUCCESS)
		return EXIT_FAILURE;
	if (operands.count == 0)
		ask_input(&namer);
	for (size_t i = 0; i < operands.count; i++)
		ask(&namer, &addresses[i]);
	answer_batch(&namer);
	return output_finish(&namer.out, namer.status);
}
