/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/gdbserver/calls.h"
#include "commands/gdbserver/inferior.h"

#include <string.h>

struct register_value {
	ssize_t size; /* -1 if it could not be read */
	uint8_t bytes[PROC_MAX_REGISTER_SIZE];
};

/* A thread as it was before gdb changed it. Calls nest, so a thread can have several. */
struct saved_thread {
	struct saved_thread *older;
	pid_t tid;
	uint64_t sp;
	int signal; /* that it had stopped for, which gdb passes only after the call */
	siginfo_t info;

	/* These are 0 until the changes turn out to be for a call. */
	uint64_t return_addr;
	uint64_t entry_sp; /* points to the return address */

	struct register_value values[]; /* one for each of the inferior's registers */
};

static struct saved_thread *newest_of(const struct calls *calls, pid_t tid)
{
	struct saved_thread *saved = calls->newest;
	while (saved != NULL && saved->tid != tid)
		saved = saved->older;
	return saved;
}

static void forget(struct calls *calls, struct saved_thread *saved)
{
	struct saved_thread **link = &calls->newest;
	while (*link != saved)
		link = &(*link)->older;
	*link = saved->older;
	free(saved);
}

void calls_clear(struct calls *calls)
{
	while (calls->newest != NULL)
		forget(calls, calls->newest);
}

static bool is_call(const struct saved_thread *saved)
{
	return saved->return_addr != 0;
}

static void read_value(const struct inferior *inferior, pid_t tid, size_t index,
		       struct register_value *value)
{
	value->size =
		proc_read_registers(inferior->handle, tid, inferior->registers.items[index].number,
				    1, value->bytes, sizeof(value->bytes));
}

/* Returns 0 if it cannot be read. */
static uint64_t read_word(const struct inferior *inferior, uint64_t addr)
{
	uint64_t word = 0;
	size_t size = inferior_word_size(inferior);
	return proc_read(inferior->handle, &word, size, addr) == (int)size ? word : 0;
}

void calls_before_write(struct inferior *inferior, pid_t tid)
{
	struct saved_thread *saved = newest_of(&inferior->calls, tid);
	struct proc_regs regs;
	if ((saved != NULL && !is_call(saved)) || proc_get_regs(inferior->handle, tid, &regs) != 0)
		return;

	size_t count = inferior->registers.count;
	saved = must(calloc(1, sizeof(*saved) + count * sizeof(*saved->values)));
	saved->tid = tid;
	saved->sp = regs.sp;
	for (size_t i = 0; i < count; i++)
		read_value(inferior, tid, i, &saved->values[i]);

	const struct held_signal *held = held_signals_find(&inferior->signals, tid);
	if (held != NULL) {
		saved->signal = held->signal;
		saved->info = held->info;
	}
	saved->older = inferior->calls.newest;
	inferior->calls.newest = saved;
}

/* Gives the thread its signal from before the call, in place of any that the call has raised. */
static void restore_signal(struct inferior *inferior, const struct saved_thread *saved)
{
	struct held_signal *held = held_signals_add(&inferior->signals, saved->tid);
	held->signal = saved->signal;
	held->info = saved->info;
	if (proc_set_signal(inferior->handle, saved->tid, saved->signal) == 0 && saved->signal != 0)
		proc_set_siginfo(inferior->handle, saved->tid, &saved->info);
}

/*
 * gdb has ended a call once it moves the stack pointer back across the return address. It may not
 * live to write the other registers, so the state from before the call is still the one to keep.
 */
void calls_after_write(struct inferior *inferior, pid_t tid)
{
	struct calls *calls = &inferior->calls;
	const struct saved_thread *newest = newest_of(calls, tid);
	struct proc_regs regs;
	if (newest == NULL || proc_get_regs(inferior->handle, tid, &regs) != 0)
		return;

	struct saved_thread *ended = NULL;
	for (struct saved_thread *each = newest->older; each != NULL; each = each->older)
		if (each->tid == tid && newest->sp <= each->return_addr &&
		    each->return_addr < regs.sp)
			ended = each;
	if (ended == NULL)
		return;
	while (newest_of(calls, tid) != ended)
		forget(calls, newest_of(calls, tid));
	ended->return_addr = ended->entry_sp = 0;
	restore_signal(inferior, ended);
}

/* A call returns to a breakpoint in the part of the stack that gdb has just taken. */
static bool recognize_call(const struct inferior *inferior, struct saved_thread *saved)
{
	struct proc_regs regs;
	if (proc_get_regs(inferior->handle, saved->tid, &regs) != 0)
		return false;
	uint64_t addr = read_word(inferior, regs.sp);
	if (addr <= regs.sp || addr >= saved->sp ||
	    !breakpoint_table_has(&inferior->breakpoints, addr))
		return false;
	saved->return_addr = addr;
	saved->entry_sp = regs.sp;
	return true;
}

void calls_before_resume(struct inferior *inferior)
{
	const struct run *run = &inferior->run;
	for (struct saved_thread *each = inferior->calls.newest, *older; each != NULL;
	     each = older) {
		older = each->older;
		bool runs = run->all_threads || run->tid == each->tid;
		if (runs && !is_call(each) && !recognize_call(inferior, each))
			forget(&inferior->calls, each);
	}
}

