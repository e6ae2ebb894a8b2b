/* SPDX-License-Identifier: BSD-2-Clause */
#include <sys/wait.h>

#include "control/controller/controller.h"

/* Room that is left for the small records of tasks that cannot wait. */
#define RESERVE (128 * KIB)

/* Other signals can come before the one that we are after. */
#define MAX_SIGNALS_AHEAD 64

static struct recorder *recorder_of(const struct task *task)
{
	return &task->process->controller->recorder;
}

bool process_records(const struct traced_process *p, enum record_mode mode)
{
	return (p->controller->recorder.mode & mode) != 0;
}

int recorder_map(struct traced_process *p, int segment)
{
	long addr = SYS(shmat, segment, NULL, 0);
	if (addr < 0)
		return -ENOMEM;
	p->controller->recorder.shared = (struct recording *)addr;
	return 0;
}

int recorder_start(struct traced_process *p, unsigned mode, uint64_t stack_top)
{
	p->controller->recorder.mode = mode;
	p->stack_top = stack_top;
	if (process_records(p, RECORD_WITHOUT_TRAPS) && p->loader.hook_addr != 0) {
		breakpoint_delete(p, p->loader.hook_addr, OWNER_LOADER);
		p->loader.hook_addr = 0;
	}
	return 0;
}

int recorder_add_plan(struct traced_process *p)
{
	struct recorder *recorder = &p->controller->recorder;
	if (recorder->plan_count == recorder->plan_capacity) {
		struct site_plan *grown =
			block_grow(recorder->plans, &recorder->plan_capacity, sizeof(*grown));
		if (grown == NULL)
			return -ENOMEM;
		recorder->plans = grown;
	}
	freestanding_copy(&recorder->plans[recorder->plan_count++], &p->mailbox->plan,
			  sizeof(p->mailbox->plan));
	return 0;
}

static bool has_room(const struct task *task, size_t size)
{
	const struct ring *ring = &recorder_of(task)->shared->ring;
	return ring->written - ring->consumed + size <= RING_SIZE;
}

static bool has_room_for_any(const struct task *task)
{
	return has_room(task, MAX_RAW_RECORD + RESERVE);
}

/* The reserve lasts, as a task that uses it is held before it can do so again. */
static bool may_use_reserve(const struct task *task)
{
	return process_records(task->process, RECORD_ON) && task_is_thread(task) &&
	       has_room(task, KIB);
}

/* Returns NULL unless the client has a breakpoint or a uprobe there, with a plan. */
static const struct site_plan *plan_at(const struct task *task, uint64_t addr)
{
	const struct breakpoint *breakpoint = breakpoint_find(task->process, addr);
	bool has_plan =
		breakpoint != NULL && breakpoint_is_wanted(breakpoint) && breakpoint->plan != 0;
	return has_plan ? &recorder_of(task)->plans[breakpoint->plan - 1] : NULL;
}

static void add_stack_or_hold(struct raw_record *record, struct task *task)
{
	record_add_regs(record, task);
	if (!record_add_stack(record, task))
		task->hold = EVENT_HOLD;
}

static void record_hit(struct task *task)
{
	uint64_t addr = breakpoint_for_client(task->process, task_place(task).pc);
	const struct site_plan *plan = plan_at(task, addr);
	if (plan == NULL)
		return;

	struct raw_record *record = record_begin(task, RAW_SITE, addr);
	record_add_fetches(record, task, plan);
	if ((plan->flags & PLAN_STACK) != 0)
		add_stack_or_hold(record, task);
	if ((plan->flags & PLAN_HOLD_FOR_SITE) != 0) {
		const struct site_plan *other = plan_at(task, record->values[plan->site_value]);
		if (other == NULL || (other->flags & PLAN_AWAITED) == 0)
			task->hold = EVENT_HOLD;
	}
	if ((plan->flags & PLAN_HOLD) != 0)
		task->hold = EVENT_HOLD;
	record_end(record, task);
}

