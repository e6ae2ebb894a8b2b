/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Noticing that code has been mapped or unmapped.
 *
 * A breakpoint on the loader's hook tells us of libraries. But any breakpoint, even in a register,
 * kills the target if the controller is killed. So until the client has set one too, we go by the
 * loader's system calls instead, for as long as those are watched anyway.
 *
 * Code that the program maps by itself matters only to the client's breakpoints. With the first of
 * them we set our own on the C library's mmap() and mprotect(), and after a hit there we stop at
 * the system call. A client with only uprobes is spared these, since the kernel puts its uprobes in
 * most new mappings.
 */
#include <sys/mman.h>

#include "control/controller/controller.h"

void loader_drop_unmapped(struct traced_process *p)
{
	breakpoints_drop_unmapped(p);
	semaphores_drop_unmapped(p);
}

static bool is_hooked(const struct traced_process *p)
{
	return (breakpoint_owners(p, p->loader.hook_addr) & OWNER_LOADER) != 0;
}

/*
 * Without the client's breakpoints, the hook is set once no calls are watched. It then stays,
 * although each of its events starts a new round of watched calls.
 */
static bool needs_hook(const struct traced_process *p)
{
	if (p->loader.client >= CLIENT_HAS_TRAPS)
		return true;
	return !process_traces_calls(p) && (p->sigtrap.calls_to_watch == 0 || is_hooked(p));
}

void loader_update_hook(struct traced_process *p)
{
	struct loader *loader = &p->loader;
	if (loader->hook_addr == 0 || loader->hook_failed || needs_hook(p) == is_hooked(p))
		return;
	if (is_hooked(p)) {
		if (!vm_is_shared(p))
			breakpoint_delete(p, loader->hook_addr, OWNER_LOADER);
		return;
	}

	struct site site = { .checked = true,
			     .expects_uprobe = true,
			     .register_only = tracee_peek(tracee_of(p), loader->hook_addr) !=
					      loader->hook_code,
			     .original_known = true,
			     .original = loader->hook_code };
	int result = breakpoint_set(p, loader->hook_addr, OWNER_LOADER, site);
	loader->hook_failed = result < 0 && result != -EAGAIN && result != -ESRCH;
	if (loader->hook_failed && (p->stops & PROC_STOP_LOADER) != 0)
		report_failure(p, FAILURE_NO_HOOK, loader->hook_addr);
}

bool loader_wants_remaps(const struct traced_process *p)
{
	return p->loader.client >= CLIENT_HAS_UPROBES;
}

bool loader_needs_calls(const struct traced_process *p)
{
	return p->loader.hook_addr != 0 && !is_hooked(p);
}

void loader_note_client_use(struct traced_process *p, enum client_use use)
{
	if (use <= p->loader.client)
		return;
	p->loader.client = use;
	if (loader_wants_remaps(p))
		notices_rescan_now(p, NOTICE_RESCAN);
}

void loader_on_new_stops(struct traced_process *p)
{
	if ((p->stops & PROC_STOP_LOADER) != 0 && p->loader.client == CLIENT_HAS_NOTHING)
		p->loader.client = CLIENT_HAS_TRAPS;
}

void loader_on_reply(struct traced_process *p, unsigned reasons, const struct notice_reply *reply)
{
	if ((reasons & NOTICE_EXEC) != 0 && !process_records(p, RECORD_WITHOUT_TRAPS)) {
		p->loader.hook_addr = reply->hook_addr;
		p->loader.hook_code = reply->hook_code;
	}
	if ((reasons & (NOTICE_EXEC | NOTICE_HOOK | NOTICE_LOADING)) != 0)
		sigtrap_on_loader(p, reply->starting_up && p->loader.client >= CLIENT_HAS_TRAPS);
	if (reply->unloaded)
		loader_drop_unmapped(p);
	if (!reply->has_remaps)
		return;

	bool in_time = (reasons & NOTICE_MAPPED) != 0;
	if (reply->code_replaced)
		breakpoints_repair(p, true);
	remaps_update(p, &p->mailbox->watcher_remaps, in_time);
	if (p->loader.client < CLIENT_HAS_PROBES)
		return;

	/* If a uprobe is there first, a second mapping is found late, and the client is told so. */
	for (size_t i = 0; i < MAX_MAPPERS && reply->mappers[i] != 0; i++) {
		const struct breakpoint *known = breakpoint_find(p, reply->mappers[i]);
		if (known == NULL || !known->guarded)
			breakpoint_set(p, reply->mappers[i], OWNER_MAPPER,
				       (struct site){ .expects_uprobe = true });
	}
}

