/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/gdbserver/inferior.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#define MAX_PROBLEMS 32

static int add_register(void *arg, const struct proc_register *reg)
{
	struct register_list *list = arg;
	list->items = must(reallocarray(list->items, list->count + 1, sizeof(*list->items)));
	list->items[list->count++] = *reg;
	list->general_count += reg->group == PROC_GROUP_GENERAL;
	return 0;
}

static bool describe_processor(struct inferior *inferior)
{
	struct proc_handle *handle = inferior->handle;
	free(inferior->registers.items);
	inferior->registers = (struct register_list){ 0 };
	return proc_get_processor(handle, &inferior->processor, sizeof(inferior->processor)) == 0 &&
	       proc_visit_registers(handle, 0, add_register, &inferior->registers) == 0;
}

struct inferior *inferior_create(struct proc_handle *handle, bool attached)
{
	struct inferior *inferior = must(calloc(1, sizeof(*inferior)));
	inferior->handle = handle;
	inferior->pid = proc_getpid(handle);
	inferior->attached = attached;
	if (inferior_wait(inferior, -1) > 0 && describe_processor(inferior))
		return inferior;

	complain_of_library();
	inferior_destroy(inferior, attached ? 0 : PRELEASE_KILL);
	return NULL;
}

void inferior_drop_deferred(struct inferior *inferior, int reason)
{
	if (inferior->has_deferred && inferior->deferred.child != NULL)
		proc_detach(inferior->deferred.child, reason);
	inferior->has_deferred = false;
}

bool inferior_destroy(struct inferior *inferior, int reason)
{
	inferior_drop_deferred(inferior, reason);

	/* The library may have found that hits were lost. Any other failure would repeat. */
	for (int i = 0; i < MAX_PROBLEMS && proc_check_breakpoints(inferior->handle) != 0 &&
			(errno == EIO || errno == EPERM);
	     i++)
		complain_of_library();

	bool detached = proc_detach(inferior->handle, reason) == 0;
	if (!detached)
		complain_of_library();
	held_signals_clear(&inferior->signals);
	calls_clear(&inferior->calls);
	breakpoint_table_clear(&inferior->breakpoints);
	free(inferior->registers.items);
	free(inferior->threads.tids);
	free(inferior);
	return detached;
}

/* A jump to a breakpoint that has no trap shows as a fault. That signal is not the program's. */
static void recognize_hit(const struct inferior *inferior, struct proc_event *event)
{
	if (event->kind == PROC_EVENT_SIGNAL && event->signal == SIGSEGV &&
	    event->signal_code == SEGV_ACCERR && event->addr == event->pc &&
	    breakpoint_table_has(&inferior->breakpoints, event->pc) &&
	    proc_set_signal(inferior->handle, event->tid, 0) == 0)
		event->kind = PROC_EVENT_BREAKPOINT;
}

int inferior_wait(struct inferior *inferior, int timeout_ms)
{
	struct proc_event event = { .size = sizeof(event) };
	int result;
	do
		result = proc_wait_event(inferior->handle, timeout_ms, &event);
	while (result < 0 && errno == EINTR);

	if (result > 0) {
		recognize_hit(inferior, &event);
		inferior->event = event;
	}
	if (result != 0)
		inferior->running = false;
	return result;
}

void inferior_note_exec(struct inferior *inferior)
{
	held_signals_clear(&inferior->signals);
	calls_clear(&inferior->calls);
	breakpoint_table_clear(&inferior->breakpoints);
	if (!describe_processor(inferior))
		complain_of_library();
}

bool inferior_has_ended(const struct inferior *inferior)
{
	int state = proc_state(inferior->handle);
	return state != PS_STOP && state != PS_RUN;
}

bool inferior_has_thread(const struct inferior *inferior, pid_t tid)
{
	struct proc_regs regs;
	return tid > 0 &&
	       (proc_get_regs(inferior->handle, tid, &regs) == 0 || inferior_has_ended(inferior));
}

/* proc_wstatus() waits for the end of a stopped process that has been killed. */
static bool has_been_killed(struct proc_handle *handle)
{
	int state = proc_state(handle);
	return (state == PS_STOP ? proc_wstatus(handle) : state) == PS_UNDEAD;
}

/* A process that is dying keeps its list: gdb would not resume a thread that it has lost. */
void inferior_list_threads(struct inferior *inferior)
{
	struct thread_list *list = &inferior->threads;
	AUTO_FREE pid_t *tids = NULL;
	size_t max = list->count;
	ssize_t count;
	do {
		max = 2 * max + 1;
		tids = must(reallocarray(tids, max, sizeof(*tids)));
		count = proc_threads(inferior->handle, tids, max);
	} while (count > (ssize_t)max);
	if (count <= 0 || ((size_t)count < list->count && has_been_killed(inferior->handle)))
		return;
	free(list->tids);
	list->tids = tids;
	list->count = (size_t)count;
	tids = NULL;
}

pid_t inferior_any_thread(const struct inferior *inferior)
{
	pid_t tid = inferior->event.tid;
	if (!inferior_has_thread(inferior, tid) && proc_threads(inferior->handle, &tid, 1) <= 0)
		return inferior->pid;
	return tid;
}

bool inferior_exec_path(const struct inferior *inferior, char path[PATH_MAX])
{
	/* A main thread that has exited no longer has the link. */
	AUTO_FREE char *link =
		must_format("/proc/%d/task/%d/exe", inferior->pid, inferior_any_thread(inferior));
	ssize_t length = readlink(link, path, PATH_MAX - 1);
	path[length > 0 ? length : 0] = '\0';
	return length > 0;
}