/* A vfork's child that is not followed may run a resolver, and so bind a function for all. */
static void note_childs_hit(const struct task *child)
{
	const struct site_plan *plan = plan_at(child, task_place(child).pc);
	bool holds = plan != NULL && (plan->flags & PLAN_HOLD) != 0;
	struct task *parent = holds ? vm_vfork_parent(child->process, child->tid) : NULL;
	if (parent == NULL || !may_use_reserve(parent))
		return;
	record_end(record_begin(parent, RAW_MISSED_HOLD, 0), parent);
	parent->hold = EVENT_HOLD;
}

static const struct syscall_plan *plan_of_call(const struct task *task)
{
	struct proc_syscall_id id = task->call.id;
	return &recorder_of(task)->shared->calls.of[id.abi][syscall_plan_index(id.number)];
}

static struct raw_record *begin_call(const struct task *task, enum raw_kind kind)
{
	struct raw_record *record = record_begin(task, kind, (uint64_t)task->call.id.number);
	record->abi = (uint8_t)task->call.id.abi;
	return record;
}

static void record_entry(struct task *task)
{
	const struct syscall_plan *plan = plan_of_call(task);
	if ((plan->flags & PLAN_RECORDED) == 0)
		return;
	struct raw_record *record = begin_call(task, RAW_SYSENTRY);
	record_add_values(record, task->call.syscall.args, PROC_MAX_ARGS);
	record_add_copies(record, task, plan);
	if ((plan->flags & PLAN_STACK) != 0)
		add_stack_or_hold(record, task);
	record_end(record, task);
	task->call.entry_reported = true;
}

static void record_exit(const struct task *task)
{
	const struct syscall_plan *plan = plan_of_call(task);
	if ((plan->flags & PLAN_EXIT) == 0)
		return;
	struct raw_record *record = begin_call(task, RAW_SYSEXIT);

	/* waits.c may have turned an EINTR into a restart. */
	int64_t result = task->call.syscall.result;
	result = result == -EINTR ? syscall_result(&task->regs) : result;
	record_add_values(record, &result, 1);
	if (!task->call.syscall.new_image)
		record_add_copies(record, task, plan);
	record_end(record, task);
}

static void record_signal(const struct task *task)
{
	siginfo_t info = { 0 };
	PTRACE(GETSIGINFO, task->tid, 0, &info);
	info.si_signo = task->signal; /* even if the task has just been killed */
	struct raw_record *record = record_begin(task, RAW_SIGNAL, (uint64_t)task->signal);
	record_add_values(record, &info, sizeof(info) / sizeof(uint64_t));
	record_end(record, task);
}

static bool is_recorded(enum event_kind kind)
{
	return kind == EVENT_BREAKPOINT || kind == EVENT_SYSENTRY || kind == EVENT_SYSEXIT ||
	       kind == EVENT_SIGNAL;
}

void recorder_take_event(struct task *task)
{
	enum event_kind kind = task->pending_event;
	if (kind == EVENT_BREAKPOINT && !task_is_thread(task))
		note_childs_hit(task);
	if (!process_records(task->process, RECORD_ON) || !task_is_thread(task) ||
	    task->hold != EVENT_NONE || !is_recorded(kind))
		return;
	if (!has_room_for_any(task)) {
		task->hold = EVENT_HOLD;
		return;
	}

	if (kind == EVENT_BREAKPOINT)
		record_hit(task);
	else if (kind == EVENT_SIGNAL)
		record_signal(task);
	else if (kind == EVENT_SYSENTRY)
		record_entry(task);
	else
		record_exit(task);
	task_drop_pending_event(task);
}

void recorder_on_fork(struct task *parent, pid_t child)
{
	if (!may_use_reserve(parent) || SYS(tgkill, parent->process->pid, child, 0) != -ESRCH)
		return;
	record_end(record_begin(parent, RAW_FORK, (uint64_t)child), parent);
	if (!has_room_for_any(parent))
		parent->hold = EVENT_HOLD;
}

void recorder_on_broken_restart(const struct task *task)
{
	if (may_use_reserve(task))
		record_exit(task);
}

