/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/trace/requests.h"

#include <errno.h>
#include <string.h>

#define ENTRY_SUFFIX ":entry"
#define MAX_STRING   1024

/* Whether the last field is `suffix`, as it is not in the C++ name parser::entry. */
static bool has_last_field(const char *text, const char *suffix)
{
	const char *last = strrchr(text, ':');
	return last != NULL && last > text && last[-1] != ':' && last[-1] != '\\' &&
	       strcmp(last, suffix) == 0;
}

static bool names_a_place(const char *text)
{
	const char *line = strrchr(text, ':');
	const char *offset = strrchr(text, '+');
	return (line != NULL && line[1] != '\0' &&
		line[1 + strspn(line + 1, "0123456789")] == '\0') ||
	       (offset != NULL && offset[1] >= '0' && offset[1] <= '9' && !strpbrk(offset, ":`"));
}

static char *return_of(const char *text)
{
	if (strncmp(text, "usdt:", strlen("usdt:")) == 0 ||
	    (!is_syscall_probe(text) && names_a_place(text)))
		usage_error("--latency needs functions or system calls, and '%s' is neither", text);

	size_t length = strlen(text);
	if (has_last_field(text, ENTRY_SUFFIX) || has_last_field(text, RETURN_SUFFIX))
		length = (size_t)(strrchr(text, ':') - text);
	return must_format("%.*s" RETURN_SUFFIX, (int)length, text);
}

void requests_init(struct requests *requests, const struct settings *settings, char *const *texts,
		   size_t count)
{
	*requests = (struct requests){ .items = must(calloc(count, sizeof(struct request))),
				       .count = count };
	for (size_t i = 0; i < count; i++) {
		struct request *request = &requests->items[i];
		request->text = settings->latency ? return_of(texts[i]) : must(strdup(texts[i]));
		if (!is_syscall_probe(texts[i]))
			continue;
		if (!syscall_pattern_init(&request->syscall, request->text))
			usage_error("'%s' is not syscall:NAME[:entry|:return]", texts[i]);
		request->is_waiting = true;

		const struct value_choice *values = &settings->values;
		for (size_t arg = 0; values->has_types && arg < values->count; arg++)
			if (values->types[arg] == PROC_VALUE_FLOAT && !request->syscall.is_exit)
				usage_error("a system call has no argument of type f");
	}
}

void requests_deinit(struct requests *requests)
{
	for (size_t i = 0; i < requests->count; i++) {
		free(requests->items[i].text);
		syscall_pattern_deinit(&requests->items[i].syscall);
	}
	free(requests->items);
}

static int submit_probe(const char *text, const struct settings *settings, struct proc_trace *trace)
{
	const struct value_choice *values = &settings->values;
	bool needs_no_values = settings_count_by_type(settings) || settings->latency;
	const struct proc_probe_options options = {
		.size = sizeof(options),
		.flags = (settings->stacks ? PROC_PROBE_STACK : 0) |
			 (needs_no_values ? PROC_PROBE_NO_VALUES : 0) |
			 (values->is_auto ? PROC_PROBE_AUTO : 0),
		.types = values->has_types ? values->types : NULL,
		.type_count = values->has_types ? values->count : 0,
		.max_string = MAX_STRING,
	};
	return proc_trace_add_probe(trace, text, &options);
}

static int submit_syscalls(const struct syscall_pattern *pattern, const struct settings *settings,
			   struct proc_trace *trace)
{
	const struct value_choice *values = &settings->values;
	struct proc_syscall_options options = {
		.size = sizeof(options),
		.flags = (pattern->is_exit ? PROC_SYSCALL_EXIT : PROC_SYSCALL_ENTRY) |
			 (settings->stacks ? PROC_SYSCALL_STACK : 0),
	};
	for (size_t i = 0; values->has_types && i < values->count && i < PROC_MAX_ARGS; i++)
		if (values->types[i] == PROC_VALUE_STRING)
			options.copies[i] =
				(struct proc_copy){ .kind = PROC_COPY_STRING, .max = MAX_STRING };
	return proc_trace_add_syscalls(trace, pattern->glob, &options);
}

int requests_submit(const struct requests *requests, const struct settings *settings,
		    struct session *session)
{
	struct proc_trace *trace = session->trace;
	for (size_t i = 0; i < requests->count; i++) {
		const struct request *request = &requests->items[i];
		int result = request->syscall.glob != NULL
				     ? submit_syscalls(&request->syscall, settings, trace)
				     : submit_probe(request->text, settings, trace);
		if (result < 0)
			return complain_of_trace(errno);
		if (settings->values.is_auto && request->syscall.glob != NULL &&
		    !request->syscall.is_exit)
			session_advise(session,
				       "'%s' has no debug data for -a auto; proctool truss decodes "
				       "system calls",
				       request->text);
	}
	return EXIT_SUCCESS;
}

static int ignore_site(void *arg, const struct proc_site *site)
{
	(void)arg;
	(void)site;
	return 0;
}

void requests_warm_up(const struct requests *requests, struct proc_handle *handle)
{
	for (size_t i = 0; i < requests->count; i++)
		if (requests->items[i].syscall.glob == NULL)
			proc_resolve(handle, requests->items[i].text, NULL, ignore_site, NULL);
}

void requests_note_program(struct requests *requests, struct proc_handle *handle)
{
	for (size_t i = 0; i < requests->count; i++) {
		struct request *request = &requests->items[i];
		struct proc_processor processor;
		if (request->is_waiting &&
		    proc_get_processor(handle, &processor, sizeof(processor)) == 0)
			request->is_waiting =
				!syscall_pattern_matches_program(&request->syscall, &processor);
	}
}

void requests_note_call(struct requests *requests, const struct proc_syscall_id *id)
{
	for (size_t i = 0; i < requests->count; i++) {
		struct request *request = &requests->items[i];
		if (request->is_waiting)
			request->is_waiting = !syscall_pattern_matches_call(&request->syscall, id);
	}
}

int requests_check(struct requests *requests, struct session *session, struct proc_handle *handle)
{
	requests_note_program(requests, handle);
	if (requests->are_checked)
		return EXIT_SUCCESS;
	requests->are_checked = true;

	struct proc_processor processor;
	if (proc_get_processor(handle, &processor, sizeof(processor)) != 0)
		return complain_of_library();
	for (size_t i = 0; i < requests->count; i++) {
		const struct request *request = &requests->items[i];
		if (!request->is_waiting)
			continue;
		if (!syscall_pattern_matches_any_abi(&request->syscall, &processor))
			return complain("no system call matches '%s'", request->text);
		session_warn(session, PROC_WARNING_WAITING,
			     "waiting for '%s' to be called: so far, "
			     "the program's own ABI has no such call",
			     request->text);
	}
	return EXIT_SUCCESS;
}

void requests_warn_of_unmatched(const struct requests *requests, struct session *session)
{
	for (size_t i = 0; i < requests->count; i++)
		if (requests->items[i].is_waiting)
			session_warn(session, PROC_WARNING_UNMATCHED, "'%s' never matched",
				     requests->items[i].text);
}
