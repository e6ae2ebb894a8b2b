/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Lists the files that a command and all its children open.
 *
 *	cc -o opens opens.c -lproc
 *	./opens make
 */
#include <ctype.h>
#include <err.h>
#include <libproc_ext.h>
#include <stdio.h>

static int on_record(void *has_ended, const struct proc_record *record)
{
	if (record->kind == PROC_RECORD_END)
		*(bool *)has_ended = true;
	if (record->kind == PROC_RECORD_WARNING && record->warning == PROC_WARNING_LOSS)
		warnx("some files are missing");
	if (record->kind != PROC_RECORD_SYSEXIT || !record->has_result || record->result < 0)
		return 0;

	const struct proc_data *path = record->values[1]->data[0];
	for (size_t i = 0; i < path->size; i++)
		printf(isprint(path->bytes[i]) ? "%c" : "\\%03o", path->bytes[i]);
	putchar('\n');
	return 0;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: opens COMMAND...");

	const struct proc_trace_options options = {
		.size = sizeof(options),
		.flags = PROC_TRACE_CHILDREN | PROC_TRACE_NO_NAMES,
	};
	const struct proc_syscall_options call = {
		.size = sizeof(call),
		.copies[1] = { .kind = PROC_COPY_STRING, .max = PATH_MAX },
	};
	struct proc_trace *trace = proc_trace_create(&options);
	if (trace == NULL || proc_trace_add_syscalls(trace, "openat*", &call) < 0)
		errx(1, "%s", proc_errmsg());

	struct proc_handle *handle = proc_open_command(argv[1], argv + 1, NULL, NULL, NULL, NULL);
	if (handle == NULL || proc_trace_add_process(trace, handle) < 0 ||
	    proc_trace_start(trace) < 0)
		errx(1, "%s", proc_errmsg());

	for (bool has_ended = false; !has_ended;)
		if (proc_trace_read(trace, -1, on_record, &has_ended) < 0)
			errx(1, "%s", proc_errmsg());
	proc_trace_destroy(trace);
	return 0;
}