void recorder_on_exec(struct task *task)
{
	const struct traced_process *p = task->process;
	if (!process_records(p, RECORD_ON))
		return;
	if (may_use_reserve(task))
		record_exit(task);
	if (!process_records(p, RECORD_WITHOUT_NAMES))
		task->hold = EVENT_OLD_PROGRAM;
	if (p->memory_fd < 0 && tracee_peek(tracee_of(p), task_place(task).pc) == -EFAULT)
		report_failure(p, FAILURE_UNREADABLE, 0);
}

/* The kernel engine cannot tell our call from the program's. */
void recorder_on_injection(const struct task *task, long number)
{
	if (may_use_reserve(task) && process_records(task->process, RECORD_BESIDE_KERNEL))
		record_end(record_begin(task, RAW_INJECTION, (uint64_t)number), task);
}

static bool dies_of_its_signal(const struct task *task)
{
	unsigned long message = 0;
	int status = task->delivered != 0 && PTRACE(GETEVENTMSG, task->tid, 0, &message) == 0
			     ? (int)message
			     : 0;
	return WIFSIGNALED(status) && WTERMSIG(status) == task->delivered;
}

/* The kernel knows a uprobe's process by the memory of its first thread. */
static bool orphans_uprobes(const struct task *task)
{
	const struct traced_process *p = task->process;
	return task->tid == p->pid && p->tasks.live_threads > 1 &&
	       process_records(p, RECORD_BESIDE_KERNEL) &&
	       !process_records(p, RECORD_WITHOUT_TRAPS) && syscall_ends_thread(&task->regs);
}

/* The memory goes with the last thread, and a host that follows no loader has yet to see it. */
bool recorder_holds_exit(struct task *task)
{
	const struct traced_process *p = task->process;
	bool is_being_released = !p->notices.wanted;
	if (!may_use_reserve(task) || is_being_released)
		return false;
	if (process_records(p, RECORD_CRASHES) && dies_of_its_signal(task)) {
		struct raw_record *record =
			record_begin(task, RAW_CRASH, (uint64_t)task->delivered);
		record_add_regs(record, task);
		record_end(record, task);
	} else if (orphans_uprobes(task)) {
		record_end(record_begin(task, RAW_LEADER_EXITING, 0), task);
	} else if (p->tasks.live_threads > 1 || !process_records(p, RECORD_WITHOUT_TRAPS) ||
		   process_records(p, RECORD_WITHOUT_NAMES)) {
		return false;
	}
	task->pending_event = EVENT_NONE;
	task->hold = EVENT_HOLD;
	return true;
}

/* Without room, the host forgets the thread when its id is used again or its process ends. */
void recorder_on_exit(const struct task *task)
{
	if (may_use_reserve(task) && has_room(task, RESERVE / 2))
		record_end(record_begin(task, RAW_THREAD_EXIT, 0), task);
}

static bool is_hold_signal(const siginfo_t *info)
{
	return info->si_signo == SIGSTOP && info->si_code == SI_KERNEL;
}

bool recorder_is_hold_signal(const struct task *task, int signal)
{
	siginfo_t info = { 0 };
	return signal == SIGSTOP && process_records(task->process, RECORD_BESIDE_KERNEL) &&
	       PTRACE(GETSIGINFO, task->tid, 0, &info) == 0 && is_hold_signal(&info);
}

static struct task *task_with_hold_signal(struct traced_process *p)
{
	FOR_EACH_TASK(task, p)
		if (task_is_held(task) && task->stop != STOP_EXIT &&
		    task_has_queued(task, is_hold_signal))
			return task;
	return NULL;
}

/* A task takes all its signals before it runs an instruction. */
void recorder_take_hold_signals(struct traced_process *p)
{
	if (!process_records(p, RECORD_BESIDE_KERNEL))
		return;
	size_t turns = MAX_SIGNALS_AHEAD * p->tasks.threads;
	for (struct task *task; turns-- > 0 && (task = task_with_hold_signal(p)) != NULL;)
		task_run_until_held(task, PTRACE_CONT);
}
