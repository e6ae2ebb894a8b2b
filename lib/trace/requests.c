/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/requests.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "probe/resolve.h"
#include "trace/process.h"

static void clear_sites(struct noted_sites *sites)
{
	free(sites->first);
	*sites = (struct noted_sites){ 0 };
}

void requests_deinit(struct requests *requests)
{
	VECTOR_FOR(request, &requests->all) {
		free(request->text);
		clear_sites(&request->skipped);
		clear_sites(&request->unresolved);
		clear_sites(&request->untyped);
	}
	free(requests->all.items);
}

int requests_add(struct requests *requests, const char *text,
		 const struct proc_probe_options *options)
{
	AUTO_FREE char *copy = strdup(text);
	if (copy == NULL || VECTOR_RESERVE(&requests->all, 1) < 0)
		return fail_memory();
	struct probe_request *request = &requests->all.items[requests->all.count++];
	*request = (struct probe_request){ .text = TAKE(copy), .options = *options };
	for (size_t i = 0; i < options->type_count; i++)
		request->types[i] = options->types[i];
	requests->want_stacks |= request_has(request, PROC_PROBE_STACK);
	return 0;
}

int request_note_site(struct noted_sites *sites, const struct proc_site *site, const char *why)
{
	if (sites->count == 0 &&
	    asprintf(&sites->first, "%s`%s: %s", site->object->name, site->demangled, why) < 0) {
		sites->first = NULL;
		return fail_memory();
	}
	sites->count++;
	return 0;
}

static int stop_at_site(void *arg, const struct proc_site *site)
{
	(void)arg;
	(void)site;
	return 1;
}

/* Returns 1 if the probe has a site, 0 if not, or why it matches nothing. */
static int has_site(struct space *space, const char *probe, const char *from)
{
	int found = 0;
	int error = resolve(
		space,
		&(struct resolve_request){ .probe = probe, .from = from, .visit = stop_at_site },
		&found);
	return error < 0 ? error : found;
}

/* libc defines them all, but a static program defines only those that it calls. */
static bool module_calls_any(struct space *space, const struct module *module,
			     const char *const *functions)
{
	for (struct symbol symbol; module->object != NULL && *functions != NULL; functions++) {
		if (object_symbol_named(module->object, *functions, &symbol) == 0)
			return module_is_program(module);
		if (has_site(space, *functions, module->info.path) > 0)
			return true;
	}
	return false;
}

static bool calls_any(struct space *space, const char *const *functions)
{
	SCOPED_VIEW(view, space);
	VECTOR_FOR(module, &view.layout->modules)
		if (module_calls_any(space, *module, functions))
			return true;
	return false;
}

static bool may_exec(const struct trace_process *process)
{
	static const char *const functions[] = { "execve", "execv",  "execvp",	"execvpe",  "execl",
						 "execlp", "execle", "fexecve", "execveat", NULL };
	return (process->trace->options.flags & PROC_TRACE_CHILDREN) != 0 ||
	       calls_any(process->space, functions);
}

static bool may_load(const struct trace_process *process)
{
	return calls_any(process->space, (const char *const[]){ "dlopen", "dlmopen", NULL });
}

static bool may_call_dlsym(const struct trace_process *process)
{
	return calls_any(process->space, (const char *const[]){ "dlsym", "dlvsym", NULL });
}

static const char *module_part(const struct probe_request *request)
{
	return request->text + (text_starts_with(request->text, "usdt:") ? strlen("usdt:") : 0);
}

bool request_names_one_object(const struct probe_request *request)
{
	const char *module = module_part(request);
	return request->excluded_some && strcspn(module, "*?[") >= strcspn(module, ":");
}

/* `error` is that of resolve(). */
static bool may_match_later(const struct trace_process *process,
			    const struct probe_request *request, int error)
{
	if (error == -ENXIO)
		return true;
	if (!request->excluded_some || request->prefix_match != NULL)
		return may_load(process) || may_exec(process);
	if (text_starts_with(module_part(request), "a.out:"))
		return may_exec(process);
	return !request_names_one_object(request);
}

