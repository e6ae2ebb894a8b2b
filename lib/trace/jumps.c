/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/jumps.h"

#include "trace/process.h"

static int watch_module(struct trace_process *process, const struct module *module)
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
	for (size_t i = 0; module->object != NULL && i < ARRAY_LEN(functions); i++) {
		struct symbol symbol;
		struct point *point;
		int error = object_symbol_named(module->object, functions[i].name, &symbol);
		if (error == 0 && GELF_ST_TYPE(symbol.elf.st_info) != STT_FUNC)
			continue;
		if (error == 0)
			error = points_at(process, module_symbol_addr(module, &symbol), &point);
		if (error == 0)
			error = point_add_role(process, point, functions[i].role, 0);
		if (error_is_shortage(error))
			return error;
	}
	return 0;
}

int jumps_watch(struct trace_process *process)
{
	int error = 0;
	struct probed_module *each = process->has_leaving_calls ? process->points.modules : NULL;
	for (; each != NULL && error == 0; each = each->next) {
		if (!each->jumps_watched)
			error = watch_module(process, each->module);
		each->jumps_watched = true;
	}
	return error;
}

static struct setjmp_call *find_setjmp(const struct jumps *jumps, uint64_t addr, uint64_t sp)
{
	for (size_t i = jumps->setjmps.count; i-- > 0;) {
		struct setjmp_call *call = &jumps->setjmps.items[i];
		if (call->return_addr == addr && call->return_sp == sp)
			return call;
	}
	return NULL;
}

static int note_setjmp(const struct hit *hit, struct trace_thread *thread)
{
	struct setjmp_call call = { hit_value(hit, CALL_RETURN_ADDR),
				    hit_value(hit, CALL_RETURN_SP), thread->calls.serial };
	struct setjmp_call *known = find_setjmp(&thread->jumps, call.return_addr, call.return_sp);
	if (known != NULL)
		*known = call;
	int error = known == NULL ? VECTOR_PUSH(&thread->jumps.setjmps, call) : 0;
	return error < 0 ? error
			 : returns_await(hit->process, call.return_addr, ROLE_AFTER_SETJMP, 0);
}

int jumps_on_hit(const struct hit *hit)
{
	unsigned roles = hit->point->roles;
	if ((roles & (ROLE_SETJMP | ROLE_LONGJMP | ROLE_UNWINDER)) == 0)
		return 0;
	struct trace_thread *thread;
	int error = thread_find_or_add(hit->process, hit->raw->tid, &thread);
	if (error != 0)
		return error;

	struct jumps *jumps = &thread->jumps;
	if ((roles & ROLE_SETJMP) != 0) {
		error = note_setjmp(hit, thread);
	} else if ((roles & ROLE_LONGJMP) != 0) {
		jumps->jump_sp = hit_value(hit, CALL_SP);
		jumps->jump_serial = thread->calls.serial;
	} else {
		jumps->throw_sp = hit_value(hit, CALL_SP);
		jumps->landing_pad = hit_value(hit, CALL_SECOND_ARGUMENT);
		error = returns_await(hit->process, jumps->landing_pad, ROLE_LANDING_PAD, 0);
	}
	return error_is_shortage(error) ? error : 0;
}

/* Forgets the calls whose serial is above `after`, up to `last`. */
static void abandon(struct open_calls *calls, uint64_t after, uint64_t last)
{
	for (size_t i = calls->left.count; i-- > 0 && calls->left.items[i]->serial > after;)
		if (calls->left.items[i]->serial <= last)
			open_calls_forget(calls, i);
}

/*
 * Forgets the calls between the throw and `sp`. The unsigned comparison also covers an exception
 * from a signal stack, which may land at a lower address.
 */
static void land_exception(struct trace_thread *thread, uint64_t sp)
{
	uint64_t from = thread->jumps.throw_sp;
	for (size_t i = thread->calls.left.count; i-- > 0;)
		if (thread->calls.left.items[i]->return_sp - from <= sp - from)
			open_calls_forget(&thread->calls, i);
	thread->jumps.landing_pad = 0;
}

/*
 * If the stack pointer has left a longjmp() and we saw no landing, the target was a setjmp() from
 * before the trace. That abandons every call that was open at the jump.
 */
static void notice_unseen_landing(struct trace_thread *thread, uint64_t sp)
{
	struct jumps *jumps = &thread->jumps;
	if (jumps->jump_sp == 0 || jumps->jump_sp - sp < SAME_STACK_DISTANCE)
		return;
	abandon(&thread->calls, 0, jumps->jump_serial);
	jumps->jump_sp = 0;
}

int jumps_on_arrival(const struct hit *hit)
{
	const struct point *point = hit->point;
	uint64_t sp = hit_value(hit, CALL_SP);
	struct trace_thread *thread = sp != 0 ? thread_find(hit->process, hit->raw->tid) : NULL;
	if (thread == NULL)
		return 0;

	const struct setjmp_call *target = (point->roles & ROLE_AFTER_SETJMP) != 0
						   ? find_setjmp(&thread->jumps, point->addr, sp)
						   : NULL;
	if (target == NULL)
		notice_unseen_landing(thread, sp);
	if (point->addr == thread->jumps.landing_pad)
		land_exception(thread, sp);
	int error = (point->roles & ROLE_RETURNED) != 0 ? returns_on_arrival(hit, thread) : 0;
	if (target != NULL) {
		abandon(&thread->calls, target->serial, thread->calls.serial);
		thread->jumps.jump_sp = 0;
	}
	return error;
}

int jumps_inherit(struct jumps *child, const struct jumps *parent)
{
	int error = 0;
	for (size_t i = 0; error == 0 && i < parent->setjmps.count; i++)
		error = VECTOR_PUSH(&child->setjmps, parent->setjmps.items[i]);
	return error;
}
