/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/points.h"

#include <search.h>
#include <string.h>

#include "elf/offsets.h"
#include "trace/arming.h"
#include "trace/process.h"

static int compare_points(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void point_destroy(struct trace_process *process, struct point *point)
{
	tdelete(point, &process->points.by_addr, compare_points);
	for (struct action *action; (action = point->actions) != NULL; free(action))
		point->actions = action->next;
	free(point);
}

static void drop_unlisted(struct trace_process *process)
{
	for (struct probed_module **link = &process->points.modules, *each; (each = *link);) {
		if (each->listed) {
			each->listed = false;
			link = &each->next;
			continue;
		}
		*link = each->next;
		disarm_unmapped(process, each);
		for (struct point *point; (point = each->points); point_destroy(process, point))
			each->points = point->next;
		module_release(each->module);
		free(each);
	}
}

void points_clear(struct trace_process *process)
{
	drop_unlisted(process);
}

static bool is_same_copy(const struct proc_object *a, const struct proc_object *b)
{
	if (a->addr != b->addr || a->size != b->size || a->bias != b->bias)
		return false;
	if (a->build_id != NULL && b->build_id != NULL)
		return strcmp(a->build_id, b->build_id) == 0;
	return a->build_id == b->build_id;
}

static struct probed_module *find_module(const struct points *points, const struct module *module)
{
	struct probed_module *each = points->modules;
	while (each != NULL && each->module != module &&
	       !is_same_copy(&each->module->info, &module->info))
		each = each->next;
	return each;
}

/*
 * A space makes a new module for a loaded file when the file is touched or its debug file is
 * replaced. It cannot be a new load at the same address, since we see each dlclose().
 */
int points_module(struct trace_process *process, struct module *module,
		  struct probed_module **probed)
{
	struct probed_module *known = find_module(&process->points, module);
	if (known == NULL) {
		known = calloc(1, sizeof(*known));
		if (known == NULL)
			return fail_memory();
		known->module = module_hold(module);
		known->next = process->points.modules;
		process->points.modules = known;
	}
	if (known->module != module) {
		module_release(known->module);
		known->module = module_hold(module);
	}
	*probed = known;
	return 0;
}

int points_update_modules(struct trace_process *process, const struct layout *layout)
{
	int error = 0;
	VECTOR_FOR(module, &layout->modules) {
		struct probed_module *probed;
		if (points_module(process, *module, &probed) == 0)
			probed->listed = true;
		else
			error = -ENOMEM;
	}
	drop_unlisted(process);
	return error;
}

struct point *points_find(const struct trace_process *process, uint64_t addr)
{
	struct point **known = tfind(&addr, &process->points.by_addr, compare_points);
	return known != NULL ? *known : NULL;
}

static int add_point(struct trace_process *process, struct point model, struct point **point)
{
	AUTO_FREE struct point *added = malloc(sizeof(*added));
	if (added == NULL)
		return fail_memory();
	*added = model;
	if (tsearch(added, &process->points.by_addr, compare_points) == NULL)
		return fail_memory();
	added->next = model.owner->points;
	*point = model.owner->points = TAKE(added);
	return 0;
}

/* Generated code may be moved, copied or freed at any time, and a trap with it. */
int points_at(struct trace_process *process, uint64_t addr, struct point **point)
{
	*point = points_find(process, addr);
	if (*point != NULL)
		return 0;

	SCOPED_VIEW(view, process->space);
	struct module *module;
	struct point model = { .addr = addr, .file_offset = PROC_UNKNOWN };
	int error = view_module_at(&view, addr, &module);
	if (error == 0)
		error = points_module(process, module, &model.owner);
	if (error != 0)
		return error;
	if (module->object != NULL)
		offsets_from_vaddr(object_image(module->object), addr - module->info.bias,
				   &model.file_offset);
	const struct point *lent =
		process->lender != NULL ? points_find(process->lender, addr) : NULL;
	model.has_parents_uprobe = lent != NULL && lent->has_uprobe;
	memset(model.call_fetches, NO_FETCH, sizeof(model.call_fetches));
	return add_point(process, model, point);
}

static size_t action_size(size_t value_count)
{
	return sizeof(struct action) + value_count * sizeof(struct value_source);
}

static int copy_actions(struct point *to, const struct action *from)
{
	for (struct action **link = &to->actions; from != NULL; from = from->next) {
		*link = malloc(action_size(from->value_count));
		if (*link == NULL)
			return fail_memory();
		memcpy(*link, from, action_size(from->value_count));
		link = &(*link)->next;
		*link = NULL;
	}
	return 0;
}

static int inherit_point(struct trace_process *child, struct probed_module *owner,
			 const struct point *from, uint64_t fork_time)
{
	struct point model = { .addr = from->addr,
			       .file_offset = from->file_offset,
			       .owner = owner,
			       .roles = from->roles,
			       .plan = from->plan,
			       .has_breakpoint = from->has_breakpoint,
			       .uprobe_refused = from->uprobe_refused,
			       .has_parents_uprobe = from->has_uprobe && child->lender != NULL };
	memcpy(model.call_fetches, from->call_fetches, sizeof(model.call_fetches));
	if (from->has_breakpoint && from->armed_at < fork_time)
		model.armed = from->armed;

	struct point *point;
	int error = add_point(child, model, &point);
	return error < 0 ? error : copy_actions(point, from->actions);
}

/* A fork may come between another thread's munmap() and the end of its dlclose(). */
static bool has_code_of(const struct trace_process *child, const struct probed_module *probed)
{
	char byte;
	return probed->points == NULL ||
	       target_read(space_target(child->space), probed->points->addr, &byte, 1) == 1;
}

int points_inherit(struct trace_process *child, const struct trace_process *parent,
		   uint64_t fork_time)
{
	SCOPED_VIEW(view, child->space);
	int error = points_update_modules(child, view.layout);
	for (struct probed_module *each = child->points.modules; each; each = each->next) {
		const struct probed_module *from = find_module(&parent->points, each->module);
		if (from == NULL || !has_code_of(child, from))
			continue;
		each->searched = from->searched;
		each->deferred = from->deferred;
		each->is_early = from->is_early;
		each->jumps_watched = from->jumps_watched;
		each->unarmed = true;
		for (const struct point *point = from->points; point && error == 0;
		     point = point->next)
			error = inherit_point(child, each, point, fork_time);
	}
	return error;
}

static struct site_plan plan_so_far(const struct point *point)
{
	return point->plan != NULL ? point->plan->site : (struct site_plan){ 0 };
}

static int change_plan(struct trace_process *process, struct point *point,
		       const struct site_plan *site)
{
	int error = plans_intern(&process->trace->plans, site, &point->plan);
	point->owner->unarmed |= point->plan != point->armed;
	return error;
}

static int add_value(struct trace_process *process, struct site_plan *site,
		     const struct argument *argument, size_t max_string,
		     struct value_source *source)
{
	struct fetch fetch = { .operand = argument->operand };
	if (argument->type == PROC_VALUE_STRING && max_string > 0)
		fetch.copy =
			(struct proc_copy){ .kind = PROC_COPY_STRING, .max = (uint32_t)max_string };
	bool is_known = argument->operand.kind != OPERAND_UNKNOWN;
	*source = (struct value_source){ .name = argument->name,
					 .type = argument->type,
					 .type_size = argument->type_size,
					 .operand_size = argument->operand.size,
					 .fetch = is_known ? plan_add_fetch(site, &fetch)
							   : NO_FETCH };
	return probes_keep_name(&process->trace->probes, &source->name);
}

/* An action that only remembers a call needs neither its stack nor its strings. */
int point_add_action(struct trace_process *process, struct point *point,
		     const struct action *action, const struct arguments *arguments)
{
	struct action **link = &point->actions;
	for (; *link != NULL; link = &(*link)->next)
		if ((*link)->probe == action->probe && (*link)->at_resolver == action->at_resolver)
			return 0;

	AUTO_FREE struct action *added = malloc(action_size(arguments->count));
	if (added == NULL)
		return fail_memory();
	*added = *action;
	added->next = NULL;
	added->result = arguments->result;
	added->value_count = 0;
	bool gives_here = !action->at_resolver && action->probe->info.kind != PROC_PROBE_RETURN;
	struct site_plan site = plan_so_far(point);
	site.flags |= gives_here && action->wants_stack ? PLAN_STACK : 0;

	int error = 0;
	for (size_t i = 0; error == 0 && i < arguments->count; i++)
		error = add_value(process, &site, &arguments->items[i],
				  gives_here ? action->max_string : 0,
				  &added->values[added->value_count++]);
	if (error == 0)
		error = change_plan(process, point, &site);
	if (error == 0)
		*link = TAKE(added);
	return error;
}

void point_action_arguments(const struct point *point, const struct action *action,
			    struct arguments *arguments)
{
	arguments->result = action->result;
	arguments->count = action->value_count;
	for (size_t i = 0; i < action->value_count; i++) {
		const struct value_source *source = &action->values[i];
		arguments->items[i] = (struct argument){ .name = source->name,
							 .type = source->type,
							 .type_size = source->type_size };
		if (source->fetch != NO_FETCH)
			arguments->items[i].operand =
				point->plan->site.fetches[source->fetch].operand;
	}
}

static unsigned values_of_role(enum role role)
{
	const unsigned call = 1U << CALL_SP | 1U << CALL_RETURN_ADDR | 1U << CALL_RETURN_SP;
	if (role == ROLE_PROGRAM_ENTRY)
		return 0;
	if ((role & AWAITED_ROLES) != 0)
		return 1U << CALL_SP | 1U << CALL_RESULT | 1U << CALL_POPPED;
	if (role == ROLE_UNWINDER)
		return 1U << CALL_SP | 1U << CALL_SECOND_ARGUMENT;
	return role == ROLE_RETURNS ? call | 1U << CALL_RESULT : call;
}

/* A plan can ask about one address. If it had to ask about two, it always holds. */
static void hold_for_site(struct site_plan *site, uint8_t fetch)
{
	bool is_taken = (site->flags & PLAN_HOLD_FOR_SITE) != 0 && site->site_value != fetch;
	if (is_taken || fetch == NO_FETCH) {
		site->flags |= PLAN_HOLD;
		return;
	}
	site->flags |= PLAN_HOLD_FOR_SITE;
	site->site_value = fetch;
}

int point_add_role(struct trace_process *process, struct point *point, enum role role,
		   uint32_t plan_flags)
{
	if ((point->roles & role) != 0 && (plan_flags & ~point->plan->site.flags) == 0)
		return 0;

	struct site_plan site = plan_so_far(point);
	site.flags |= plan_flags | ((role & AWAITED_ROLES) != 0 ? PLAN_AWAITED : 0);
	for (size_t i = 0; i < CALL_VALUES; i++)
		if ((values_of_role(role) >> i & 1) != 0 &&
		    process->call_operands[i].kind != OPERAND_UNKNOWN)
			point->call_fetches[i] = plan_add_fetch(
				&site, &(struct fetch){ .operand = process->call_operands[i] });
	if (role == ROLE_LEAVES || role == ROLE_SETJMP)
		hold_for_site(&site, point->call_fetches[CALL_RETURN_ADDR]);
	else if (role == ROLE_UNWINDER)
		hold_for_site(&site, point->call_fetches[CALL_SECOND_ARGUMENT]);

	int error = change_plan(process, point, &site);
	point->roles |= error == 0 ? role : 0;
	return error;
}

static void drop_withdrawn_at(struct trace_process *process, struct point *point)
{
	for (struct action **link = &point->actions, *action; (action = *link) != NULL;) {
		if (!action->probe->info.withdrawn) {
			link = &action->next;
			continue;
		}
		if (action->is_raised)
			control_lower_semaphore(process->control, action->semaphore_addr);
		*link = action->next;
		free(action);
	}
	disarm_if_unused(process, point);
}

void points_drop_withdrawn(struct trace_process *process)
{
	for (struct probed_module *each = process->points.modules; each; each = each->next)
		for (struct point *point = each->points; point != NULL; point = point->next)
			drop_withdrawn_at(process, point);
}
