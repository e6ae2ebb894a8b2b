/* SPDX-License-Identifier: BSD-2-Clause */
/* The process, core, ELF file or kernel that a command looks at: its options, and opening it. */
#ifndef TOOLS_COMMON_TARGET_H
#define TOOLS_COMMON_TARGET_H

#include "common/tool.h"

struct string_list {
	const char **items; /* NULL, or ends with NULL */
	size_t count;
};

/* Start with all zeroes. It must outlive any handle that is opened with target_options(). */
struct target {
	pid_t pid;	  /* or 0 */
	const char *file; /* or NULL */
	const char *core; /* or NULL */
	bool is_kernel;
	const char *vmlinux; /* or NULL */
	bool lists_problems; /* the command itself says which files of a core are missing */
	struct string_list debug_dirs;
	unsigned debuginfod_seconds;
	const char *sysroot;
	const char *library_path;
	struct string_list extra_libraries;
	struct proc_handle *handle; /* from target_open() */
};

/* Groups of options. The input of each is a struct target. */
extern const struct argp debug_argp;   /* --debug-dir and --debuginfod */
extern const struct argp process_argp; /* those and -p */
extern const struct argp core_argp;    /* those, --core and --sysroot */
extern const struct argp target_argp;  /* all those, and -f with its options */
extern const struct argp kernel_argp;  /* all those, --kernel and --vmlinux */

/* Whether the options have named a process, a core, a file or the kernel. */
bool target_is_named(const struct target *target);

void target_deinit(struct target *target);
#define AUTO_TARGET CLEANUP(target_deinit)

/* The library's options, for a command that opens handles of its own. `flags` are PATTACH_*. */
struct proc_options target_options(struct target *target, int flags);

/* Opens `target->handle` read-only. Returns an exit status; errors and warnings are printed. */
int target_open(struct target *target);

/* The same for a command that will stop the process. An error then explains ptrace permission. */
int target_open_before_control(struct target *target);

#endif
