/* SPDX-License-Identifier: BSD-2-Clause */
/* A controlled target's memory, and the breakpoints and semaphores that we leave in it. */
#include <inttypes.h>
#include <sched.h>
#include <string.h>
#include <sys/uio.h>

#include "arch/displace.h"
#include "arch/trap.h"
#include "control/client/control_private.h"
#include "control/client/sites.h"

/* A read is repeated if an exec overlaps it. */
#define READ_ATTEMPTS 1000

static bool is_live(const struct control *control)
{
	return !control->channel.mailbox->ended && !control->watcher.controller_gone;
}

/*
 * Reads with one system call, where going through /proc takes six. The pid is the target's own
 * for as long as the controller has not seen it end.
 */
static bool read_by_pid(struct control *control, uint64_t addr, void *buffer, size_t size)
{
	struct iovec ours = { buffer, size };
	struct iovec theirs = { (void *)addr, size };
	pid_t pid = control_process(control)->pid;
	return !channel_is_inherited(&control->channel) && is_live(control) &&
	       process_vm_readv(pid, &ours, 1, &theirs, 1, 0) == (ssize_t)size && is_live(control);
}

static ssize_t read_with_traps(void *source, uint64_t addr, void *buffer, size_t size)
{
	struct control *control = source;
	if (read_by_pid(control, addr, buffer, size))
		return (ssize_t)size;
	return process_read(control_process(control), addr, buffer, size);
}

ssize_t control_trace_read(struct tracer *tracer, const struct memory *raw, uint64_t addr,
			   void *buffer, size_t size)
{
	struct control *control = (struct control *)tracer;
	struct trap_table *traps = &control->channel.traps;
	for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
		uint64_t since = trap_table_clock(traps);
		ssize_t got = raw != NULL ? raw->read(raw->source, addr, buffer, size)
					  : read_with_traps(control, addr, buffer, size);
		int error = got > 0 ? trap_table_hide(traps, since, addr, buffer, (size_t)got) : 0;
		if (error != -EAGAIN)
			return error < 0 ? fail_memory() : got;
		sched_yield();
	}
	return fail(EFAULT,
		    "nothing can be read at %#" PRIx64 ": the target is starting another program",
		    addr);
}

/* Sets the message for a change of memory that the controller has refused. */
static int explain_change(int error, const char *change, uint64_t addr)
{
	switch (error) {
	case -ESRCH:
	case -ENOMEM:
		return error;
	case -EEXIST:
		return fail(EEXIST, "there is already a breakpoint at %#" PRIx64, addr);
	case -EFAULT:
		return fail(EFAULT,
			    "cannot %s at %#" PRIx64
			    ": it is unmapped, shared and read-only, or closed to us",
			    change, addr);
	case -EBUSY:
		return fail(EBUSY,
			    "cannot %s at %#" PRIx64
			    ": a uprobe and a trap cannot share an address, "
			    "and no debug register is free",
			    change, addr);
	case -EAGAIN:
		return fail(EAGAIN, "cannot %s at %#" PRIx64 ": no thread can be stopped for it",
			    change, addr);
	case -ESTALE:
		return fail(ESTALE, "cannot %s at %#" PRIx64 ": the target has run a new program",
			    change, addr);
	default:
		errno = -error;
		return fail_errno("cannot %s at %#" PRIx64, change, addr);
	}
}

ssize_t control_write(struct control *control, uint64_t addr, const void *buffer, size_t size)
{
	SCOPED_LOCK(&control->lock);
	int error = control_need_alive(control);
	if (error == 0)
		error = control_flush_step_locked(control);
	if (error < 0)
		return error;

	size_t done = 0;
	while (done < size) {
		struct request request = { .kind = REQUEST_WRITE,
					   .addr = addr + done,
					   .value = (uint32_t)MIN(size - done, MAILBOX_BYTES) };
		memcpy(control->channel.mailbox->bytes, (const char *)buffer + done, request.value);
		int written = control_request(control, request);
		if (written < 0)
			return done > 0 ? (ssize_t)done : explain_change(written, "write", addr);
		done += (size_t)written;
	}
	return (ssize_t)done;
}

/* Something that we leave in the target, and the protection that its memory must have. */
struct mark {
	const char *change;
	unsigned needs;
	const char *lacking;
};

static const struct mark breakpoint = { "set a breakpoint", MA_EXEC, "it is not executable" };
static const struct mark guard = { "guard a uprobe", MA_EXEC, "it is not executable" };
static const struct mark semaphore = { "raise a semaphore", MA_WRITE, "it is not writable" };

/* A mark in the wrong kind of memory would corrupt it, and a shared one would reach others. */
static int check_site_once(struct space *space, uint64_t addr, const struct mark *mark)
{
	SCOPED_VIEW(view, space);
	const struct mapping *mapping = layout_mapping_at(view.layout, addr);
	if (mapping == NULL || (mapping->flags & mark->needs) == 0)
		return fail(EFAULT, "cannot %s at %#" PRIx64 ": %s", mark->change, addr,
			    mapping == NULL ? "nothing is mapped there" : mark->lacking);
	if ((mapping->flags & MA_COW) == 0)
		return fail(EACCES, "cannot %s at %#" PRIx64 ": its mapping is shared",
			    mark->change, addr);
	return 0;
}

static int check_site(struct space *space, uint64_t addr, const struct mark *mark)
{
	if (check_site_once(space, addr, mark) == 0)
		return 0;
	int error = space_refresh(space);
	return error < 0 ? error : check_site_once(space, addr, mark);
}

static int request_at(struct control *control, enum request_kind kind, uint64_t addr)
{
	return control_request_live(control, (struct request){ .kind = kind, .addr = addr });
}

