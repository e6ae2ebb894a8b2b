/* SPDX-License-Identifier: BSD-2-Clause */
/* Resolves the requests in each object as it is loaded, and adds probe points at their sites. */
#include "commands/trace/tracer.h"

#include <errno.h>
#include <string.h>

struct search {
	struct tracer *tracer;
	struct request *request;
	bool by_prefix;
	bool installed;
};

static void note_site(struct pending_warning *sites, const struct proc_site *site, const char *why)
{
	if (sites->count++ == 0)
		sites->first = must_format("%s`%s: %s", site->object->name, site->demangled, why);
}

/*
 * To learn which implementation an indirect function uses, we watch its resolver return. But if the
 * loader has already stored the result in a variable, the resolver may never run again. We trust
 * that variable only in a newly loaded object, where no code can have changed it.
 */
static struct probe_point *point_of_indirect(const struct search *search,
					     const struct proc_site *site, bool *at_resolver)
{
	struct tracer *tracer = search->tracer;
	*at_resolver = tracer->attaching || site->presumed_addr == 0;
	if (tracer->attaching) {
		note_site(&search->request->unresolved, site,
			  "it is an indirect function whose implementation is not known yet");
		search->request->resolved_into_variable |= site->presumed_addr != 0;
	}
	return probe_points_at(&tracer->points,
			       *at_resolver ? site->resolver_addr : site->presumed_addr);
}

static int install_site(void *arg, const struct proc_site *site)
{
	struct search *search = arg;
	struct tracer *tracer = search->tracer;
	if (site->is_return && site->no_return != NULL) {
		note_site(&search->request->skipped, site, site->no_return);
		return 0;
	}

	struct module *module = probe_points_module(&tracer->points, site->object);
	if (module->path == NULL && site->path != NULL)
		module->path = must(strdup(site->path));

	bool at_resolver = false;
	struct probe_point *point = site->kind == PROC_SITE_UNRESOLVED
					    ? point_of_indirect(search, site, &at_resolver)
					    : probe_points_at_site(&tracer->points, site);
	if (point == NULL) {
		probe_points_note_loss(&tracer->points, module,
				       "a resolver lies outside its object");
		return 0;
	}
	struct probe *probe = probe_of_site(&tracer->probes, site);
	if (search->by_prefix)
		prefix_match_add(&search->request->by_prefix, probe);
	struct action *action = probe_point_action(point, probe, at_resolver);
	if (site->kind == PROC_SITE_USDT && action->usdt_args == NULL) {
		action->usdt_args = must(strdup(site->args));
		action->semaphore_addr = site->semaphore_addr;
	}
	search->request->matched = search->installed = true;
	tracer->wants_returns |= site->is_return;
	return 0;
}

/* Returns 0, or the errno of proc_resolve(). */
static int resolve_in(struct search *search, const struct proc_object *object)
{
	const struct proc_resolve_options options = {
		.size = sizeof(options),
		.only = object,
		.flags = search->by_prefix ? 0 : PROC_RESOLVE_NO_PREFIX,
	};
	const char *text = search->request->text;
	return proc_resolve(search->tracer->handle, text, &options, install_site, search) == 0
		       ? 0
		       : errno;
}

static void note_full_match(const struct search *search, const struct proc_object *object)
{
	struct request *request = search->request;
	request->full_match = object;
	if (request->by_prefix.object == NULL)
		return;
	prefix_match_withdraw(&request->by_prefix, request->text, object);
	probe_points_drop_withdrawn(&search->tracer->points);
	request->matched = search->installed;
}

/* Resolves a request in an object. A prefix of its name will do until some module matches fully. */
static int resolve_by_best_name(struct search *search, const struct proc_object *object)
{
	struct request *request = search->request;
	int error = resolve_in(search, object);
	if (error != ENXIO)
		note_full_match(search, object);
	if (error != ENXIO || request->full_match != NULL)
		return error;

	search->by_prefix = true;
	error = resolve_in(search, object);
	if (error != ENXIO)
		prefix_match_set(&request->by_prefix, object);
	return error;
}

/*
 * Notes that the request's MODULE does not match an object, and warns if a second object has the
 * matched name. At start-up that is only the libc of an LD_AUDIT library, so it gets no warning.
 */
static void note_excluded(const struct tracer *tracer, struct request *request,
			  const struct module *module)
{
	const struct proc_object *object = module->object;
	request->excluded_some = true;
	if (request->matched && request->full_match != NULL && !module->deferred &&
	    !tracer->starting_up && strcmp(request->full_match->name, object->name) == 0 &&
	    strpbrk(request->text, "/`") == NULL)
		complain("'%s' leaves out a second module of that name, %s in namespace %u; a glob "
			 "would take both",
			 request->text, object->path, object->lmid);
}

static int search_for(struct tracer *tracer, struct request *request, struct module *module)
{
	struct search search = { tracer, request, false, false };
	int error = resolve_by_best_name(&search, module->object);
	if (error == EINVAL) {
		complain_of_library();
		return EXIT_USAGE;
	}

	/* A bad offset ends the trace before it starts. In a later library, it is only a loss. */
	if (error == EILSEQ && !tracer->requests_checked)
		return complain_of_library();
	if (error == ENXIO)
		note_excluded(tracer, request, module);
	else if (error == 0 || error == ENOENT)
		module->names_incomplete |= module->object->problem != NULL;
	else if (error != ESRCH)
		probe_points_note_loss(&tracer->points, module, proc_errmsg());

	if (search.installed && module->searched)
		complain("'%s' takes %s only now, after its auditor has started", request->text,
			 module->object->path);
	return EXIT_SUCCESS;
}

