/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/install.h"

#include <string.h>

#include "probe/resolve.h"
#include "space/loader.h"
#include "trace/arming.h"
#include "trace/jumps.h"
#include "trace/process.h"

#define DEFAULT_MAX_STRING 1024

struct search {
	struct trace_process *process;
	struct probe_request *request;
	struct probed_module *probed;
	bool by_prefix;
	bool installed;
};

/*
 * To learn which implementation an indirect function uses, we watch its resolver return. But if the
 * loader has already stored the result in a variable, the resolver may never run again. We trust
 * that variable only in a newly loaded object, where no code can have changed it.
 */
static int place_indirect(const struct search *search, const struct proc_site *site, uint64_t *addr)
{
	if (!search->process->is_attaching) {
		*addr = site->presumed_addr != 0 ? site->presumed_addr : site->resolver_addr;
		return 0;
	}
	*addr = site->resolver_addr;
	search->request->resolved_into_variable |= site->presumed_addr != 0;
	return request_note_site(
		&search->request->unresolved, site,
		"it is an indirect function whose implementation is not known yet");
}

static int find_probe(const struct search *search, const struct proc_site *site,
		      struct probe **probe)
{
	struct probe_request *request = search->request;
	int error = probes_of_site(&search->process->trace->probes, site, request->options.cookie,
				   probe);
	if (error < 0)
		return error;
	(*probe)->info.withdrawn = false;
	(*probe)->is_certain |= !search->by_prefix;
	if (search->by_prefix)
		(*probe)->guessed_by = request;
	request->prefix_has_sites |= search->by_prefix;
	return 0;
}

static int find_arguments(const struct search *search, const struct proc_site *site, uint64_t addr,
			  struct arguments *arguments)
{
	struct probe_request *request = search->request;
	struct proc_probe_options options = request->options;
	options.types = options.type_count > 0 ? request->types : NULL;
	int result = arguments_of_site(search->process->space, site, addr, &options, arguments);
	return result <= 0 || site->is_return
		       ? MIN(result, 0)
		       : request_note_site(&request->untyped, site,
					   "neither DWARF nor CTF has its prototype");
}

int install_action(struct trace_process *process, uint64_t addr, const struct action *action,
		   const struct arguments *arguments)
{
	struct point *point;
	int error = points_at(process, addr, &point);
	if (error == 0)
		error = point_add_action(process, point, action, arguments);
	if (error == 0 && action->at_resolver)
		return returns_watch_resolver(process, point);
	if (error == 0 && action->probe->info.kind == PROC_PROBE_RETURN)
		return returns_watch_function(process, point, action->wants_stack);
	return error;
}

static int add_site(const struct search *search, const struct proc_site *site)
{
	const struct probe_request *request = search->request;
	uint64_t addr = site->addr;
	int error = site->kind == PROC_SITE_UNRESOLVED ? place_indirect(search, site, &addr) : 0;
	size_t max_string = request->options.max_string;
	struct action action = {
		.at_resolver = site->kind == PROC_SITE_UNRESOLVED && addr == site->resolver_addr,
		.wants_stack = request_has(request, PROC_PROBE_STACK),
		.max_string = (uint32_t)(max_string != 0 ? max_string : DEFAULT_MAX_STRING),
		.semaphore_addr = site->semaphore_addr,
	};
	struct arguments arguments;
	if (error == 0)
		error = find_probe(search, site, &action.probe);
	if (error == 0)
		error = find_arguments(search, site, addr, &arguments);
	return error != 0 ? error : install_action(search->process, addr, &action, &arguments);
}

static int install_site(void *arg, const struct proc_site *site)
{
	struct search *search = arg;
	if (site->is_return && site->no_return != NULL)
		return request_note_site(&search->request->skipped, site, site->no_return);

	int error = add_site(search, site);
	if (error == 0)
		search->request->matched = search->installed = true;
	if (error_is_shortage(error))
		return error;
	process_note_failure(search->process, search->probed, error);
	return 0;
}

static int resolve_here(struct search *search)
{
	const struct resolve_request request = { .probe = search->request->text,
						 .only = search->probed->module,
						 .no_prefix = !search->by_prefix,
						 .visit = install_site,
						 .arg = search };
	int verdict = 0;
	int error = resolve(search->process->space, &request, &verdict);
	return error < 0 ? error : verdict;
}

static int keep_module_name(const struct search *search, const char **name)
{
	const char *kept = search->probed->module->info.name;
	int error = probes_keep_name(&search->process->trace->probes, &kept);
	if (error == 0)
		*name = kept;
	return error;
}

static void withdraw_prefix_match(const struct search *search)
{
	struct proc_trace *trace = search->process->trace;
	struct probe_request *request = search->request;
	if (request->prefix_has_sites && trace->requests.have_passed)
		warn_of(&trace->warnings, PROC_WARNING_OTHER,
			"'%s' now means %s; its events in %s do not count", request->text,
			request->full_match, request->prefix_match);
	probes_withdraw(&trace->probes, request);
	FOR_EACH_PROCESS(each, trace)
		points_drop_withdrawn(each);
	request->prefix_match = NULL;
	request->prefix_has_sites = false;
	request->matched = search->installed;
}

