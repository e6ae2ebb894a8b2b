/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * proctool stack: every thread's stack. For a live process, a controlling handle stops it, walks
 * its stacks and lets it go. A read-only handle then names the frames, so that the process never
 * waits for debug data, a download or a slow reader of the output. A core needs only the one
 * handle.
 */
#include "common/core.h"
#include "common/frame.h"
#include "common/options.h"
#include "common/target.h"

#include <string.h>

#define DEFAULT_DEPTH 10000
#define MAX_DEPTH     10000000

struct stack {
	pid_t tid;
	size_t first; /* its first frame in `struct stacks` */
	size_t depth;
	char *problem; /* why the frames stop short of the outermost, or NULL */
};

/* The stacks of all threads. Their frames share one array, so that one call can name them all. */
struct stacks {
	struct stack *threads;
	size_t count;
	struct proc_addr *frames;
	struct proc_location *locations;
	size_t frame_count;
	size_t frame_capacity;
};

static void stacks_deinit(struct stacks *stacks)
{
	for (size_t i = 0; i < stacks->count; i++)
		free(stacks->threads[i].problem);
	free(stacks->threads);
	free(stacks->frames);
	free(stacks->locations);
}

static const char *describe_end(enum proc_stack_end end)
{
	return end == PROC_STACK_TRUNCATED ? "there are more frames; see --depth"
					   : frame_stack_problem(end);
}

static void walk_thread(struct proc_handle *handle, pid_t tid, size_t max_depth,
			struct stacks *stacks)
{
	size_t first = stacks->frame_count;
	if (first + max_depth > stacks->frame_capacity) {
		stacks->frame_capacity = 2 * (first + max_depth);
		stacks->frames = must(reallocarray(stacks->frames, stacks->frame_capacity,
						   sizeof(*stacks->frames)));
	}

	enum proc_stack_end end;
	ssize_t depth = proc_unwind(handle, tid, stacks->frames + first, max_depth, &end);
	const char *problem = depth < 0 ? proc_errmsg() : describe_end(end);
	struct stack stack = { tid, first, depth < 0 ? 0 : (size_t)depth,
			       problem != NULL ? must(strdup(problem)) : NULL };
	stacks->threads[stacks->count++] = stack;
	stacks->frame_count += stack.depth;
}

static int walk_threads(struct proc_handle *handle, size_t max_depth, struct stacks *stacks)
{
	/* The count cannot grow while the process is stopped, but SIGKILL can make it shrink. */
	ssize_t capacity = proc_threads(handle, NULL, 0);
	if (capacity < 0)
		return complain_of_library();
	AUTO_FREE pid_t *tids = must(calloc((size_t)capacity + 1, sizeof(*tids)));
	ssize_t count = proc_threads(handle, tids, (size_t)capacity);
	if (count < 0)
		return complain_of_library();

	stacks->threads = must(calloc((size_t)capacity + 1, sizeof(*stacks->threads)));
	for (ssize_t i = 0; i < count && i < capacity; i++)
		walk_thread(handle, tids[i], max_depth, stacks);
	return EXIT_SUCCESS;
}

static int stop_and_walk(struct target *target, size_t max_depth, struct stacks *stacks)
{
	struct proc_options options = target_options(target, PATTACH_LAZY);
	options.debuginfod_seconds = 0;
	struct proc_handle *stopped = proc_open_pid(target->pid, &options);
	if (stopped == NULL)
		return complain_of_library();

	int status = walk_threads(stopped, max_depth, stacks);
	/* Refresh the read-only handle during the stop, so that it has the same objects. */
	proc_updatesyms(target->handle);
	if (proc_detach(stopped, 0) != 0)
		return complain_of_library();
	return status;
}

/* Opens the target, and walks the stacks of its threads. */
static int collect_stacks(struct target *target, size_t max_depth, struct stacks *stacks)
{
	if (target->core != NULL)
		return target_open(target) == EXIT_SUCCESS
			       ? walk_threads(target->handle, max_depth, stacks)
			       : EXIT_FAILURE;
	return target_open_before_control(target) == EXIT_SUCCESS
		       ? stop_and_walk(target, max_depth, stacks)
		       : EXIT_FAILURE;
}

