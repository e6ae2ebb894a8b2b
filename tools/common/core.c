/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/core.h"

#include <inttypes.h>
#include <signal.h>

/* How many files a warning names, before it only counts them. */
#define MAX_NAMED 5

struct proc_core_info core_info(struct proc_handle *handle)
{
	struct proc_core_info info = { .size = sizeof(info) };
	if (proc_get_core_info(handle, &info) != 0)
		exit(complain_of_library());
	return info;
}

void core_warn_if_truncated(struct proc_handle *handle, const char *path)
{
	const struct proc_core_info info = core_info(handle);
	if (info.file_size < info.full_size)
		complain("warning: %s is truncated: it has %" PRIu64 " of %" PRIu64 " bytes", path,
			 info.file_size, info.full_size);
}

struct unverified {
	char *names; /* with commas between, or NULL */
	size_t count;
};

static int warn_of_file(void *arg, const struct proc_object *object)
{
	struct unverified *unverified = arg;
	if (!(object->flags & PROC_OBJECT_UNVERIFIED)) {
		if (object->problem != NULL)
			complain("warning: %s: %s%s", object->path, object->problem,
				 object->flags & PROC_OBJECT_NO_FILE
					 ? "; try --sysroot or --debug-dir"
					 : "");
	} else if (++unverified->count <= MAX_NAMED) {
		AUTO_FREE char *before = unverified->names;
		unverified->names = before != NULL ? must_format("%s, %s", before, object->name)
						   : must_format("%s", object->name);
	}
	return 0;
}

void core_warn_of_files(struct proc_handle *handle)
{
	if (proc_find_object(handle, "a.out") == NULL)
		complain("warning: the core does not show which program the process ran");

	struct unverified unverified = { 0 };
	proc_visit_objects(handle, warn_of_file, &unverified);
	if (unverified.count > 0)
		complain("warning: no build ID proves that these are the files that were loaded: "
			 "%s%s",
			 unverified.names,
			 unverified.count > MAX_NAMED ? ", and more; see 'proctool objects'" : "");
	free(unverified.names);
}

/* Only these make the kernel write a core. */
static const char *const signal_names[NSIG] = {
	[SIGQUIT] = "SIGQUIT", [SIGILL] = "SIGILL", [SIGTRAP] = "SIGTRAP", [SIGABRT] = "SIGABRT",
	[SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE", [SIGSEGV] = "SIGSEGV", [SIGXCPU] = "SIGXCPU",
	[SIGXFSZ] = "SIGXFSZ", [SIGSYS] = "SIGSYS",
};

static const struct cause {
	int signal;
	int code;
	const char *text;
} causes[] = {
	{ SIGSEGV, SEGV_MAPERR, "nothing is mapped" },
	{ SIGSEGV, SEGV_ACCERR, "access is not permitted" },
	{ SIGBUS, BUS_ADRALN, "misaligned access" },
	{ SIGBUS, BUS_ADRERR, "no page of the file" },
	{ SIGFPE, FPE_INTDIV, "integer division by zero or overflow" },
	{ SIGILL, ILL_ILLOPC, "illegal instruction" },
	{ SIGILL, ILL_ILLOPN, "illegal instruction" },
};

static const char *signal_name(int signal)
{
	return signal > 0 && signal < NSIG && signal_names[signal] != NULL ? signal_names[signal]
									   : "a signal";
}

static const char *cause_of(const struct proc_core_info *info)
{
	for (size_t i = 0; i < ARRAY_LEN(causes); i++)
		if (causes[i].signal == info->signal && causes[i].code == info->signal_code)
			return causes[i].text;
	return "fault";
}

static void print_signal_text(struct output *out, const struct proc_core_info *info)
{
	text_printf(out, ": %s by %s", info->flags & PROC_CORE_BY_DEBUGGER ? "stopped" : "killed",
		    signal_name(info->signal));
	if (info->fault_addr != PROC_UNKNOWN)
		text_printf(out, ", %s at 0x%" PRIx64, cause_of(info), info->fault_addr);
	else if (info->sender != 0)
		text_printf(out, ", sent by process %d", info->sender);
}

static void print_signal_json(struct output *out, const struct proc_core_info *info)
{
	json_string(out, "signal", signal_name(info->signal));
	json_number(out, "signal_number", info->signal);
	json_number(out, "signal_code", info->signal_code);
	json_addr(out, "fault_address", info->fault_addr);
	if (info->sender != 0)
		json_number(out, "sender", info->sender);
	else
		json_null(out, "sender");
}

void core_print_signal(struct output *out, const struct proc_core_info *info)
{
	bool has_signal = info != NULL && info->signal != 0;
	if (has_signal)
		(out->json ? print_signal_json : print_signal_text)(out, info);
	else if (out->json)
		json_null(out, "signal");
}