static int check_unmatched(const struct trace_process *process, const struct probe_request *request)
{
	if (request->skipped.count > 0)
		return fail(ENOENT, "cannot probe the return of %s", request->skipped.first);

	int error = has_site(process->space, request->text, NULL);
	if (error_is_shortage(error))
		return error;
	if (error >= 0)
		error_record(0, "'%s' has no site whose address is known", request->text);
	AUTO_FREE char *why = strdup(error_message());
	if (why == NULL)
		return fail_memory();
	if (!may_match_later(process, request, error))
		return fail(ENOENT, "%s", why);
	warn_of(&process->trace->warnings, PROC_WARNING_WAITING,
		"waiting for '%s' to be loaded: so far, %s", request->text, why);
	return 0;
}

static bool is_missed(const struct probe_request *request)
{
	return !request->matched && !request_has(request, PROC_PROBE_OPTIONAL);
}

int requests_check(struct trace_process *process)
{
	struct requests *requests = &process->trace->requests;
	if (requests->have_passed)
		return 0;
	VECTOR_FOR(request, &requests->all) {
		int error = is_missed(request) ? check_unmatched(process, request) : 0;
		if (error < 0)
			return error;
	}
	requests->have_passed = true;
	requests_warn(process);
	return 0;
}

/* Warns with "`before` `one` SITE", or "`before` COUNT `many` of REQUEST, such as SITE". */
static void warn_of_sites(struct warnings *warnings, const struct probe_request *request,
			  const struct noted_sites *sites, const char *before, const char *one,
			  const char *many)
{
	if (sites->count == 1)
		warn_of(warnings, PROC_WARNING_OTHER, "%s %s%s", before, one, sites->first);
	else if (sites->count > 1)
		warn_of(warnings, PROC_WARNING_OTHER, "%s %zu %s of '%s', such as %s%s", before,
			sites->count, many, request->text, one[0] != '\0' ? "that of " : "",
			sites->first);
}

static void warn_of_request(struct trace_process *process, struct probe_request *request)
{
	struct warnings *warnings = &process->trace->warnings;
	warn_of_sites(warnings, request, &request->skipped, "skipping", "the return of ",
		      "returns");
	warn_of_sites(warnings, request, &request->untyped, "showing six words for", "", "sites");

	/* Only a variable or dlsym() can hold a resolved address. Other calls run the resolver. */
	if (request->unresolved.count > 0 &&
	    (request->resolved_into_variable || may_call_dlsym(process)))
		warn_of_sites(warnings, request, &request->unresolved,
			      "calls through a pointer from before the attach may be missed for",
			      "", "sites");
	if (request->prefix_has_sites)
		warn_of(warnings, PROC_WARNING_OTHER,
			"'%s' takes %s by a mere prefix, until a module has the name in full",
			request->text, request->prefix_match);
	clear_sites(&request->skipped);
	clear_sites(&request->untyped);
	clear_sites(&request->unresolved);
}

void requests_warn(struct trace_process *process)
{
	VECTOR_FOR(request, &process->trace->requests.all)
		warn_of_request(process, request);
	for (struct probed_module *each = process->points.modules; each; each = each->next) {
		if (each->names_incomplete)
			warn_of(&process->trace->warnings, PROC_WARNING_OTHER,
				"sites in %s may be missed: %s", each->module->info.name,
				each->module->info.problem);
		each->names_incomplete = false;
	}
}

void requests_warn_of_unmatched(struct proc_trace *trace)
{
	VECTOR_FOR(request, &trace->requests.all)
		if (is_missed(request))
			warn_of(&trace->warnings, PROC_WARNING_UNMATCHED, "'%s' never matched",
				request->text);
}
