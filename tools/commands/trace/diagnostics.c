/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Errors and warnings about requests. One that matches nothing may be a mistake, or may wait for a
 * library that is not loaded yet.
 */
#include "commands/trace/tracer.h"

#include <errno.h>
#include <string.h>

struct call_search {
	struct proc_handle *handle;
	const char *const *functions; /* ends with NULL */
};

static int stop_at_site(void *arg, const struct proc_site *site)
{
	(void)arg;
	(void)site;
	return 1;
}

static int calls_any(void *arg, const struct proc_object *object)
{
	const struct call_search *search = arg;
	const struct proc_resolve_options options = { .size = sizeof(options),
						      .from = object->path };
	for (const char *const *name = search->functions; *name != NULL; name++) {
		/* libc defines them all, but a static program defines only those it calls. */
		GElf_Sym sym;
		if (proc_name2sym(search->handle, object->path, *name, &sym, NULL) == 0)
			return (object->flags & PROC_OBJECT_PROGRAM) != 0;
		if (proc_resolve(search->handle, *name, &options, stop_at_site, NULL) == 1)
			return 1;
	}
	return 0;
}

static bool may_exec(struct proc_handle *handle)
{
	static const char *const functions[] = { "execve", "execv",  "execvp",	"execvpe",  "execl",
						 "execlp", "execle", "fexecve", "execveat", NULL };
	return proc_visit_objects(handle, calls_any, &(struct call_search){ handle, functions }) !=
	       0;
}

static bool may_load(struct proc_handle *handle)
{
	static const char *const functions[] = { "dlopen", "dlmopen", NULL };
	return proc_visit_objects(handle, calls_any, &(struct call_search){ handle, functions }) !=
	       0;
}

static bool may_call_dlsym(struct proc_handle *handle)
{
	static const char *const functions[] = { "dlsym", "dlvsym", NULL };
	return proc_visit_objects(handle, calls_any, &(struct call_search){ handle, functions }) !=
	       0;
}

static const char *module_part(const struct request *request)
{
	bool is_usdt = strncmp(request->text, "usdt:", strlen("usdt:")) == 0;
	return request->text + (is_usdt ? strlen("usdt:") : 0);
}

bool request_names_one_object(const struct request *request)
{
	const char *module = module_part(request);
	return request->excluded_some && strcspn(module, "*?[") >= strcspn(module, ":");
}

/* `error` is that of proc_resolve(). */
static bool may_match_later(struct proc_handle *handle, const struct request *request, int error)
{
	if (error == ENXIO)
		return true;
	if (!request->excluded_some || request->by_prefix.object != NULL)
		return may_load(handle) || may_exec(handle);
	if (strncmp(module_part(request), "a.out:", strlen("a.out:")) == 0)
		return may_exec(handle);
	return !request_names_one_object(request);
}

static int warn_of_waiting(const struct tracer *tracer, const struct request *request,
			   const char *what, const char *why)
{
	/* Do not mix a mere warning into JSON records on the same stream. */
	if (!tracer->report.out.json || tracer->report.out.stream != stderr)
		complain("waiting for '%s' to be %s: so far, %s", request->text, what, why);
	return EXIT_SUCCESS;
}

static int check_unmatched(const struct tracer *tracer, const struct request *request)
{
	if (request->skipped.count > 0)
		return complain("cannot probe the return of %s", request->skipped.first);
	if (is_syscall_probe(request->text) &&
	    !syscall_pattern_matches_any_abi(&request->syscall, &tracer->processor))
		return complain("no system call matches '%s'", request->text);
	if (is_syscall_probe(request->text))
		return warn_of_waiting(tracer, request, "called",
				       "the program's own ABI has no such call");

	AUTO_FREE char *why = NULL;
	int error = 0;
	if (proc_resolve(tracer->handle, request->text, NULL, stop_at_site, NULL) < 0) {
		error = errno;
		why = must(strdup(proc_errmsg()));
	} else {
		why = must_format("'%s' has no site whose address is known", request->text);
	}

	if (!may_match_later(tracer->handle, request, error))
		return complain("%s", why);
	return warn_of_waiting(tracer, request, "loaded", why);
}

int check_requests(struct tracer *tracer)
{
	if (tracer->requests_checked)
		return EXIT_SUCCESS;
	for (size_t i = 0; i < tracer->request_count; i++)
		if (!tracer->requests[i].matched &&
		    check_unmatched(tracer, &tracer->requests[i]) != EXIT_SUCCESS)
			return EXIT_FAILURE;
	tracer->requests_checked = true;
	print_pending_warnings(tracer);
	return EXIT_SUCCESS;
}

static void clear_warning(struct pending_warning *sites)
{
	free(sites->first);
	*sites = (struct pending_warning){ 0 };
}

static void warn_of_skipped(struct request *request)
{
	struct pending_warning *sites = &request->skipped;
	if (sites->count == 1)
		complain("skipping the return of %s", sites->first);
	else if (sites->count > 1)
		complain("skipping %zu returns of '%s', such as that of %s", sites->count,
			 request->text, sites->first);
	clear_warning(sites);
}

/* Only a variable or dlsym() can hold a resolved address. Other calls still run the resolver. */
static void warn_of_unresolved(struct proc_handle *handle, struct request *request)
{
	struct pending_warning *sites = &request->unresolved;
	bool may_miss =
		sites->count > 0 && (request->resolved_into_variable || may_call_dlsym(handle));
	if (may_miss && sites->count == 1)
		complain("calls through a pointer from before the attach may be missed for %s",
			 sites->first);
	else if (may_miss)
		complain("calls through a pointer from before the attach may be missed for %zu "
			 "sites of '%s', such as %s",
			 sites->count, request->text, sites->first);
	clear_warning(sites);
}

void print_pending_warnings(struct tracer *tracer)
{
	for (size_t i = 0; i < tracer->request_count; i++) {
		struct request *request = &tracer->requests[i];
		warn_of_skipped(request);
		warn_of_unresolved(tracer->handle, request);
		prefix_match_warn(&request->by_prefix, request->text);
	}
	for (struct module *module = tracer->points.modules; module; module = module->next) {
		if (module->names_incomplete)
			complain("sites in %s may be missed: %s", module->object->name,
				 module->object->problem);
		module->names_incomplete = false;
	}
}

int check_all_matched(const struct tracer *tracer)
{
	int status = EXIT_SUCCESS;
	for (size_t i = 0; i < tracer->request_count; i++)
		if (!tracer->requests[i].matched)
			status = complain("'%s' never matched", tracer->requests[i].text);
	return status;
}