static int list_object(void *arg, const struct proc_object *object)
{
	if ((object->flags & PROC_OBJECT_JIT) == 0)
		probe_points_module(arg, object)->listed = true;
	return 0;
}

struct object_walk {
	struct tracer *tracer;
	unsigned last_lmid;
};

/*
 * LD_AUDIT libraries and their dependencies are loaded before the program's. A plain name such as
 * `libc` more likely means the program's copy, so such requests skip an auditor's dependencies
 * until the program's libraries have been searched.
 */
static int search_if_new(void *arg, const struct proc_object *object)
{
	struct object_walk *walk = arg;
	struct tracer *tracer = walk->tracer;
	if ((object->flags & PROC_OBJECT_JIT) != 0)
		return EXIT_SUCCESS;
	bool defer = tracer->starting_up && object->lmid != 0 && object->lmid == walk->last_lmid;
	walk->last_lmid = object->lmid;

	/* A uprobe belongs to a file, and cannot tell the copies of two namespaces apart. */
	if (object->lmid != 0 && tracer->points.use_uprobes)
		probe_points_give_up_uprobes(&tracer->points);

	struct module *module = probe_points_module(&tracer->points, object);
	int status = EXIT_SUCCESS;
	for (size_t i = 0; status == EXIT_SUCCESS && i < tracer->request_count; i++) {
		struct request *request = &tracer->requests[i];
		bool due = !module->searched;
		if (request_names_one_object(request))
			due = !defer && (due || module->deferred);
		if (due && !is_syscall_probe(request->text))
			status = search_for(tracer, request, module);
	}
	module->deferred = defer && (module->deferred || !module->searched);
	module->searched = true;
	return status;
}

static void watch_jumps(struct tracer *tracer)
{
	for (struct module *module = tracer->points.modules; module; module = module->next) {
		if (!module->jumps_watched)
			returns_watch_jumps(&tracer->returns, module->object);
		module->jumps_watched = true;
	}
}

bool tracer_wants_sites(const struct tracer *tracer)
{
	for (size_t i = 0; i < tracer->request_count; i++)
		if (!is_syscall_probe(tracer->requests[i].text))
			return true;
	return false;
}

bool tracer_refresh_objects(struct tracer *tracer)
{
	errno = 0;
	proc_updatesyms(tracer->handle);
	if (errno == 0)
		return true;
	probe_points_note_failure(&tracer->points, NULL);
	return false;
}

int install_in_new_objects(struct tracer *tracer)
{
	if (proc_visit_objects(tracer->handle, list_object, &tracer->points) != 0)
		return complain_of_library();
	probe_points_drop_unlisted(&tracer->points);

	int status = proc_visit_objects(tracer->handle, search_if_new,
					&(struct object_walk){ tracer, 0 });
	if (status != EXIT_SUCCESS)
		return status < 0 ? complain_of_library() : status;
	if (tracer->wants_returns)
		watch_jumps(tracer);
	probe_points_arm(&tracer->points);
	if (tracer->requests_checked)
		print_pending_warnings(tracer);
	return EXIT_SUCCESS;
}

static int select_syscalls(struct tracer *tracer)
{
	unsigned stops = 0;
	for (size_t i = 0; i < tracer->request_count; i++) {
		struct request *request = &tracer->requests[i];
		if (request->syscall.glob == NULL)
			continue;
		request->matched |=
			syscall_pattern_matches_program(&request->syscall, &tracer->processor);
		stops |= request->syscall.is_exit ? PROC_STOP_SYSEXIT : PROC_STOP_SYSENTRY;
	}
	if (proc_set_stops(tracer->handle, stops) != 0 && errno != ESRCH)
		return complain_of_library();
	return EXIT_SUCCESS;
}

static bool watch_loader(struct tracer *tracer, rd_event_e event, enum role role)
{
	rd_notify_t notify;
	rd_agent_t *agent = proc_rdagent(tracer->handle);
	if (agent == NULL || rd_event_addr(agent, event, &notify) != RD_OK)
		return false;
	probe_points_add_role(&tracer->points, notify.u.bptaddr, role);
	return true;
}

static int is_library(void *arg, const struct proc_object *object)
{
	(void)arg;
	return (object->flags & (PROC_OBJECT_PROGRAM | PROC_OBJECT_JIT)) == 0 &&
	       strcmp(object->path, "[vdso]") != 0;
}

/* A static program may lack the loader's debugger hook, but then it has no libraries to miss. */
static void warn_of_missing_hook(struct tracer *tracer)
{
	AUTO_FREE char *why = must(strdup(proc_errmsg()));
	if (proc_visit_objects(tracer->handle, is_library, NULL) > 0)
		complain("libraries that are loaded from now on may be missed: %s", why);
}

int install_in_new_program(struct tracer *tracer)
{
	returns_clear(&tracer->returns);
	probe_points_clear(&tracer->points);
	if (proc_get_processor(tracer->handle, &tracer->processor, sizeof(tracer->processor)) != 0)
		return complain_of_library();
	int status = select_syscalls(tracer);

	/* System calls need no breakpoints. Without any, even a killed controller does no harm. */
	if (status != EXIT_SUCCESS || !tracer_wants_sites(tracer))
		return status;

	/* After an exec, stale objects would put breakpoints at wrong addresses. */
	if (tracer->starting_up && !tracer_refresh_objects(tracer))
		return EXIT_SUCCESS;
	if (!watch_loader(tracer, RD_DLACTIVITY, ROLE_LOADER))
		warn_of_missing_hook(tracer);
	watch_loader(tracer, RD_POSTINIT, ROLE_PROGRAM_ENTRY);
	return install_in_new_objects(tracer);
}
