/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/trace/returns.h"

#include <search.h>
#include <string.h>

/* Stack pointers that are closer than this are assumed to be on the same stack. */
#define SAME_STACK_DISTANCE ((uint64_t)64 * 1024)

struct call {
	uint64_t return_addr;
	uint64_t return_sp;
	uint64_t serial; /* orders the calls of a thread */
	struct probe *probe;
	bool at_resolver;
};

struct calls {
	struct call *items;
	size_t count;
	size_t capacity;
};

struct thread {
	pid_t tid;
	uint64_t serial;
	struct calls open;    /* oldest first; with coroutines, they lie on several stacks */
	struct calls setjmps; /* the latest for each return address and stack pointer */

	/* A longjmp() that has not been seen to land, if `jump_sp` is not 0 */
	uint64_t jump_sp;
	uint64_t jump_serial;

	/* An exception in flight, if `landing_pad` is not 0 */
	uint64_t landing_pad;
	uint64_t throw_sp;
};

static void thread_destroy(void *node)
{
	struct thread *thread = node;
	free(thread->open.items);
	free(thread->setjmps.items);
	free(thread);
}

void returns_clear(struct returns *returns)
{
	tdestroy(returns->threads, thread_destroy);
	returns->threads = NULL;
}

static int compare_threads(const void *a, const void *b)
{
	return COMPARE(((const struct thread *)a)->tid, ((const struct thread *)b)->tid);
}

static struct thread *find_thread(const struct returns *returns, pid_t tid)
{
	const struct thread key = { .tid = tid };
	struct thread **known = tfind(&key, &returns->threads, compare_threads);
	return known != NULL ? *known : NULL;
}

static struct thread *find_or_add_thread(struct returns *returns, pid_t tid)
{
	struct thread *thread = find_thread(returns, tid);
	if (thread == NULL) {
		thread = must(calloc(1, sizeof(*thread)));
		thread->tid = tid;
		must(tsearch(thread, &returns->threads, compare_threads));
	}
	return thread;
}

static void append(struct calls *calls, struct call call)
{
	if (calls->count == calls->capacity) {
		calls->capacity = 2 * calls->capacity + 2;
		calls->items = must(reallocarray(calls->items, calls->capacity, sizeof(call)));
	}
	calls->items[calls->count++] = call;
}

static struct call close_call(struct returns *returns, struct thread *thread, size_t i)
{
	struct call *items = thread->open.items;
	struct call call = items[i];
	memmove(&items[i], &items[i + 1], (--thread->open.count - i) * sizeof(call));

	struct probe_point *point = probe_points_find(returns->points, call.return_addr);
	if (point != NULL && point->pending_returns > 0)
		point->pending_returns--;
	return call;
}

void returns_watch_jumps(struct returns *returns, const struct proc_object *object)
{
	static const struct {
		const char *name;
		enum role role;
	} functions[] = {
		{ "setjmp", ROLE_SETJMP },	   { "_setjmp", ROLE_SETJMP },
		{ "sigsetjmp", ROLE_SETJMP },	   { "__sigsetjmp", ROLE_SETJMP },
		{ "getcontext", ROLE_SETJMP },	   { "longjmp", ROLE_LONGJMP },
		{ "_longjmp", ROLE_LONGJMP },	   { "siglongjmp", ROLE_LONGJMP },
		{ "__longjmp_chk", ROLE_LONGJMP }, { "_Unwind_SetIP", ROLE_UNWINDER },
	};
	for (size_t i = 0; i < ARRAY_LEN(functions); i++) {
		uint64_t addr =
			probe_points_symbol(returns->points, object, functions[i].name, STT_FUNC);
		if (addr != 0)
			probe_points_add_role(returns->points, addr, functions[i].role);
	}
}

void returns_record_call(struct returns *returns, const struct hit *hit,
			 const struct action *action)
{
	struct proc_call call;
	if (proc_get_call(returns->points->handle, &call) != 0) {
		probe_points_note_failure(returns->points, hit->point->module);
		return;
	}
	struct probe_point *point = probe_points_at(returns->points, call.return_addr);
	if (point == NULL && !action->probe->warned) {
		action->probe->warned = true;
		complain("%s: returns into generated code are left out, as that code may move",
			 action->probe->label);
	}
	if (point == NULL || !probe_points_trap(returns->points, point))
		return;

	/*
	 * An open call with the same sp and another return address was abandoned. Tail calls share
	 * both.
	 */
	struct thread *thread = find_or_add_thread(returns, hit->tid);
	for (size_t i = thread->open.count; i-- > 0;) {
		const struct call *last = &thread->open.items[i];
		if (last->return_sp != call.return_sp || last->return_addr == call.return_addr)
			break;
		close_call(returns, thread, i);
	}
	point->pending_returns++;
	append(&thread->open, (struct call){ call.return_addr, call.return_sp, ++thread->serial,
					     action->probe, action->at_resolver });
}

static struct call *find_setjmp(const struct thread *thread, uint64_t addr, uint64_t sp)
{
	for (size_t i = thread->setjmps.count; i-- > 0;) {
		struct call *call = &thread->setjmps.items[i];
		if (call->return_addr == addr && call->return_sp == sp)
			return call;
	}
	return NULL;
}

