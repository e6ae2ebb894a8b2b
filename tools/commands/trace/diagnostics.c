/* SPDX-License-Identifier: BSD-2-Clause */
/* Judging the requests that match nothing: a mistake, or something that is yet to be loaded? */
#include "commands/trace/tracer.h"

#include <errno.h>
#include <string.h>

struct inquiry {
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
	const struct inquiry *inquiry = arg;
	const struct proc_resolve_options options = { .size = sizeof(options),
						      .from = object->path };
	for (const char *const *name = inquiry->functions; *name != NULL; name++) {
		/* The C library has them all; a static program has those that it uses. */
		GElf_Sym sym;
		if (proc_name2sym(inquiry->handle, object->path, *name, &sym, NULL) == 0)
			return (object->flags & PROC_OBJECT_PROGRAM) != 0;
		if (proc_resolve(inquiry->handle, *name, &options, stop_at_site, NULL) == 1)
			return 1;
	}
	return 0;
}

static bool may_exec(struct proc_handle *handle)
{
	static const char *const functions[] = { "execve", "execv",  "execvp",	"execvpe",  "execl",
						 "execlp", "execle", "fexecve", "execveat", NULL };
	return proc_visit_objects(handle, calls_any, &(struct inquiry){ handle, functions }) != 0;
}

static bool may_load(struct proc_handle *handle)
{
	static const char *const functions[] = { "dlopen", "dlmopen", NULL };
	return proc_visit_objects(handle, calls_any, &(struct inquiry){ handle, functions }) != 0;
}

static bool may_call_dlsym(struct proc_handle *handle)
{
	static const char *const functions[] = { "dlsym", "dlvsym", NULL };
	return proc_visit_objects(handle, calls_any, &(struct inquiry){ handle, functions }) != 0;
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

static int wait_for(const struct tracer *tracer, const struct request *request, const char *what,
		    const char *why)
{
	/* This may well come right, and is not worth a line that is no JSON among the records. */
	if (!tracer->report.out.json || tracer->report.out.stream != stderr)
		complain("waiting for '%s' to be %s: so far, %s", request->text, what, why);
	return EXIT_SUCCESS;
}

static int review_unmatched(const struct tracer *tracer, const struct request *request)
{
	if (request->skipped.count > 0)
		return complain("cannot probe the return of %s", request->skipped.first);
	if (is_syscall_probe(request->text) &&
	    !syscall_pattern_fits_any_abi(&request->syscall, &tracer->processor))
		return complain("no system call matches '%s'", request->text);
	if (is_syscall_probe(request->text))
		return wait_for(tracer, request, "called",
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
	return wait_for(tracer, request, "loaded", why);
}

int review_requests(struct tracer *tracer)
{
	if (tracer->approved)
		return EXIT_SUCCESS;
	for (size_t i = 0; i < tracer->request_count; i++)
		if (!tracer->requests[i].matched &&
		    review_unmatched(tracer, &tracer->requests[i]) != EXIT_SUCCESS)
			return EXIT_FAILURE;
	tracer->approved = true;
	review_doubts(tracer);
	return EXIT_SUCCESS;
}

static void forget(struct untold_sites *sites)
{
	free(sites->first);
	*sites = (struct untold_sites){ 0 };
}

static void tell_skipped(struct request *request)
{
	struct untold_sites *sites = &request->skipped;
	if (sites->count == 1)
		complain("skipping the return of %s", sites->first);
	else if (sites->count > 1)
		complain("skipping %zu returns of '%s', such as that of %s", sites->count,
			 request->text, sites->first);
	forget(sites);
}

/* Without a variable or dlsym(), every call goes through a slot that has yet to be bound. */
static void tell_unchosen(struct proc_handle *handle, struct request *request)
{
	struct untold_sites *sites = &request->unchosen;
	bool may_miss = sites->count > 0 && (request->chosen_unseen || may_call_dlsym(handle));
	if (may_miss && sites->count == 1)
		complain("calls through a pointer from before the attach may be missed for %s",
			 sites->first);
	else if (may_miss)
		complain("calls through a pointer from before the attach may be missed for %zu "
			 "sites of '%s', such as %s",
			 sites->count, request->text, sites->first);
	forget(sites);
}

void review_doubts(struct tracer *tracer)
{
	for (size_t i = 0; i < tracer->request_count; i++) {
		struct request *request = &tracer->requests[i];
		tell_skipped(request);
		tell_unchosen(tracer->handle, request);
		prefix_match_tell(&request->by_prefix, request->text);
	}
	for (struct module *module = tracer->points.modules; module; module = module->next) {
		if (module->doubtful)
			complain("sites in %s may be missed: %s", module->object->name,
				 module->object->problem);
		module->doubtful = false;
	}
}

int review_outcome(const struct tracer *tracer)
{
	int status = EXIT_SUCCESS;
	for (size_t i = 0; i < tracer->request_count; i++)
		if (!tracer->requests[i].matched)
			status = complain("'%s' never matched", tracer->requests[i].text);
	return status;
}
