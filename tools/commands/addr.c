/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * proctool addr: names addresses in batches. It answers all the input that it has read before it
 * waits for more, so another program can use it through a pair of pipes.
 */
#include "common/address.h"
#include "common/builds.h"
#include "common/frame.h"
#include "common/options.h"
#include "common/words.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define BATCH_SIZE 1024

struct addr_session {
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

static void session_deinit(struct addr_session *session)
{
	builds_deinit(&session->builds);
	target_deinit(&session->target);
}

static void answer_batch(struct addr_session *session)
{
	struct proc_location locations[BATCH_SIZE];
	size_t count = session->count;
	session->count = 0;
	if (count == 0)
		return;

	/* Exit: if this batch were skipped, a reader would match later answers to its addresses. */
	if (proc_symbolize(session->printer.handle, session->batch, count, locations,
			   sizeof(locations[0])) != 0)
		exit(complain_of_library());
	for (size_t i = 0; i < count && session->out.error == 0; i++) {
		frame_print(&session->printer, session->batch[i], &locations[i], 0);
		output_end_line(&session->out);
	}
}

static void add_to_batch(struct addr_session *session, struct proc_handle *handle, uint64_t addr,
			 bool is_return)
{
	if (session->count == BATCH_SIZE || handle != session->printer.handle)
		answer_batch(session);
	session->printer.handle = handle;
	session->batch[session->count++] =
		(struct proc_addr){ addr, is_return || session->all_return };
}

/* Input without an address still gets its record, in order: a program may be waiting for it. */
static void answer_unplaced(struct addr_session *session, const char *build_id,
			    uint64_t file_offset, const char *reason)
{
	answer_batch(session);
	frame_print_unplaced(&session->printer, build_id, file_offset, reason);
	output_end_line(&session->out);
}

static void submit_build_offset(struct addr_session *session, const struct address *address)
{
	const struct build *build = builds_find(&session->builds, address->build_id);
	uint64_t addr;

	if (build->object == NULL) {
		session->status = EXIT_FAILURE;
		answer_unplaced(session, build->id, address->value, frame_reason(PROC_UNREADABLE));
	} else if (proc_offset2addr(build->handle, build->object, address->value, &addr) != 0) {
		answer_unplaced(session, build->id, address->value, frame_reason(PROC_UNMAPPED));
	} else {
		add_to_batch(session, build->handle, addr, address->is_return);
	}
}

static void submit(struct addr_session *session, const struct address *address)
{
	if (address->build_id[0] != '\0')
		submit_build_offset(session, address);
	else
		add_to_batch(session, session->target.handle, address->value, address->is_return);
}

/* Returns NULL, or what is wrong with the word. */
static const char *parse(const struct addr_session *session, const char *word,
			 struct address *address)
{
	const char *problem = address_parse(word, address);
	if (problem == NULL && address->build_id[0] == '\0' && !target_is_named(&session->target))
		return "without --kernel, --core FILE, -p PID or -f FILE, an address must be "
		       "BUILDID+FILEOFFSET";
	return problem;
}

static int on_word(void *arg, const char *word, size_t line)
{
	struct addr_session *session = arg;
	if (session->may_be_stale)
		proc_updatesyms(session->target.handle);
	session->may_be_stale = false;

	struct address address;
	const char *problem = parse(session, word, &address);
	if (problem == NULL) {
		submit(session, &address);
	} else {
		answer_unplaced(session, NULL, PROC_UNKNOWN, "malformed");
		session->status = complain("line %zu: bad address '%s': %s", line, word, problem);
	}
	return session->out.error;
}

static int before_read(void *arg)
{
	struct addr_session *session = arg;
	answer_batch(session);
	session->may_be_stale = session->target.pid != 0;
	return output_flush(&session->out);
}

static void submit_input(struct addr_session *session)
{
	const struct word_visitor visitor = { on_word, before_read, session };
	if (words_read(STDIN_FILENO, &visitor) != 0)
		session->status = complain("cannot read standard input: %s", strerror(errno));
}

static struct address *parse_operands(const struct addr_session *session, struct operands operands)
{
	struct address *addresses = must(calloc(operands.count + 1, sizeof(*addresses)));
	for (size_t i = 0; i < operands.count; i++) {
		const char *problem = parse(session, operands.words[i], &addresses[i]);
		if (problem != NULL)
			usage_error("bad address '%s': %s", operands.words[i], problem);
	}
	return addresses;
}

static void warn_if_no_vmlinux(struct proc_handle *handle)
{
	const struct proc_object *kernel = proc_find_object(handle, "kernel");
	if (kernel != NULL && kernel->debug_path == NULL)
		complain("warning: source lines need this kernel's vmlinux; install its debug "
			 "package, "
			 "or try --vmlinux, --debug-dir or --debuginfod");
}

#define OPTION_RETURN OPTION_OF_COMMAND

static const struct argp_option addr_options[] = {
	{ "return", OPTION_RETURN, NULL, 0, "Take every address as a return address", 0 },
	{ 0 },
};

static error_t parse_addr_option(int key, char *arg, struct argp_state *state)
{
	struct addr_session *session = state->input;
	(void)arg;
	if (key != OPTION_RETURN)
		return ARGP_ERR_UNKNOWN;
	session->all_return = true;
	return 0;
}

static const struct argp addr_argp = { .options = addr_options, .parser = parse_addr_option };

int addr_command(int argc, char **argv)
{
	CLEANUP(session_deinit)
	struct addr_session session = { .builds.target = &session.target,
					.out.stream = stdout,
					.printer.out = &session.out };
	const struct syntax syntax = {
		"[-p PID | --core FILE | -f FILE | --kernel] [ADDRESS...]",
		"Name each ADDRESS, or those on standard input."
		"\vAn ADDRESS is hexadecimal, with or without 0x; with -f, it is a link-time "
		"address in FILE. BUILDID+FILEOFFSET needs no target. End either with :return to "
		"mark a return address, which is looked up one byte earlier, inside its call.",
		{ { &kernel_argp, &session.target },
		  { &output_argp, &session.out },
		  { &frame_argp, &session.printer },
		  { &addr_argp, &session } },
	};
	struct operands operands = parse_arguments(&syntax, argc, argv);
	AUTO_FREE struct address *addresses = parse_operands(&session, operands);

	if (target_is_named(&session.target) && target_open(&session.target) != EXIT_SUCCESS)
		return EXIT_FAILURE;
	if (session.target.is_kernel && session.printer.with_source)
		warn_if_no_vmlinux(session.target.handle);
	if (operands.count == 0)
		submit_input(&session);
	for (size_t i = 0; i < operands.count; i++)
		submit(&session, &addresses[i]);
	answer_batch(&session);
	return output_finish(&session.out, session.status);
}
