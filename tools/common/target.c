/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/target.h"

#include "common/core.h"
#include "common/family.h"
#include "common/options.h"
#include "common/progress.h"

#include <errno.h>
#include <unistd.h>

#define DEFAULT_DEBUGINFOD_SECONDS 60
#define MAX_DEBUGINFOD_SECONDS	   (24 * 60 * 60)

static void append(struct string_list *list, const char *item)
{
	list->items = must(reallocarray(list->items, list->count + 2, sizeof(*list->items)));
	list->items[list->count++] = item;
	list->items[list->count] = NULL;
}

bool target_is_named(const struct target *target)
{
	return target->pid != 0 || target->file != NULL || target->core != NULL ||
	       target->is_kernel;
}

static void require_no_target(const struct target *target)
{
	if (target_is_named(target))
		usage_error("name only one target");
}

static unsigned parse_debuginfod(const char *seconds)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	if (servers == NULL || *servers == '\0')
		usage_error("--debuginfod needs a server in DEBUGINFOD_URLS");
	if (seconds == NULL)
		return DEFAULT_DEBUGINFOD_SECONDS;
	return parse_positive(seconds, MAX_DEBUGINFOD_SECONDS, "a number of seconds, up to a day");
}

static const struct argp_option debug_options[] = {
	{ "debug-dir", OPTION_DEBUG_DIR, "DIR", 0, "Look for debug files here too; may be repeated",
	  0 },
	{ "debuginfod", OPTION_DEBUGINFOD, "SECONDS", OPTION_ARG_OPTIONAL,
	  "Download debug files from $DEBUGINFOD_URLS, for at most SECONDS (60)", 0 },
	{ 0 },
};

