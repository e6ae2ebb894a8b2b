/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/trace/probe_points.h"

#include "commands/trace/uprobes.h"

#include <errno.h>
#include <search.h>
#include <string.h>

/*
 * How often to look for busy breakpoints. So many stops cost about as much as a group of uprobes.
 */
#define HITS_PER_CHECK 4096

static int compare_points(const void *a, const void *b)
{
	return COMPARE(((const struct probe_point *)a)->addr,
		       ((const struct probe_point *)b)->addr);
}

static int compare_modules(const void *a, const void *b)
{
	return COMPARE((uintptr_t)((const struct module *)a)->object,
		       (uintptr_t)((const struct module *)b)->object);
}

static void action_destroy(struct action *action)
{
	free(action->usdt_args);
	free(action);
}

static void point_destroy(struct probe_points *points, struct probe_point *point)
{
	tdelete(point, &points->point_tree, compare_points);
	for (struct action *action; (action = point->actions) != NULL; action_destroy(action))
		point->actions = action->next;
	free(point);
}

static void module_destroy(struct probe_points *points, struct module *module)
{
	uprobes_remove(module);
	tdelete(module, &points->module_tree, compare_modules);
	for (struct probe_point *point; (point = module->points) != NULL;
	     point_destroy(points, point))
		module->points = point->next;
	free(module->path);
	free(module);
}

void probe_points_drop_unlisted(struct probe_points *points)
{
	for (struct module **link = &points->modules, *module; (module = *link) != NULL;) {
		if (module->listed) {
			module->listed = false;
			link = &module->next;
		} else {
			*link = module->next;
			module_destroy(points, module);
		}
	}
}

void probe_points_clear(struct probe_points *points)
{
	probe_points_drop_unlisted(points); /* no module is `listed` outside a walk */
}

static bool is_same_copy(const struct proc_object *a, const struct proc_object *b)
{
	if (a->addr != b->addr || a->size != b->size || a->bias != b->bias)
		return false;
	if (a->build_id != NULL && b->build_id != NULL)
		return strcmp(a->build_id, b->build_id) == 0;
	return a->build_id == b->build_id;
}

/*
 * The library makes a new proc_object for a loaded file when the file is touched or its debug file
 * is replaced. Our breakpoints are still in place, so the module is kept. It cannot be a new load
 * at the same address, since we stop at each dlclose().
 */
static struct module *find_by_older_object(struct probe_points *points,
					   const struct proc_object *object)
{
	struct module *module = points->modules;
	while (module != NULL && !is_same_copy(module->object, object))
		module = module->next;
	if (module != NULL) {
		tdelete(module, &points->module_tree, compare_modules);
		module->object = object;
		must(tsearch(module, &points->module_tree, compare_modules));
	}
	return module;
}

struct module *probe_points_module(struct probe_points *points, const struct proc_object *object)
{
	const struct module key = { .object = object, .next = points->modules };
	struct module **known = tfind(&key, &points->module_tree, compare_modules);
	if (known != NULL)
		return *known;

	struct module *module = find_by_older_object(points, object);
	if (module != NULL)
		return module;

	module = must(malloc(sizeof(*module)));
	*module = key;
	must(tsearch(module, &points->module_tree, compare_modules));
	points->modules = module;
	return module;
}

struct probe_point *probe_points_find(const struct probe_points *points, uint64_t addr)
{
	const struct probe_point key = { .addr = addr };
	struct probe_point **known = tfind(&key, &points->point_tree, compare_points);
	return known != NULL ? *known : NULL;
}

static struct probe_point *add_point(struct probe_points *points, struct module *module,
				     uint64_t addr, uint64_t file_offset)
{
	struct probe_point *point = must(malloc(sizeof(*point)));
	*point = (struct probe_point){ addr, file_offset, module, .next = module->points };
	must(tsearch(point, &points->point_tree, compare_points));
	module->points = point;
	return point;
}

struct probe_point *probe_points_at(struct probe_points *points, uint64_t addr)
{
	struct probe_point *point = probe_points_find(points, addr);
	if (point != NULL)
		return point;

	/* Generated code may be moved, copied or freed at any time, and a trap with it. */
	struct proc_location location;
	if (proc_symbolize(points->handle, &(struct proc_addr){ .addr = addr }, 1, &location,
			   sizeof(location)) != 0 ||
	    location.object == NULL || (location.object->flags & PROC_OBJECT_JIT) != 0)
		return NULL;
	return add_point(points, probe_points_module(points, location.object), addr,
			 location.file_offset);
}

struct probe_point *probe_points_at_site(struct probe_points *points, const struct proc_site *site)
{
	struct probe_point *point = probe_points_find(points, site->addr);
	return point != NULL ? point
			     : add_point(points, probe_points_module(points, site->object),
					 site->addr, site->file_offset);
}

static bool same_build(const struct proc_object *a, const struct proc_object *b)
{
	return a == b || (a->build_id != NULL && b->build_id != NULL &&
			  strcmp(a->build_id, b->build_id) == 0);
}

uint64_t probe_points_symbol(const struct probe_points *points, const struct proc_object *object,
			     const char *name, unsigned type)
{
	/* Lookup by path finds a file's first copy. `object` may be one in another namespace. */
	const struct proc_object *first = proc_find_object(points->handle, object->path);
	GElf_Sym sym;
	if (first == NULL || !same_build(first, object) ||
	    proc_name2sym(points->handle, object->path, name, &sym, NULL) != 0 ||
	    GELF_ST_TYPE(sym.st_info) != type)
		return 0;
	return sym.st_value - first->bias + object->bias;
}

