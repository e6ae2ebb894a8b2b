/* SPDX-License-Identifier: BSD-2-Clause */
/* Turning requests into points, in each object as it is loaded. */
#include "trace/tracer.h"

#include <errno.h>
#include <string.h>

struct search {
	struct tracer *tracer;
	struct request *request;
};

static void skip_site(struct request *request, const struct proc_site *site)
{
	if (request->skipped++ == 0)
		request->first_skipped = must_format("%s`%s: %s", site->object->name,
						     site->demangled, site->no_return);
}

static int place_site(void *arg, const struct proc_site *site)
{
	const struct search *search = arg;
	struct tracer *tracer = search->tracer;
	if (site->is_return && site->no_return != NULL) {
		skip_site(search->request, site);
		return 0;
	}

	struct module *module = points_module(&tracer->points, site->object);
	if (module->path == NULL && site->path != NULL)
		module->path = must(strdup(site->path));

	/*
	 * The choice of an indirect function is learnt as the loader learns it: from the resolver.
	 */
	bool unresolved = site->kind == PROC_SITE_UNRESOLVED;
	struct point *point = unresolved ? points_at(&tracer->points, site->resolver_addr)
					 : points_at_site(&tracer->points, site);
	if (point == NULL)
		return 0;
	struct action *action =
		point_action(point, probe_of_site(&tracer->probes, site), unresolved);
	if (site->kind == PROC_SITE_USDT && action->usdt_args == NULL) {
		action->usdt_args = must(strdup(site->args));
		action->semaphore_addr = site->semaphore_addr;
	}
	search->request->matched = true;
	tracer->wants_returns |= site->is_return;
	return 0;
}

static int search_object(struct tracer *tracer, const struct proc_object *object)
{
	const struct proc_resolve_options options = { .size = sizeof(options), .only = object };
	for (size_t i = 0; i < tracer->request_count; i++) {
		struct search search = { tracer, &tracer->requests[i] };
		const char *text = search.request->text;
		if (is_syscall_probe(text) ||
		    proc_resolve(tracer->handle, text, &options, place_site, &search) == 0)
			continue;

		if (errno == EINVAL) {
			complain_of_library();
			return EXIT_USAGE;
		}
		if (errno == ENXIO)
			search.request->excluded_some = true;
		else if (errno != ENOENT && errno != ESRCH)
			complain("events in %s will be missing: %s", object->name, proc_errmsg());
	}
	return EXIT_SUCCESS;
}

static int list_object(void *arg, const struct proc_object *object)
{
	if ((object->flags & PROC_OBJECT_JIT) == 0)
		points_module(arg, object)->listed = true;
	return 0;
}

static int search_if_new(void *arg, const struct proc_object *object)
{
	struct tracer *tracer = arg;
	if ((object->flags & PROC_OBJECT_JIT) != 0)
		return EXIT_SUCCESS;
	struct module *module = points_module(&tracer->points, object);
	if (module->searched)
		return EXIT_SUCCESS;
	module->searched = true;

	/* A uprobe belongs to a file, and cannot tell the copies of two namespaces apart. */
	if (object->lmid != 0 && tracer->points.use_uprobes)
		points_give_up_uprobes(&tracer->points);
	return search_object(tracer, object);
}

static void watch_escapes(struct tracer *tracer)
{
	for (struct module *module = tracer->points.modules; module; module = module->next) {
		if (!module->watched)
			returns_watch(&tracer->returns, module->object);
		module->watched = true;
	}
}

int placement_update(struct tracer *tracer)
{
	if (proc_visit_objects(tracer->handle, list_object, &tracer->points) != 0)
		return complain_of_library();
	points_sweep(&tracer->points);

	int status = proc_visit_objects(tracer->handle, search_if_new, tracer);
	if (status != EXIT_SUCCESS)
		return status < 0 ? complain_of_library() : status;
	if (tracer->wants_returns)
		watch_escapes(tracer);
	points_arm(&tracer->points);
	if (tracer->approved)
		review_skipped(tracer);
	return EXIT_SUCCESS;
}

static int select_syscalls(struct tracer *tracer)
{
	unsigned stops = 0;
	for (size_t i = 0; i < tracer->request_count; i++) {
		struct request *request = &tracer->requests[i];
		if (request->syscall.glob == NULL)
			continue;
		request->matched |= syscall_pattern_fits_program(&request->syscall, tracer->handle);
		stops |= request->syscall.is_exit ? PROC_STOP_SYSEXIT : PROC_STOP_SYSENTRY;
	}
	if (proc_set_stops(tracer->handle, stops) != 0 && errno != ESRCH)
		return complain_of_library();
	return EXIT_SUCCESS;
}

/* A static program may have no hook. */
static void watch_loader(struct tracer *tracer, rd_event_e event, enum role role)
{
	rd_notify_t notify;
	rd_agent_t *agent = proc_rdagent(tracer->handle);
	if (agent != NULL && rd_event_addr(agent, event, &notify) == RD_OK)
		points_add_role(&tracer->points, notify.u.bptaddr, role);
}

int placement_start(struct tracer *tracer)
{
	returns_clear(&tracer->returns);
	points_clear(&tracer->points);
	watch_loader(tracer, RD_DLACTIVITY, ROLE_LOADER);
	watch_loader(tracer, RD_POSTINIT, ROLE_PROGRAM_ENTRY);
	int status = select_syscalls(tracer);
	return status != EXIT_SUCCESS ? status : placement_update(tracer);
}