static error_t parse_debug_option(int key, char *arg, struct argp_state *state)
{
	struct target *target = state->input;

	switch (key) {
	case OPTION_DEBUG_DIR:
		append(&target->debug_dirs, arg);
		return 0;
	case OPTION_DEBUGINFOD:
		target->debuginfod_seconds = parse_debuginfod(arg);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp debug_argp = { .options = debug_options, .parser = parse_debug_option };

static const struct argp_option process_options[] = {
	{ "pid", 'p', "PID", 0, "Look at this process", 0 },
	{ 0 },
};

static error_t parse_process_option(int key, char *arg, struct argp_state *state)
{
	struct target *target = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = target;
		return 0;
	case 'p':
		require_no_target(target);
		target->pid = parse_process_id(arg);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_child process_children[] = { { .argp = &debug_argp }, { 0 } };

const struct argp process_argp = { .options = process_options,
				   .parser = parse_process_option,
				   .children = process_children };

static const struct argp_option core_options[] = {
	{ "core", OPTION_CORE, "FILE", 0, "Look at the process that left this core file", 0 },
	{ "sysroot", OPTION_SYSROOT, "DIR", 0,
	  "Find the files of a core, or the libraries of a file, under this root", 0 },
	{ 0 },
};

static error_t parse_core_option(int key, char *arg, struct argp_state *state)
{
	struct target *target = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = target;
		return 0;
	case OPTION_CORE:
		require_no_target(target);
		target->core = arg;
		return 0;
	case OPTION_SYSROOT:
		target->sysroot = arg;
		return 0;
	case ARGP_KEY_END:
		if (target->sysroot != NULL && target->file == NULL && target->core == NULL &&
		    !target->is_kernel)
			usage_error("to use --sysroot, you need -f FILE or --core FILE");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_child core_children[] = { { .argp = &process_argp }, { 0 } };

const struct argp core_argp = { .options = core_options,
				.parser = parse_core_option,
				.children = core_children };

static const struct argp_option file_options[] = {
	{ "file", 'f', "FILE", 0, "Look at this ELF file and its libraries; nothing is run", 0 },
	{ "library-path", OPTION_LIBRARY_PATH, "DIRS", 0,
	  "With -f, use these folders in place of $LD_LIBRARY_PATH", 0 },
	{ "dlopen", OPTION_DLOPEN, "LIBRARY", 0,
	  "With -f, add a library that the program may load; may be repeated", 0 },
	{ 0 },
};

static error_t parse_file_option(int key, char *arg, struct argp_state *state)
{
	struct target *target = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = target;
		return 0;
	case 'f':
		require_no_target(target);
		target->file = arg;
		return 0;
	case OPTION_LIBRARY_PATH:
		target->library_path = arg;
		return 0;
	case OPTION_DLOPEN:
		append(&target->extra_libraries, arg);
		return 0;
	case ARGP_KEY_END:
		if (target->file == NULL &&
		    (target->library_path != NULL || target->extra_libraries.count > 0))
			usage_error("--library-path and --dlopen need -f FILE");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_child target_children[] = { { .argp = &core_argp }, { 0 } };

const struct argp target_argp = { .options = file_options,
				  .parser = parse_file_option,
				  .children = target_children };

static const struct argp_option kernel_options[] = {
	{ "kernel", OPTION_KERNEL, NULL, 0,
	  "Look at the running kernel, with its modules and BPF programs", 0 },
	{ "vmlinux", OPTION_VMLINUX, "FILE", 0,
	  "With --kernel, take source lines from this file, which must be the same build", 0 },
	{ 0 },
};

static error_t parse_kernel_option(int key, char *arg, struct argp_state *state)
{
	struct target *target = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = target;
		return 0;
	case OPTION_KERNEL:
		require_no_target(target);
		target->is_kernel = true;
		return 0;
	case OPTION_VMLINUX:
		target->vmlinux = arg;
		return 0;
	case ARGP_KEY_END:
		if (target->vmlinux != NULL && !target->is_kernel)
			usage_error(
				"--vmlinux needs --kernel; for link-time addresses, use -f FILE");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_child kernel_children[] = { { .argp = &target_argp }, { 0 } };

const struct argp kernel_argp = { .options = kernel_options,
				  .parser = parse_kernel_option,
				  .children = kernel_children };

void target_deinit(struct target *target)
{
	if (target->handle != NULL)
		proc_free(target->handle);
	free(target->debug_dirs.items);
	free(target->extra_libraries.items);
}

struct proc_options target_options(struct target *target, int flags)
{
	return (struct proc_options){
		.size = sizeof(struct proc_options),
		.flags = flags,
		.debuginfod_seconds = target->debuginfod_seconds,
		.debug_dirs = target->debug_dirs.items,
		.progress = isatty(STDERR_FILENO) ? progress_show : NULL,
		.sysroot = target->sysroot,
		.library_path = target->library_path,
		.extra_libraries = target->extra_libraries.items,
	};
}

static bool open_read_only(struct target *target)
{
	if (!target_is_named(target))
		usage_error("name a target: --core FILE, -p PID or -f FILE");

	/* A lazy handle indexes only the objects that the command asks about, usually few. */
	struct proc_options options = target_options(target, PATTACH_RDONLY | PATTACH_LAZY);
	if (target->file != NULL)
		target->handle = proc_open_file(target->file, &options);
	else if (target->is_kernel)
		target->handle = proc_open_kernel(target->vmlinux, &options);
	else if (target->core != NULL)
		target->handle = proc_open_core(target->core, &options);
	else
		target->handle = proc_open_pid(target->pid, &options);
	return target->handle != NULL;
}

int target_open(struct target *target)
{
	if (!open_read_only(target))
		return complain_of_library();
	if (target->core != NULL)
		core_warn_if_truncated(target->handle, target->core);
	if (target->core != NULL && !target->lists_problems)
		core_warn_of_files(target->handle);
	return EXIT_SUCCESS;
}

int target_open_before_control(struct target *target)
{
	if (open_read_only(target))
		return EXIT_SUCCESS;

	/*
	 * Stopping a process needs more permission than reading it. Try that too, so that the error
	 * names all that is needed.
	 */
	if (errno == EPERM) {
		const struct proc_options options = target_options(target, PATTACH_LAZY);
		proc_free(proc_open_pid(target->pid, &options));
	}
	return complain_of_library();
}