static void note_setjmp(struct returns *returns, struct thread *thread,
			const struct proc_call *call)
{
	struct call *known = find_setjmp(thread, call->return_addr, call->return_sp);
	if (known != NULL)
		known->serial = thread->serial;
	else
		append(&thread->setjmps, (struct call){ call->return_addr, call->return_sp,
							.serial = thread->serial });
	probe_points_add_role(returns->points, call->return_addr, ROLE_AFTER_SETJMP);
}

void returns_after_actions(struct returns *returns, const struct hit *hit)
{
	unsigned roles = hit->point->roles;
	struct proc_call call;
	if ((roles & (ROLE_SETJMP | ROLE_LONGJMP | ROLE_UNWINDER)) == 0 ||
	    proc_get_call(returns->points->handle, &call) != 0)
		return;

	struct thread *thread = find_or_add_thread(returns, hit->tid);
	if ((roles & ROLE_SETJMP) != 0) {
		note_setjmp(returns, thread, &call);
	} else if ((roles & ROLE_LONGJMP) != 0) {
		thread->jump_sp = hit->sp;
		thread->jump_serial = thread->serial;
	} else if (thread->open.count > 0) {
		thread->throw_sp = hit->sp;
		thread->landing_pad = call.args[1];
		probe_points_add_role(returns->points, call.args[1], ROLE_LANDING_PAD);
	}
}

/* Forgets the calls whose serial is above `after`, up to `last`. */
static void abandon(struct returns *returns, struct thread *thread, uint64_t after, uint64_t last)
{
	for (size_t i = thread->open.count; i-- > 0 && thread->open.items[i].serial > after;)
		if (thread->open.items[i].serial <= last)
			close_call(returns, thread, i);
}

/*
 * Forgets the calls between the throw and `sp`. The unsigned comparison also covers an exception
 * from a signal stack, which may land at a lower address.
 */
static void land_exception(struct returns *returns, struct thread *thread, uint64_t sp)
{
	uint64_t from = thread->throw_sp;
	for (size_t i = thread->open.count; i-- > 0;) {
		uint64_t return_sp = thread->open.items[i].return_sp;
		if (return_sp - from <= sp - from)
			close_call(returns, thread, i);
	}
	thread->landing_pad = 0;
}

/*
 * If the stack pointer has left a longjmp() and we saw no landing, the target was a setjmp() from
 * before the trace. That abandons every call that was open at the jump.
 */
static void notice_unseen_landing(struct returns *returns, struct thread *thread, uint64_t sp)
{
	if (thread->jump_sp == 0 || thread->jump_sp - sp < SAME_STACK_DISTANCE)
		return;
	abandon(returns, thread, 0, thread->jump_serial);
	thread->jump_sp = 0;
}

/* This catches most arrivals by a jump that is not watched. */
static bool may_have_returned(const struct returns *returns, const struct hit *hit, uint64_t sp)
{
	return proc_may_have_returned(returns->points->handle, hit->point->addr, sp) != 0;
}

/* Returns the `return_sp` of the calls that return at a hit, or 0. */
static uint64_t match_return(const struct thread *thread, const struct hit *hit, uint64_t max_pop)
{
	uint64_t best = 0;
	for (size_t i = thread->open.count; i-- > 0 && best != hit->sp;) {
		const struct call *call = &thread->open.items[i];
		if (call->return_addr != hit->point->addr)
			continue;
		if (best != 0 && call->return_sp > hit->sp)
			break;
		if (hit->sp - call->return_sp <= max_pop && call->return_sp > best)
			best = call->return_sp;
	}
	return best;
}

static void close_returned_calls(struct returns *returns, struct thread *thread,
				 const struct hit *hit, return_f *visit, void *arg)
{
	uint64_t return_sp = match_return(thread, hit, returns->processor->max_callee_pop);
	if (return_sp == 0)
		return;

	/* Tail calls are adjacent in `open`, unless the thread switched stacks between them. */
	bool returned = may_have_returned(returns, hit, hit->sp) ||
			(return_sp != hit->sp && may_have_returned(returns, hit, return_sp));
	bool found = false;
	for (size_t i = thread->open.count; i-- > 0;) {
		const struct call *open = &thread->open.items[i];
		if (open->return_sp == return_sp && open->return_addr == hit->point->addr) {
			struct call call = close_call(returns, thread, i);
			if (returned)
				visit(arg, call.probe, call.at_resolver);
			found = true;
		} else if (found && open->return_sp - return_sp < SAME_STACK_DISTANCE) {
			break;
		}
	}
}

void returns_before_actions(struct returns *returns, const struct hit *hit, return_f *visit,
			    void *arg)
{
	struct thread *thread = find_thread(returns, hit->tid);
	if (thread == NULL)
		return;

	const struct probe_point *point = hit->point;
	const struct call *setjmp_call = (point->roles & ROLE_AFTER_SETJMP) != 0
						 ? find_setjmp(thread, point->addr, hit->sp)
						 : NULL;
	if (setjmp_call == NULL)
		notice_unseen_landing(returns, thread, hit->sp);
	if (point->addr == thread->landing_pad)
		land_exception(returns, thread, hit->sp);
	if (point->pending_returns > 0)
		close_returned_calls(returns, thread, hit, visit, arg);
	if (setjmp_call != NULL) {
		abandon(returns, thread, setjmp_call->serial, thread->serial);
		thread->jump_sp = 0;
	}
}