struct action *probe_point_action(struct probe_point *point, struct probe *probe, bool at_resolver)
{
	struct action **link = &point->actions;
	for (; *link != NULL; link = &(*link)->next)
		if ((*link)->probe == probe && (*link)->at_resolver == at_resolver)
			return *link;

	uprobes_collect(point); /* earlier hits do not count for the new probe */
	*link = must(malloc(sizeof(**link)));
	**link = (struct action){ .probe = probe, .at_resolver = at_resolver };
	point->module->unarmed = true;
	return *link;
}

void probe_points_note_loss(struct probe_points *points, struct module *module, const char *why)
{
	points->incomplete = true;
	if (module == NULL)
		complain("events will be missing: %s", why);
	else if (!module->loss_reported)
		complain("events in %s will be missing: %s", module->object->name, why);
	if (module != NULL)
		module->loss_reported = true;
}

void probe_points_note_failure(struct probe_points *points, struct module *module)
{
	if (errno != ESRCH)
		probe_points_note_loss(points, module, proc_errmsg());
}

/* The library lowers semaphores again at the detach, if we are killed, and in forked children. */
static void raise_semaphores(struct probe_points *points, struct probe_point *point)
{
	for (struct action *action = point->actions; action != NULL; action = action->next) {
		if (action->semaphore_addr == 0 || action->raised)
			continue;
		action->raised = proc_raise_semaphore(points->handle, action->semaphore_addr) == 0;
		if (!action->raised)
			probe_points_note_failure(points, point->module);
	}
}

static void set_breakpoint(struct probe_points *points, struct probe_point *point)
{
	unsigned long saved;
	point->has_breakpoint =
		point->has_breakpoint || proc_bkptset(points->handle, point->addr, &saved) == 0;
	if (!point->has_breakpoint)
		probe_points_note_failure(points, point->module);
}

static void set_remaining_breakpoints(struct probe_points *points, struct module *module)
{
	for (struct probe_point *point = module->points; point != NULL; point = point->next) {
		if (point->actions != NULL && point->counter == NULL)
			set_breakpoint(points, point);
		raise_semaphores(points, point);
	}
}

void probe_points_give_up_uprobes(struct probe_points *points)
{
	points->use_uprobes = false;
	for (struct module *module = points->modules; module != NULL; module = module->next) {
		for (struct probe_point *point = module->points; point != NULL; point = point->next)
			if (point->counter != NULL)
				proc_unguard_uprobe(points->handle, point->addr);
		uprobes_remove(module);
	}
	for (struct module *module = points->modules; module != NULL; module = module->next)
		set_remaining_breakpoints(points, module);
}

void probe_points_arm(struct probe_points *points)
{
	for (struct module *module = points->modules; module != NULL; module = module->next) {
		if (!module->unarmed)
			continue;
		module->unarmed = false;
		uprobes_add(points, module);
		set_remaining_breakpoints(points, module);
	}
}

static void untrap_if_busy(struct probe_points *points, struct probe_point *point)
{
	if (point->recent_hits >= HITS_PER_CHECK / MAX_UPROBES_AT_ONCE && point->has_breakpoint &&
	    uprobes_can_count(points, point) && proc_bkptdel(points->handle, point->addr, 0) == 0) {
		point->has_breakpoint = false;
		point->module->unarmed = true;
	}
	point->recent_hits = 0;
}

void probe_points_note_hit(struct probe_points *points, struct probe_point *point)
{
	if (!points->use_uprobes)
		return;
	point->recent_hits++;
	if (++points->recent_hits < HITS_PER_CHECK)
		return;

	points->recent_hits = 0;
	for (struct module *module = points->modules; module != NULL; module = module->next)
		for (struct probe_point *other = module->points; other != NULL; other = other->next)
			untrap_if_busy(points, other);
	probe_points_arm(points);
}

bool probe_points_trap(struct probe_points *points, struct probe_point *point)
{
	if (point->counter != NULL)
		probe_points_give_up_uprobes(points);
	set_breakpoint(points, point);
	return point->has_breakpoint;
}

void probe_points_add_role(struct probe_points *points, uint64_t addr, enum role role)
{
	struct probe_point *point = probe_points_at(points, addr);
	if (point != NULL && probe_points_trap(points, point))
		point->roles |= role;
}

void probe_points_untrap_if_unused(struct probe_points *points, struct probe_point *point)
{
	if (point->actions == NULL && point->roles == 0 && point->pending_returns == 0 &&
	    point->has_breakpoint)
		point->has_breakpoint = proc_bkptdel(points->handle, point->addr, 0) != 0;
}

static void drop_withdrawn_at(struct probe_points *points, struct probe_point *point)
{
	uprobes_collect(point);
	for (struct action **link = &point->actions, *action; (action = *link) != NULL;) {
		if (!action->probe->withdrawn) {
			link = &action->next;
			continue;
		}
		if (action->raised)
			proc_lower_semaphore(points->handle, action->semaphore_addr);
		*link = action->next;
		action_destroy(action);
	}
	probe_points_untrap_if_unused(points, point);
}

void probe_points_drop_withdrawn(struct probe_points *points)
{
	for (struct module *module = points->modules; module != NULL; module = module->next)
		for (struct probe_point *point = module->points; point != NULL; point = point->next)
			drop_withdrawn_at(points, point);
}