/* DTrace has its breakpoints at the loader's events, and puts uprobes on both. */
static bool is_loader_event(struct control *control, uint64_t addr)
{
	SCOPED_VIEW(view, control->space);
	return addr == control->watcher.hook_addr || addr == view.layout->entry_addr;
}

static int check_for_uprobe(struct control *control, struct request *request)
{
	code_unit found;
	ssize_t got = read_with_traps(control, request->addr, &found, sizeof(found));
	int error = got < 0 ? (int)got : space_refresh(control->space);
	SCOPED_VIEW(view, control->space);
	if (error == 0)
		site_check(view.layout, request->addr, found, &request->site);
	return error;
}

static struct movable decode_site(struct control *control, uint64_t addr)
{
	unsigned char code[MAX_INSTRUCTION_SIZE];
	ssize_t size = control_trace_read(&control->tracer, NULL, addr, code, sizeof(code));
	SCOPED_VIEW(view, control->space);
	return instruction_movable(view.layout->word_size, code, (size_t)MAX(size, 0));
}

/* `replaced` may be NULL. */
static int request_site(struct control *control, struct request request, code_unit *replaced)
{
	SCOPED_LOCK(&control->lock);
	int error = control_request_live_locked(control, request);
	if (error == 0 && replaced != NULL)
		*replaced = control->channel.mailbox->replaced;
	return error;
}

static int request_in_code(struct control *control, enum request_kind kind, uint64_t addr,
			   const struct mark *mark, uint32_t plan, code_unit *replaced)
{
	int error = check_site(control->space, addr, mark);
	if (error < 0)
		return error;

	struct request request = { .kind = kind,
				   .addr = addr,
				   .site.expects_uprobe = is_loader_event(control, addr),
				   .site.plan = plan };
	if (kind == REQUEST_SET_BREAKPOINT)
		request.site.movable = decode_site(control, addr);
	int result = request_site(control, request, replaced);
	if (result == -EADDRINUSE) {
		error = check_for_uprobe(control, &request);
		if (error < 0)
			return error;
		result = request_site(control, request, replaced);
	}
	return result < 0 ? explain_change(result, mark->change, addr) : result;
}

int control_set_breakpoint(struct control *control, uint64_t addr, code_unit *replaced)
{
	return request_in_code(control, REQUEST_SET_BREAKPOINT, addr, &breakpoint, 0, replaced);
}

int control_set_recorded_breakpoint(struct control *control, uint64_t addr, uint32_t plan)
{
	return request_in_code(control, REQUEST_SET_BREAKPOINT, addr, &breakpoint, plan, NULL);
}

int control_guard_recorded_uprobe(struct control *control, uint64_t addr, uint32_t plan)
{
	return request_in_code(control, REQUEST_GUARD_UPROBE, addr, &guard, plan, NULL);
}

int control_guard_uprobe(struct control *control, uint64_t addr)
{
	return control_guard_recorded_uprobe(control, addr, 0);
}

int control_unguard_uprobe(struct control *control, uint64_t addr)
{
	int error = request_at(control, REQUEST_UNGUARD_UPROBE, addr);
	if (error == -ENOENT)
		return fail(ENOENT, "no uprobe has been announced at %#" PRIx64, addr);
	return error < 0 ? explain_change(error, "unguard the uprobe", addr) : 0;
}

int control_delete_breakpoint(struct control *control, uint64_t addr)
{
	int error = request_at(control, REQUEST_DELETE_BREAKPOINT, addr);
	if (error == -ENOENT)
		return fail(ENOENT, "there is no breakpoint at %#" PRIx64, addr);
	return error < 0 ? explain_change(error, "delete the breakpoint", addr) : 0;
}

int control_set_watchpoint(struct control *control, struct watchpoint watchpoint)
{
	struct request request = { .kind = REQUEST_SET_WATCHPOINT, .watchpoint = watchpoint };
	int error = control_request_live(control, request);
	switch (error) {
	case -EEXIST:
		return fail(EEXIST, "there is already such a watchpoint at %#" PRIx64,
			    watchpoint.addr);
	case -ENOSPC:
		return fail(ENOSPC,
			    "cannot watch %zu bytes at %#" PRIx64
			    ": too few of the processor's %d debug registers are free",
			    watchpoint.size, watchpoint.addr, DEBUG_REG_COUNT);
	case -EBUSY:
		return fail(EBUSY,
			    "cannot watch %#" PRIx64
			    ": the debug registers are missing, or in use by perf or another tool",
			    watchpoint.addr);
	case -EFAULT:
		return fail(EFAULT, "cannot watch %#" PRIx64 ": it is no address of a process",
			    watchpoint.addr);
	default:
		return error < 0 ? explain_change(error, "set a watchpoint", watchpoint.addr) : 0;
	}
}

int control_delete_watchpoint(struct control *control, struct watchpoint watchpoint)
{
	struct request request = { .kind = REQUEST_DELETE_WATCHPOINT, .watchpoint = watchpoint };
	int error = control_request_live(control, request);
	if (error == -ENOENT)
		return fail(ENOENT, "there is no such watchpoint at %#" PRIx64, watchpoint.addr);
	return error;
}

int control_raise_semaphore(struct control *control, uint64_t addr)
{
	int error = check_site(control->space, addr, &semaphore);
	if (error < 0)
		return error;
	error = request_at(control, REQUEST_RAISE_SEMAPHORE, addr);
	return error < 0 ? explain_change(error, semaphore.change, addr) : 0;
}

int control_lower_semaphore(struct control *control, uint64_t addr)
{
	int error = request_at(control, REQUEST_LOWER_SEMAPHORE, addr);
	if (error == -ENOENT)
		return fail(ENOENT, "this handle has raised no semaphore at %#" PRIx64, addr);
	return error < 0 ? explain_change(error, "lower the semaphore", addr) : 0;
}