/* Returns NULL if the thread has gone. */
static const char *read_thread_name(pid_t pid, pid_t tid, char *name, size_t size)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/%d/task/%d/comm", pid, tid);
	FILE *file = fopen(path, "re");
	if (file == NULL)
		return NULL;
	size_t length = fread(name, 1, size, file);
	fclose(file);
	if (length == 0)
		return NULL;
	name[length - 1] = '\0';
	return name;
}

static void begin_thread(struct output *out, pid_t tid, const char *name)
{
	if (out->json) {
		json_begin_object(out, NULL);
		json_number(out, "tid", tid);
		json_string(out, "name", name);
		return;
	}
	text_printf(out, "thread %d", tid);
	if (name != NULL) {
		text_printf(out, " (");
		text_name(out, name);
		text_printf(out, ")");
	}
}

/* A core has the name of its main thread only. It lists the thread that got the signal first. */
static void begin_thread_of_core(struct output *out, struct proc_handle *handle, pid_t tid)
{
	const struct proc_core_info info = core_info(handle);
	begin_thread(out, tid, tid == proc_getpid(handle) ? info.command : NULL);
	core_print_signal(out, tid == proc_stopped_thread(handle) ? &info : NULL);
}

static int print_stacks(const struct frame_printer *printer, const struct target *target,
			const struct stacks *stacks)
{
	struct output *out = printer->out;
	int status = EXIT_SUCCESS;

	for (size_t i = 0; i < stacks->count && out->error == 0; i++) {
		const struct stack *stack = &stacks->threads[i];
		char name[64];

		if (i > 0 && !out->json)
			output_end_line(out);
		if (target->core != NULL)
			begin_thread_of_core(out, target->handle, stack->tid);
		else
			begin_thread(out, stack->tid,
				     read_thread_name(target->pid, stack->tid, name, sizeof(name)));
		frame_print_stack(printer, stacks->frames + stack->first,
				  stacks->locations + stack->first, stack->depth, stack->problem);
		if (out->json)
			json_end_object(out);
		output_end_line(out);
		if (stack->depth == 0 && stack->problem != NULL)
			status = complain("thread %d: %s", stack->tid, stack->problem);
	}
	return status;
}

#define OPTION_DEPTH OPTION_OF_COMMAND

static const struct argp_option stack_options[] = {
	{ "depth", OPTION_DEPTH, "FRAMES", 0, "Walk at most this far in each thread (10000)", 0 },
	{ "file", 'f', "FILE", OPTION_HIDDEN, NULL, 0 },
	{ 0 },
};

static error_t parse_stack_option(int key, char *arg, struct argp_state *state)
{
	size_t *max_depth = state->input;
	if (key == 'f')
		usage_error("a program's file has no stack; if '%s' is a core, use --core", arg);
	if (key != OPTION_DEPTH)
		return ARGP_ERR_UNKNOWN;
	*max_depth = parse_positive(arg, MAX_DEPTH, "a number of frames, up to ten million");
	return 0;
}

static const struct argp stack_argp = { .options = stack_options, .parser = parse_stack_option };

int stack_command(int argc, char **argv)
{
	AUTO_TARGET struct target target = { 0 };
	struct output out = { .stream = stdout };
	struct frame_printer printer = { .out = &out };
	size_t max_depth = DEFAULT_DEPTH;
	const struct syntax syntax = {
		"(-p PID | --core FILE)",
		"Print the stack of every thread, innermost frame first."
		"\vThe process is stopped only while its stacks are read. One that was already "
		"stopped stays so. With --core, the thread that got the fatal signal comes first.",
		{ { &core_argp, &target },
		  { &output_argp, &out },
		  { &frame_argp, &printer },
		  { &stack_argp, &max_depth } },
	};
	struct operands operands = parse_arguments(&syntax, argc, argv);
	if (operands.count > 0)
		usage_error("stack takes only options, not '%s'; use -p PID or --core FILE",
			    operands.words[0]);
	if (!target_is_named(&target))
		usage_error("name a process: -p PID, or --core FILE");

	CLEANUP(stacks_deinit) struct stacks stacks = { 0 };
	if (collect_stacks(&target, max_depth, &stacks) != EXIT_SUCCESS)
		return EXIT_FAILURE;
	printer.handle = target.handle;
	stacks.locations = frame_locate(&printer, stacks.frames, stacks.frame_count);
	if (stacks.locations == NULL)
		return complain_of_library();
	return output_finish(&out, print_stacks(&printer, &target, &stacks));
}
