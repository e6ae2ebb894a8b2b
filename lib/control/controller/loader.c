/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Noticing that code has been mapped or unmapped.
 *
 * A breakpoint on the loader's hook tells of libraries. But any breakpoint, even in a register,
 * kills the target if we are killed. So until the client has one too, the system calls tell, for as
 * long as they are watched anyway.
 *
 * Code that the program maps by itself matters to the client's breakpoints only. With the first of
 * them come ours on the C library's mmap() and mprotect(), which lead us to the system call.
 * A client with uprobes alone is spared those two, since the kernel covers most mappings for it.
 */
#include <sys/mman.h>

#include "control/controller/controller.h"

void loader_drop_unmapped(struct controller *c)
{
	breakpoints_drop_unmapped(c);
	semaphores_drop_unmapped(c);
}

static bool is_hooked(const struct controller *c)
{
	return (breakpoint_owners(c, c->loader.hook_addr) & OWNER_LOADER) != 0;
}

/* A hook that has once been set for speed stays, since each of its events renews the ration. */
static bool needs_hook(const struct controller *c)
{
	if (c->loader.client >= CLIENT_HAS_TRAPS)
		return true;
	return c->stops == 0 && (c->sigtrap.calls_to_watch == 0 || is_hooked(c));
}

void loader_update_hook(struct controller *c)
{
	struct loader *loader = &c->loader;
	if (loader->hook_addr == 0 || loader->hook_failed || needs_hook(c) == is_hooked(c))
		return;
	if (is_hooked(c)) {
		breakpoint_delete(c, loader->hook_addr, OWNER_LOADER);
		return;
	}

	struct site site = { .checked = true,
			     .expects_uprobe = true,
			     .register_only = tracee_peek(tracee_of(c), loader->hook_addr) !=
					      loader->hook_code,
			     .original_known = true,
			     .original = loader->hook_code };
	int result = breakpoint_set(c, loader->hook_addr, OWNER_LOADER, site);
	loader->hook_failed = result < 0 && result != -EAGAIN && result != -ESRCH;
}

bool loader_wants_remaps(const struct controller *c)
{
	return c->loader.client >= CLIENT_HAS_UPROBES;
}

bool loader_needs_calls(const struct controller *c)
{
	return c->loader.hook_addr != 0 && !is_hooked(c);
}

/* It comes before the breakpoint, so the mappings that are there already are not found late. */
void loader_note_client_use(struct controller *c, enum client_use use)
{
	if (use <= c->loader.client)
		return;
	c->loader.client = use;
	if (loader_wants_remaps(c))
		notices_rescan_now(c, NOTICE_RESCAN);
}

void loader_on_reply(struct controller *c, unsigned reasons, const struct notice_reply *reply)
{
	if ((reasons & NOTICE_EXEC) != 0) {
		c->loader.hook_addr = reply->hook_addr;
		c->loader.hook_code = reply->hook_code;
	}
	if ((reasons & (NOTICE_EXEC | NOTICE_HOOK | NOTICE_LOADING)) != 0)
		sigtrap_on_loader(c, reply->starting_up && c->loader.client >= CLIENT_HAS_TRAPS);
	if (reply->unloaded)
		loader_drop_unmapped(c);
	if (!reply->has_remaps)
		return;

	bool in_time = (reasons & NOTICE_MAPPED) != 0;
	if (reply->code_replaced)
		breakpoints_repair(c, true);
	remaps_update(c, &c->from.mailbox->watcher_remaps, in_time);
	if (c->loader.client < CLIENT_HAS_PROBES)
		return;

	/* If a uprobe is there first, a second mapping is found late, and the client is told so. */
	for (size_t i = 0; i < MAX_MAPPERS && reply->mappers[i] != 0; i++) {
		const struct breakpoint *known = breakpoint_find(c, reply->mappers[i]);
		if (known == NULL || !known->guarded)
			breakpoint_set(c, reply->mappers[i], OWNER_MAPPER,
				       (struct site){ .expects_uprobe = true });
	}
}

void loader_on_hit(struct controller *c, struct task *task)
{
	unsigned owners = breakpoint_owners(c, task_place(task).pc);
	if ((owners & OWNER_LOADER) != 0)
		notices_raise(c, task, (struct notice){ .reasons = NOTICE_HOOK });
	if ((owners & OWNER_MAPPER) == 0)
		return;

	/* Both functions have the protection as their third argument. */
	unsigned char stack[CALL_STACK_SIZE] = { 0 };
	struct proc_call call;
	tracee_read(tracee_of(c), task_place(task).sp, stack, sizeof(stack));
	regs_call(&task->regs, stack, &call);
	task->follow |= (call.args[2] & PROT_EXEC) != 0;
}

/* A library's mappings are whole once its file is closed. The host says when the loader is done. */
void loader_on_entry(struct controller *c, struct task *task)
{
	/* After an exec, nothing shows what became of the old program's breakpoints. */
	if (!task->guest && syscall_is_exec(&task->regs) && loader_wants_remaps(c))
		loader_check(c);

	task->mapping_call = task->guest ? CALL_OTHER : syscall_mapping_call(&task->regs);
	if (task->loading && task->mapping_call != CALL_MAPS_CODE &&
	    task->mapping_call != CALL_MAPS_DATA && task->mapping_call != CALL_CLOSES)
		notices_raise(c, task, (struct notice){ .reasons = NOTICE_LOADING });
}

void loader_on_exit(struct controller *c, struct task *task, int64_t result)
{
	enum mapping_call call = task->mapping_call;
	uint64_t addr = call == CALL_MAPS_CODE ? (uint64_t)result : task->call.args[0];
	struct notice notice = { .range = { addr, addr + task->call.args[1] },
				 .pc = task_place(task).pc };
	if (result < 0)
		return;

	if (call == CALL_UNMAPS && loader_needs_calls(c))
		notice.reasons = NOTICE_UNMAPPED;
	else if (call == CALL_MAPS_CODE && loader_wants_remaps(c))
		notice.reasons = NOTICE_MAPPED;
	else if (call == CALL_MAKES_CODE && loader_wants_remaps(c))
		notice.reasons = NOTICE_MAPPED | NOTICE_PROTECTED;
	if (notice.reasons != 0)
		notices_raise(c, task, notice);
	task->loading |= call == CALL_MAPS_CODE && loader_needs_calls(c);
}

void loader_check(struct controller *c)
{
	breakpoints_repair(c, false);
	breakpoints_check_uprobes(c, true);
	bool loading = false;
	FOR_EACH_TASK(task, c)
		loading |= task->loading;
	if (loader_wants_remaps(c) || loading)
		notices_rescan_now(c, NOTICE_RESCAN);
}