/* A prefix of the object's name will do until some module matches in full. */
static int resolve_by_best_name(struct search *search)
{
	struct probe_request *request = search->request;
	int error = resolve_here(search);
	search->by_prefix = error == -ENXIO && request->full_match == NULL;
	if (search->by_prefix)
		error = resolve_here(search);
	if (error == -ENXIO)
		return error;

	if (keep_module_name(search,
			     search->by_prefix ? &request->prefix_match : &request->full_match) < 0)
		return -ENOMEM;
	if (!search->by_prefix && request->prefix_match != NULL)
		withdraw_prefix_match(search);
	return error;
}

static bool has_namesake(const struct search *search)
{
	const struct probed_module *each = search->process->points.modules;
	for (; each != NULL; each = each->next)
		if (each != search->probed &&
		    strcmp(each->module->info.name, search->probed->module->info.name) == 0)
			return true;
	return false;
}

/*
 * Notes that the request's MODULE does not match an object, and warns if a second object has the
 * matched name. At start-up that is only the libc of an LD_AUDIT library, so it gets no warning.
 */
static void note_excluded(const struct search *search)
{
	struct probe_request *request = search->request;
	const struct proc_object *object = &search->probed->module->info;
	request->excluded_some = true;
	if (request->matched && request->full_match != NULL && !search->probed->deferred &&
	    !search->process->is_starting && strcmp(request->full_match, object->name) == 0 &&
	    strpbrk(request->text, "/`") == NULL && has_namesake(search))
		warn_of(&search->process->trace->warnings, PROC_WARNING_OTHER,
			"'%s' leaves out a second module of that name, %s in namespace %u; a glob "
			"would take both",
			request->text, object->path, object->lmid);
}

/* A stub's prototype is in a library. No stub runs before the loader has mapped them all. */
static bool needs_libraries(const struct probe_request *request)
{
	return request_has(request, PROC_PROBE_AUTO) && strstr(request->text, "@plt") != NULL;
}

static int search_for(struct search search)
{
	struct proc_trace *trace = search.process->trace;
	struct probed_module *probed = search.probed;
	int error = resolve_by_best_name(&search);

	/* A bad offset ends the trace before it starts. In a later library, it is only a loss. */
	if (error == -EINVAL || (error == -EILSEQ && !trace->requests.have_passed))
		return error;
	if (error == -ENXIO)
		note_excluded(&search);
	else if (error == 0 || error == -ENOENT)
		probed->names_incomplete |= probed->module->info.problem != NULL;
	else
		process_note_failure(search.process, probed, error);

	if (search.installed && probed->searched && !needs_libraries(search.request))
		warn_of(&trace->warnings, PROC_WARNING_OTHER,
			"'%s' takes %s only now, after its auditor has started",
			search.request->text, probed->module->info.path);
	return 0;
}

/*
 * LD_AUDIT libraries and their dependencies are loaded before the program's. A plain name such as
 * `libc` more likely means the program's copy, so such requests `defer` an auditor's dependencies
 * until the program's libraries have been searched.
 */
static int search_if_new(struct trace_process *process, struct module *module, bool defer)
{
	struct probed_module *probed;
	int error = points_module(process, module, &probed);
	if (error != 0)
		return error;
	VECTOR_FOR(request, &process->trace->requests.all) {
		bool is_due = !probed->searched;
		if (needs_libraries(request))
			is_due = !process->is_starting && (is_due || probed->is_early);
		else if (request_names_one_object(request))
			is_due = !defer && (is_due || probed->deferred);
		if (is_due && error == 0)
			error = search_for((struct search){
				.process = process, .request = request, .probed = probed });
	}
	probed->deferred = defer && (probed->deferred || !probed->searched);
	probed->is_early = process->is_starting && (probed->is_early || !probed->searched);
	probed->searched = true;
	return error;
}

int install_in_new_objects(struct trace_process *process)
{
	SCOPED_VIEW(view, process->space);
	int error = points_update_modules(process, view.layout);
	unsigned last_lmid = 0;
	VECTOR_FOR(module, &view.layout->modules) {
		unsigned lmid = (*module)->info.lmid;
		if (error == 0)
			error = search_if_new(process, *module,
					      process->is_starting && lmid != 0 &&
						      lmid == last_lmid);
		last_lmid = lmid;
	}
	if (error == 0)
		error = jumps_watch(process);
	if (error < 0)
		return error;
	arm_points(process);
	if (process->trace->requests.have_passed)
		requests_warn(process);
	return 0;
}

static bool has_libraries(const struct layout *layout)
{
	VECTOR_FOR(module, &layout->modules)
		if (strcmp((*module)->info.path, "[vdso]") != 0 && !module_is_program(*module))
			return true;
	return false;
}

/* A static program may lack the loader's hook, but then it has no libraries to miss. */
int install_in_new_program(struct trace_process *process)
{
	SCOPED_VIEW(view, process->space);
	uint64_t hook_addr;
	if (loader_hook(process->space, &hook_addr) < 0 && has_libraries(view.layout))
		warn_of(&process->trace->warnings, PROC_WARNING_OTHER,
			"libraries that are loaded from now on may be missed: %s", error_message());

	struct point *entry;
	int error = process->is_starting ? points_at(process, view.layout->entry_addr, &entry)
					 : -ENOENT;
	if (error == 0)
		error = point_add_role(process, entry, ROLE_PROGRAM_ENTRY, PLAN_HOLD);
	return error_is_shortage(error) ? error : install_in_new_objects(process);
}