/* A thread can also leave a call by its exit, a longjmp() or an exception. */
static bool is_under_way(const struct inferior *inferior, const struct saved_thread *saved)
{
	struct proc_regs regs;
	if (!is_call(saved) || proc_get_regs(inferior->handle, saved->tid, &regs) != 0)
		return false;
	return regs.pc == saved->return_addr ||
	       (regs.sp <= saved->return_addr &&
		read_word(inferior, saved->entry_sp) == saved->return_addr);
}

pid_t calls_find_caller(const struct inferior *inferior)
{
	for (struct saved_thread *each = inferior->calls.newest; each != NULL; each = each->older)
		if (is_under_way(inferior, each))
			return each->tid;
	return 0;
}

static void restore_registers(const struct inferior *inferior, const struct saved_thread *saved)
{
	for (size_t i = 0; i < inferior->registers.count; i++) {
		const struct register_value *old = &saved->values[i];
		struct register_value now;
		read_value(inferior, saved->tid, i, &now);
		if (old->size < 0 || now.size != old->size ||
		    memcmp(now.bytes, old->bytes, (size_t)old->size) == 0)
			continue;
		if (proc_write_registers(inferior->handle, saved->tid,
					 inferior->registers.items[i].number, 1, old->bytes,
					 (size_t)old->size) != 0)
			complain_of_library();
	}
}

static void end_call(struct inferior *inferior, struct saved_thread *saved,
		     const bool discarded[GDB_SIGNALS])
{
	if (discarded[signal_to_gdb(saved->signal)])
		saved->signal = 0;
	restore_registers(inferior, saved);
	restore_signal(inferior, saved);
	forget(&inferior->calls, saved);
}

static bool has_handler(pid_t pid, int signal)
{
	AUTO_FREE char *path = must_format("/proc/%d/status", pid);
	FILE *status = fopen(path, "re");
	if (status == NULL)
		return false;

	static const char label[] = "SigCgt:";
	uint64_t caught = 0;
	for (char line[128]; fgets(line, sizeof(line), status) != NULL;)
		if (strncmp(line, label, strlen(label)) == 0)
			caught = strtoull(line + strlen(label), NULL, 16);
	fclose(status);
	return ((caught >> (signal - 1)) & 1) != 0;
}

static bool is_fatal_fault(const struct proc_event *event)
{
	int signal = event->signal;
	return event->kind == PROC_EVENT_SIGNAL && event->signal_code > 0 &&
	       (signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE) &&
	       !has_handler(event->pid, signal);
}

/* Returns the call that the last event has ended, by its return or by a fault, or NULL. */
static struct saved_thread *find_ended(const struct inferior *inferior)
{
	const struct proc_event *event = &inferior->event;
	struct proc_regs regs;
	if (proc_get_regs(inferior->handle, event->tid, &regs) != 0 || regs.pc != event->pc)
		return NULL;

	for (struct saved_thread *each = inferior->calls.newest; each != NULL; each = each->older) {
		if (each->tid != event->tid || !is_under_way(inferior, each))
			continue;
		bool has_returned =
			event->kind == PROC_EVENT_BREAKPOINT && event->pc == each->return_addr;
		return has_returned || is_fatal_fault(event) ? each : NULL;
	}
	return NULL;
}

/* Returns false if the process has no calls left, as it has ended or runs another program. */
static bool await_event(struct inferior *inferior)
{
	if (inferior_wait(inferior, -1) <= 0)
		return false;
	proc_free(inferior->event.child);
	return inferior->event.kind != PROC_EVENT_EXIT && inferior->event.kind != PROC_EVENT_EXEC;
}

/* Leaves only the breakpoints that calls return to, which gdb has removed if it was at a stop. */
static void stop_only_at_returns(struct inferior *inferior)
{
	struct breakpoint_table *table = &inferior->breakpoints;
	proc_set_stops(inferior->handle, 0);
	breakpoint_table_remove_all(table);
	for (struct saved_thread *each = inferior->calls.newest; each != NULL; each = each->older)
		if (breakpoint_table_insert(table, inferior->handle, each->return_addr) != 0)
			breakpoint_table_insert_without_trap(table, each->return_addr);
	breakpoint_table_flush(table, inferior->handle);
}

void calls_finish(struct inferior *inferior, const bool discarded[GDB_SIGNALS])
{
	if (inferior->calls.newest == NULL)
		return;
	if (inferior->running && (proc_stop(inferior->handle) != 0 || !await_event(inferior)))
		return;

	for (struct saved_thread *each = inferior->calls.newest, *older; each != NULL;
	     each = older) {
		older = each->older;
		if (is_call(each))
			continue;
		restore_registers(inferior, each);
		forget(&inferior->calls, each);
	}
	stop_only_at_returns(inferior);
	do {
		struct saved_thread *ended = find_ended(inferior);
		if (ended != NULL)
			end_call(inferior, ended, discarded);
	} while (calls_find_caller(inferior) != 0 && proc_resume(inferior->handle, 0, 0) == 0 &&
		 await_event(inferior));
}