void loader_on_hit(struct traced_process *p, struct task *task)
{
	unsigned owners = breakpoint_owners(p, task_place(task).pc);
	task->call.mapping = CALL_OTHER;
	task->at_loader_hook = (owners & OWNER_LOADER) != 0;
	if (task->at_loader_hook)
		notices_raise(p, task, (struct notice){ .reasons = NOTICE_HOOK });
	if ((owners & OWNER_MAPPER) == 0)
		return;

	/* Both functions have the protection as their third argument. */
	unsigned char stack[CALL_STACK_SIZE] = { 0 };
	struct proc_call call;
	tracee_read(tracee_of(p), task_place(task).sp, stack, sizeof(stack));
	regs_call(&task->regs, stack, &call);
	task->call.stop_at_next |= (call.args[2] & PROT_EXEC) != 0;
}

/*
 * The loader closes a library's file after its last mapping, so the call after that is the time for
 * the host to look. The host's reply says whether the loader has more to do.
 */
void loader_on_entry(struct traced_process *p, struct task *task)
{
	/* After an exec, nothing shows what became of the old program's breakpoints. */
	if (task_is_thread(task) && syscall_is_exec(&task->regs) && loader_wants_remaps(p))
		loader_check(p);

	task->call.mapping = !task_is_thread(task) ? CALL_OTHER : syscall_mapping_call(&task->regs);
	if (task->call.loading && task->call.mapping != CALL_MAPS_CODE &&
	    task->call.mapping != CALL_MAPS_DATA && task->call.mapping != CALL_CLOSES)
		notices_raise(p, task, (struct notice){ .reasons = NOTICE_LOADING });
}

void loader_on_exit(struct traced_process *p, struct task *task, int64_t result)
{
	enum mapping_call call = task->call.mapping;
	uint64_t addr = call == CALL_MAPS_CODE ? (uint64_t)result : task->call.syscall.args[0];
	struct notice notice = { .range = { addr, addr + task->call.syscall.args[1] },
				 .pc = task_place(task).pc };
	if (result < 0)
		return;

	if (call == CALL_UNMAPS && loader_needs_calls(p))
		notice.reasons = NOTICE_UNMAPPED;
	else if (call == CALL_MAPS_CODE && loader_wants_remaps(p))
		notice.reasons = NOTICE_MAPPED;
	else if (call == CALL_MAKES_CODE && loader_wants_remaps(p))
		notice.reasons = NOTICE_MAPPED | NOTICE_PROTECTED;
	if (notice.reasons != 0)
		notices_raise(p, task, notice);
	task->call.loading |= call == CALL_MAPS_CODE && loader_needs_calls(p);
}

bool loader_is_mapping_over(const struct traced_process *p, uint64_t addr)
{
	const struct task *task = TAILQ_FIRST(&p->tasks.all);
	if (task == NULL || TAILQ_NEXT(task, in_process) != NULL || vm_is_shared(p))
		return false;

	const uint64_t *args = task->call.syscall.args;
	bool under_way =
		task_is_held(task) ? task->state == TASK_AWAITING_HOST : task_is_in_call(task);
	return under_way && loader_wants_remaps(p) && task->call.mapping == CALL_MAPS_CODE &&
	       (args[3] & MAP_FIXED) != 0 && addr - args[0] < args[1];
}

void loader_check(struct traced_process *p)
{
	breakpoints_repair(p, false);
	breakpoints_check_uprobes(p, !vm_is_shared(p)); /* a sharer may be getting one just now */
	bool loading = false;
	FOR_EACH_TASK(task, p)
		loading |= task->call.loading;
	if (loader_wants_remaps(p) || loading)
		notices_rescan_now(p, NOTICE_RESCAN);
}
