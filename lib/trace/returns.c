/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/returns.h"

#include <search.h>
#include <string.h>

#include "trace/arming.h"
#include "trace/install.h"
#include "trace/process.h"
#include "trace/stacks.h"

static const struct raw_record *entry_of(const struct call *call)
{
	return (const struct raw_record *)call->entry;
}

void open_calls_deinit(struct open_calls *calls)
{
	VECTOR_FOR(call, &calls->left)
		free(*call);
	free(calls->left.items);
}

static struct call *take_left(struct open_calls *calls, size_t index)
{
	struct call **items = calls->left.items;
	struct call *call = items[index];
	memmove(&items[index], &items[index + 1],
		(--calls->left.count - index) * sizeof(struct call *));
	return call;
}

void open_calls_forget(struct open_calls *calls, size_t index)
{
	free(take_left(calls, index));
}

static int compare_calls(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Takes out the call that has not left and is to return with that stack pointer; or gives NULL. */
static struct call *take_running(struct trace_process *process, uint64_t return_sp)
{
	struct call **known = tfind(&return_sp, &process->running_calls, compare_calls);
	struct call *call = known != NULL ? *known : NULL;
	if (call != NULL)
		tdelete(call, &process->running_calls, compare_calls);
	return call;
}

/* Takes `call`. One that it replaces was abandoned, so their number is bound by the stacks' size.
 */
static int add_running(struct trace_process *process, struct call *call)
{
	struct call **known =
		call != NULL ? tsearch(call, &process->running_calls, compare_calls) : NULL;
	if (known == NULL) {
		free(call);
		return fail_memory();
	}
	if (*known != call)
		free(*known);
	*known = call;
	return 0;
}

void returns_clear(struct trace_process *process)
{
	tdestroy(TAKE(process->running_calls), free);
	process->has_leaving_calls = false;
}

/* Returns NULL without memory. */
static struct call *call_create(const struct call *head, const struct raw_record *entry)
{
	size_t size = sizeof(*entry) + entry->value_count * sizeof(uint64_t);
	struct call *call = malloc(sizeof(*call) + size);
	if (call == NULL)
		return NULL;
	*call = *head;
	memcpy(call->entry, entry, size);
	((struct raw_record *)call->entry)->size = (uint32_t)size;
	return call;
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each vfork that is under way. */
static void install_choice(struct trace_process *process, uint64_t addr,
			   const struct action *action, const struct arguments *arguments)
{
	if (process->lender != NULL)
		install_choice(process->lender, addr, action, arguments);
	int error = install_action(process, addr, action, arguments);
	if (error == 0)
		error = jumps_watch(process);
	if (error == -ENOENT)
		error = fail(ENOENT, "the resolver of %s chose code that is in no object",
			     action->probe->info.label);
	arm_points(process);
	process_note_failure(process, NULL, error);
}

static void probe_choice(const struct hit *hit, const struct point *resolver,
			 const struct action *action)
{
	struct arguments arguments;
	struct action chosen = *action;
	chosen.at_resolver = false;
	point_action_arguments(resolver, action, &arguments);
	install_choice(hit->process, hit_value(hit, CALL_RESULT), &chosen, &arguments);
}

static int give_return(const struct hit *hit, const struct call *call, const struct action *action,
		       struct return_place place)
{
	struct trace_process *process = hit->process;
	struct proc_record record =
		process_record(process, PROC_RECORD_PROBE, hit->raw->tid, hit->raw->time);
	record.elapsed = record.time - MIN(record.time, entry_of(call)->time);
	record.probe = &action->probe->info;
	values_of_result(&process->trace->values, &action->result, hit_value(hit, CALL_RESULT),
			 &record);
	values_of_site(&process->trace->values, action->values, action->value_count, entry_of(call),
		       &record);
	int error = action->wants_stack ? stack_of_record(process, hit->raw, &place, &record) : 0;
	if (error == 0)
		trace_give(process->trace, &record);
	return error;
}

/* Frees the call. */
static int finish_call(const struct hit *hit, struct call *taken, struct return_place place)
{
	AUTO_FREE struct call *call = taken;
	const struct point *entry = points_find(hit->process, call->entry_addr);
	int error = 0;
	for (const struct action *action = entry != NULL ? entry->actions : NULL;
	     action != NULL && error == 0; action = action->next) {
		if (action->at_resolver)
			probe_choice(hit, entry, action);
		else if (action->probe->info.kind == PROC_PROBE_RETURN)
			error = give_return(hit, call, action, place);
	}
	return error;
}

/* Tail calls are adjacent in the list, unless the thread switched stacks between them. */
static int close_left(const struct hit *hit, struct open_calls *calls, uint64_t return_sp,
		      struct return_place place, bool has_returned)
{
	int error = 0;
	bool found = false;
	for (size_t i = calls->left.count; error == 0 && i-- > 0;) {
		const struct call *call = calls->left.items[i];
		bool is_due = call->return_sp == return_sp && call->return_addr == place.addr;
		if (is_due && has_returned)
			error = finish_call(hit, take_left(calls, i), place);
		else if (is_due)
			open_calls_forget(calls, i);
		else if (found && call->return_sp - return_sp < SAME_STACK_DISTANCE)
			break;
		found |= is_due;
	}
	return error;
}

/* Returns the `return_sp` of the calls that return to `addr` with the stack pointer `sp`, or 0. */
static uint64_t match_return(const struct open_calls *calls, uint64_t addr, uint64_t sp,
			     uint64_t max_pop)
{
	uint64_t best = 0;
	for (size_t i = calls->left.count; i-- > 0 && best != sp;) {
		const struct call *call = calls->left.items[i];
		if (call->return_addr != addr)
			continue;
		if (best != 0 && call->return_sp > sp)
			break;
		if (sp - call->return_sp <= max_pop && call->return_sp > best)
			best = call->return_sp;
	}
	return best;
}

/* What lies just below the stack pointer gives away most arrivals by a jump that is not watched. */
int returns_on_arrival(const struct hit *hit, struct trace_thread *thread)
{
	struct return_place place = { hit->point->addr, hit_value(hit, CALL_SP) };
	uint64_t return_sp = match_return(&thread->calls, place.addr, place.sp,
					  hit->process->arch->calls->max_callee_pop);
	if (return_sp == 0)
		return 0;
	bool has_returned = return_sp != place.sp || hit_value(hit, CALL_POPPED) == place.addr ||
			    !raw_has_value(hit->raw, hit->point->call_fetches[CALL_POPPED]);
	return close_left(hit, &thread->calls, return_sp, place, has_returned);
}

/* A call with the same stack pointer and another return address was abandoned. */
static int enter(const struct hit *hit, struct open_calls *calls, struct return_place place)
{
	for (size_t i = calls != NULL ? calls->left.count : 0; i-- > 0;) {
		const struct call *last = calls->left.items[i];
		if (last->return_sp != place.sp || last->return_addr == place.addr)
			break;
		open_calls_forget(calls, i);
	}
	return add_running(
		hit->process,
		call_create(&(struct call){ place.sp, place.addr, hit->point->addr, 0 }, hit->raw));
}

static bool is_resolver(const struct point *entry)
{
	for (const struct action *action = entry->actions; action != NULL; action = action->next)
		if (action->at_resolver)
			return true;
	return false;
}

static int leave(const struct hit *hit, struct return_place place)
{
	struct trace_process *process = hit->process;
	AUTO_FREE struct call *call = take_running(process, place.sp);
	const struct point *entry = call != NULL && call->return_addr == place.addr
					    ? points_find(process, call->entry_addr)
					    : NULL;
	uint32_t flags = (process->trace->requests.want_stacks ? PLAN_STACK : 0) |
			 (entry != NULL && is_resolver(entry) ? PLAN_HOLD : 0);
	int error = returns_await(process, place.addr, ROLE_RETURNED, flags);
	if (error == -ENOENT && entry != NULL && entry->actions != NULL)
		warn_of(&process->trace->warnings, PROC_WARNING_OTHER,
			"%s: returns into generated code are left out after a tail call, as that "
			"code may move",
			entry->actions->probe->info.label);
	if (error != 0 || entry == NULL)
		return error_is_shortage(error) ? error : 0;

	struct trace_thread *thread;
	error = thread_find_or_add(process, hit->raw->tid, &thread);
	if (error == 0)
		error = VECTOR_RESERVE(&thread->calls.left, 1);
	if (error != 0)
		return error;
	call->serial = ++thread->calls.serial;
	thread->calls.left.items[thread->calls.left.count++] = TAKE(call);
	return 0;
}

/* Those that made tail calls to the function return with it. */
static int return_here(const struct hit *hit, struct open_calls *calls, struct return_place place)
{
	struct call *call = take_running(hit->process, place.sp);
	int error = 0;
	if (call != NULL && call->return_addr == place.addr)
		error = finish_call(hit, call, place);
	else
		free(call);
	return error == 0 && calls != NULL ? close_left(hit, calls, place.sp, place, true) : error;
}

int returns_on_hit(const struct hit *hit)
{
	unsigned roles = hit->point->roles;
	struct return_place place = { hit_value(hit, CALL_RETURN_ADDR),
				      hit_value(hit, CALL_RETURN_SP) };
	if ((roles & (ROLE_ENTERS | ROLE_LEAVES | ROLE_RETURNS)) == 0 || place.addr == 0)
		return 0;

	struct trace_thread *thread = thread_find(hit->process, hit->raw->tid);
	struct open_calls *calls = thread != NULL ? &thread->calls : NULL;
	int error = (roles & ROLE_ENTERS) != 0 ? enter(hit, calls, place) : 0;
	if (error == 0 && (roles & ROLE_RETURNS) != 0)
		return return_here(hit, calls, place);
	return error == 0 && (roles & ROLE_LEAVES) != 0 ? leave(hit, place) : error;
}

struct inheritance {
	struct trace_process *child;
	pid_t tid;
	int error;
};

static void inherit_running(const void *node, VISIT order, void *arg)
{
	struct inheritance *inheritance = arg;
	const struct call *call = *(const struct call *const *)node;
	if ((order == postorder || order == leaf) && inheritance->error == 0 &&
	    entry_of(call)->tid == inheritance->tid) {
		struct call *copy = call_create(call, entry_of(call));
		if (copy != NULL)
			((struct raw_record *)copy->entry)->tid = inheritance->child->pid;
		inheritance->error = add_running(inheritance->child, copy);
	}
}

int returns_inherit(struct trace_process *child, const struct trace_process *parent, pid_t tid)
{
	struct inheritance inheritance = { child, tid, 0 };
	child->has_leaving_calls = parent->has_leaving_calls;
	twalk_r(parent->running_calls, inherit_running, &inheritance);
	const struct trace_thread *from = thread_find(parent, tid);
	if (inheritance.error < 0 || from == NULL)
		return inheritance.error;

	struct trace_thread *to;
	int error = thread_find_or_add(child, child->pid, &to);
	if (error == 0)
		error = VECTOR_RESERVE(&to->calls.left, from->calls.left.count);
	if (error == 0)
		error = jumps_inherit(&to->jumps, &from->jumps);
	if (error != 0)
		return error;
	to->calls.serial = from->calls.serial;
	VECTOR_FOR(call, &from->calls.left) {
		struct call *copy = call_create(*call, entry_of(*call));
		if (copy == NULL)
			return fail_memory();
		to->calls.left.items[to->calls.left.count++] = copy;
	}
	return 0;
}
