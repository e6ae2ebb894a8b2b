/* SPDX-License-Identifier: BSD-2-Clause */
#include "unwind/stepper.h"

#include <elf.h>
#include <regex.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "unwind/shadow_stack.h"
#include "unwind/stacks.h"

#define MAX_TASKS   32
#define MAX_REPORTS 40
#define COPY_SIZE   0x8000
#define USER32_CS   0x23

/* longjmp() takes fewer instructions than this from the first register that it loads to its jump.
 */
#define MAX_TRANSIT 32

enum form {
	FORM_LIVE,
	FORM_COPY,
	FORM_SHORT_COPY,
	FORM_RECORDED,
	FORMS
};

static const char *const form_names[] = { "live", "copy", "short copy", "recorded" };

/* A walk that differs from the stack. It may be the one that the thread is about to jump to. */
struct suspect {
	struct stack walk;
	enum form form;
	const struct shadow_frame *truth;
	size_t step;
};

struct task {
	pid_t tid;
	size_t steps;
	int signal; /* that is being delivered */
	struct moment moment;
	struct shadow_stack stack;
	struct suspect suspects[FORMS * (MAX_TRANSIT + 1)];
	size_t suspect_count;
};

struct stepper {
	pid_t pid;
	struct proc_handle *handle;
	struct proc_recording *recording;
	uint64_t time; /* of the recording's latest mappings */
	struct task tasks[MAX_TASKS];
	struct step_tally tally;
	uint64_t reported[MAX_REPORTS];
	size_t report_count;
	uint64_t random;
	regex_t excused;
	uint64_t interruption_handler; /* or 0 */
	bool was_interrupted[0x40000]; /* by the low bits of the pc */

	/* Of the task that is being looked at */
	struct proc_regs regs;
	unsigned char copy[COPY_SIZE];
	size_t copy_size;
};

static size_t read_memory(pid_t tid, uint64_t addr, void *buffer, size_t size)
{
	ssize_t got = process_vm_readv(tid, &(struct iovec){ buffer, size }, 1,
				       &(struct iovec){ (void *)addr, size }, 1, 0);
	return got > 0 ? (size_t)got : 0;
}

/* Takes what a sample of perf_event_open() has: the general registers, and the stack above. */
static struct moment take_sample(struct stepper *stepper, pid_t tid)
{
	struct user_regs_struct r;
	ENSURE(ptrace(PTRACE_GETREGS, tid, NULL, &r) == 0, "no registers");
	const struct proc_regs wide = { .known = 0xffff,
					.dwarf = { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp,
						   r.rsp, r.r8, r.r9, r.r10, r.r11, r.r12, r.r13,
						   r.r14, r.r15 } };
	const struct proc_regs narrow = { .known = 0xff,
					  .dwarf = { (uint32_t)r.rax, r.rcx, r.rdx, r.rbx, r.rsp,
						     r.rbp, r.rsi, r.rdi } };
	stepper->regs = r.cs == USER32_CS ? narrow : wide;
	struct moment moment = { .pc = stepper->regs.pc = r.rip,
				 .sp = stepper->regs.sp = r.rsp,
				 .word_size = r.cs == USER32_CS ? 4 : 8 };
	read_memory(tid, r.rip, moment.code, sizeof(moment.code));
	stepper->copy_size = read_memory(tid, r.rsp, stepper->copy, COPY_SIZE);
	memcpy(&moment.top, stepper->copy, moment.word_size);
	return moment;
}

/* Whether the callers in a walk are true, and all of them if it says so. */
static bool agrees(const struct stack *walk, const struct shadow_frame *truth)
{
	for (size_t i = 1; i < walk->count; i++, truth = truth->caller)
		if (truth == NULL || truth->addr != walk->frames[i].addr)
			return false;
	return truth == NULL || walk->end != PROC_STACK_COMPLETE;
}

static void print_frame(const struct stepper *stepper, uint64_t addr)
{
	char name[64];
	GElf_Sym symbol;
	const prmap_t *map = proc_addr2map(stepper->handle, addr);
	if (proc_addr2sym(stepper->handle, addr, name, sizeof(name), &symbol) == 0)
		printf(" %s+%#" PRIx64, name, addr - symbol.st_value);
	else if (map != NULL)
		printf(" %s@%#" PRIx64, basename(map->pr_mapname),
		       addr - map->pr_vaddr + map->pr_offset);
	else
		printf(" %#" PRIx64, addr);
}

/* Leaves out faults close to an earlier one. */
static void report(struct stepper *stepper, const char *fault, const struct suspect *suspect)
{
	uint64_t place =
		suspect->walk.frames[suspect->walk.count - 1].addr / 64 + (uint64_t)*fault +
		(suspect->walk.end == PROC_STACK_GUESSED ? suspect->walk.frames[0].addr / 256 : 0);
	for (size_t i = 0; i < stepper->report_count; i++)
		if (stepper->reported[i] == place)
			return;
	if (stepper->report_count == MAX_REPORTS)
		return;
	stepper->reported[stepper->report_count++] = place;

	printf("%s (%s, end %d):", fault, form_names[suspect->form], suspect->walk.end);
	for (size_t i = 0; i < suspect->walk.count; i++)
		print_frame(stepper, suspect->walk.frames[i].addr);
	printf("\n    true callers:");
	for (const struct shadow_frame *frame = suspect->truth; frame; frame = frame->caller)
		print_frame(stepper, frame->addr);
	printf("\n");
}

/* Judges the suspects from before step `before`. `landing` is where a jump has led, or NULL. */
static void settle(struct stepper *stepper, struct task *task, size_t before,
		   const struct shadow_frame *landing)
{
	size_t count = 0;
	for (; count < task->suspect_count && task->suspects[count].step < before; count++) {
		const struct suspect *suspect = &task->suspects[count];
		if (landing == NULL || (!agrees(&suspect->walk, landing) &&
					!agrees(&suspect->walk, landing->caller))) {
			stepper->tally.wrong++;
			report(stepper, "WRONG", suspect);
		}
	}
	task->suspect_count -= count;
	memmove(task->suspects, task->suspects + count,
		count > 0 ? task->suspect_count * sizeof(*task->suspects) : 0);
}

static struct proc_handle *recorded_handle(struct stepper *stepper)
{
	struct proc_handle *handle =
		proc_recording_at(stepper->recording, stepper->pid, stepper->time);
	ENSURE(handle != NULL, "%s", proc_errmsg());
	return handle;
}

static void record_mappings(struct stepper *stepper)
{
	ENSURE(proc_recording_add_process(stepper->recording, stepper->pid, ++stepper->time) == 0,
	       "%s", proc_errmsg());
}

static void walk_as(struct stepper *stepper, enum form form, struct stack *walk)
{
	struct proc_unwind_options options = { .size = sizeof(options), .regs = &stepper->regs };
	if (form != FORM_LIVE) {
		options.stack = stepper->copy;
		options.stack_addr = stepper->regs.sp;
		options.stack_size = stepper->copy_size;
	}
	if (form == FORM_SHORT_COPY)
		options.stack_size %= 1 + next_random(&stepper->random) % 1024;
	struct proc_handle *handle =
		form == FORM_RECORDED ? recorded_handle(stepper) : stepper->handle;
	ssize_t count = proc_unwind_opts(handle, &options, walk->frames, MAX_FRAMES, &walk->end);
	ENSURE(count > 0, "%s", proc_errmsg());
	walk->count = (size_t)count;
}

static bool has_all(const struct stepper *stepper, const struct task *task, enum form form)
{
	for (const struct shadow_frame *frame = task->stack.callers; frame != NULL;
	     frame = frame->caller)
		if (form != FORM_LIVE &&
		    frame->slot - task->moment.sp + 8 > stepper->copy_size + 8 &&
		    frame->slot + 8 != task->moment.sp)
			return false;
	return form != FORM_SHORT_COPY;
}

/* Assembly functions may have no size, so this takes the nearest symbol before the address. */
static bool is_excused(const struct stepper *stepper, uint64_t addr)
{
	char name[64];
	GElf_Sym symbol;
	for (uint64_t back = 0; back < 64; back++)
		if (proc_addr2sym(stepper->handle, addr - back, name, sizeof(name), &symbol) == 0)
			return regexec(&stepper->excused, name, 0, NULL, 0) == 0;
	return false;
}

static bool is_switching(const struct stepper *stepper, const struct shadow_frame *caller)
{
	return is_excused(stepper, stepper->regs.pc) ||
	       (caller != NULL && is_excused(stepper, caller->addr));
}

static void note_incomplete(struct stepper *stepper, const struct suspect *suspect)
{
	if (is_switching(stepper, suspect->truth))
		return;
	stepper->tally.incomplete++;
	report(stepper, "incomplete", suspect);
}

static void compare_walks(struct stepper *stepper, struct task *task)
{
	bool is_complete = true;
	for (enum form form = 0; form < FORMS; form++) {
		struct suspect *suspect = &task->suspects[task->suspect_count];
		suspect->form = form;
		suspect->truth = task->stack.callers;
		suspect->step = task->steps;
		walk_as(stepper, form, &suspect->walk);
		enum proc_stack_end end = suspect->walk.end;
		if (end != PROC_STACK_GUESSED && !agrees(&suspect->walk, task->stack.callers))
			task->suspect_count++;
		if (end != PROC_STACK_COMPLETE && is_complete && has_all(stepper, task, form)) {
			is_complete = false;
			note_incomplete(stepper, suspect);
		}
	}
}

static void resume(struct task *task, int signal)
{
	task->signal = signal;
	ptrace(PTRACE_SINGLESTEP, task->tid, NULL, (long)signal);
}

/* Go parks a goroutine for good there, and starts the thread's own stack afresh. */
static bool is_in_mcall(const struct stepper *stepper, uint64_t pc)
{
	char name[64];
	GElf_Sym symbol;
	return proc_addr2sym(stepper->handle, pc, name, sizeof(name), &symbol) == 0 &&
	       strcmp(name, "runtime.mcall") == 0;
}

/* Returns the signal for the next step, or 0. */
static int choose_signal(struct stepper *stepper, const struct task *task)
{
	bool *was_interrupted =
		&stepper->was_interrupted[task->moment.pc % COUNT(stepper->was_interrupted)];
	if (stepper->interruption_handler == 0 || *was_interrupted ||
	    is_switching(stepper, task->stack.callers))
		return 0;
	*was_interrupted = true;
	return SIGWINCH;
}

static void on_step(struct stepper *stepper, struct task *task)
{
	struct moment now = take_sample(stepper, task->tid);
	bool has_moved = now.pc != task->moment.pc || now.sp != task->moment.sp;
	if (task->signal == SIGWINCH ? now.pc == stepper->interruption_handler && has_moved
				     : task->signal != 0 && now.sp - task->moment.sp + 256 > 512)
		shadow_enter_handler(&task->stack, &task->moment, &now);
	else if (task->steps > 0 && has_moved && shadow_step(&task->stack, &task->moment, &now))
		settle(stepper, task, SIZE_MAX,
		       &(struct shadow_frame){ .addr = now.pc, .caller = task->stack.callers });
	if (task->stack.has_loaded_sp && is_in_mcall(stepper, now.pc))
		task->stack.callers = NULL;
	if (proc_addr2map(recorded_handle(stepper), now.pc) == NULL)
		record_mappings(stepper);
	task->moment = now;
	task->steps++;
	stepper->tally.steps++;
	if (task->steps >= MAX_TRANSIT)
		settle(stepper, task, task->steps - MAX_TRANSIT, NULL);
	compare_walks(stepper, task);
	resume(task, choose_signal(stepper, task));
}

/* A tid of 0 gives an unused task. */
static struct task *find_task(struct stepper *stepper, pid_t tid)
{
	for (size_t i = 0; i < MAX_TASKS; i++)
		if (stepper->tasks[i].tid == tid)
			return &stepper->tasks[i];
	return NULL;
}

/* A child of vfork() goes on with its parent's stack, and a thread starts with an empty one. */
static void on_child(struct stepper *stepper, struct task *parent)
{
	unsigned long tid;
	ptrace(PTRACE_GETEVENTMSG, parent->tid, NULL, &tid);
	siginfo_t info;
	if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) != 0) /* it has yet to stop */
		waitpid((pid_t)tid, NULL, __WALL);
	struct task *child = find_task(stepper, 0);
	ENSURE(child != NULL, "too many threads");
	child->tid = (pid_t)tid;
	child->steps = 0;
	child->signal = 0;
	bool same_stack = take_sample(stepper, child->tid).sp == parent->moment.sp;
	child->stack = same_stack ? parent->stack : (struct shadow_stack){ 0 };
	on_step(stepper, child);
	resume(parent, 0);
}

/* Returns false once the program has ended. */
static bool await_event(struct stepper *stepper)
{
	int status;
	pid_t tid = waitpid(-1, &status, __WALL);
	ENSURE(tid > 0, "the program is lost");
	struct task *task = find_task(stepper, tid);
	if (task == NULL) /* a child whose parent has yet to report it */
		return true;

	if (!WIFSTOPPED(status)) {
		ENSURE(status == 0, "the program has ended with status %#x", status);
		settle(stepper, task, SIZE_MAX, NULL);
		task->tid = 0;
		return tid != stepper->pid;
	}
	if (status >> 16 != 0)
		on_child(stepper, task);
	else if (WSTOPSIG(status) == SIGTRAP)
		on_step(stepper, task);
	else
		resume(task, WSTOPSIG(status));
	return true;
}

static void await_trap(pid_t pid)
{
	int status;
	ENSURE(waitpid(pid, &status, 0) == pid && WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP,
	       "the program has not stopped");
}

/* Returns the process, stopped after the exec. */
static pid_t start_traced(const char *command)
{
	char *argv[16] = { NULL };
	char *words = format("%s", command);
	for (size_t i = 0; i < COUNT(argv) - 1; i++)
		argv[i] = strsep(&words, " ");
	pid_t pid = fork();
	if (pid == 0) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execvp(argv[0], argv);
		_exit(127);
	}
	await_trap(pid);
	ptrace(PTRACE_SETOPTIONS, pid, NULL,
	       PTRACE_O_TRACECLONE | PTRACE_O_TRACEVFORK | PTRACE_O_EXITKILL);
	return pid;
}

static uint64_t entry_of(struct stepper *stepper)
{
	size_t word_size = take_sample(stepper, stepper->pid).word_size;
	return strtoull(
		sh("od -An -v -w%zu -tx%zu /proc/%d/auxv | awk '$1 ~ /^0*%x$/ { print $2 }'",
		   2 * word_size, word_size, stepper->pid, AT_ENTRY),
		NULL, 16);
}

static void run_to(pid_t pid, uint64_t entry)
{
	long code = ptrace(PTRACE_PEEKTEXT, pid, entry, NULL);
	ptrace(PTRACE_POKETEXT, pid, entry, 0xccL);
	ptrace(PTRACE_CONT, pid, NULL, NULL);
	await_trap(pid);
	ptrace(PTRACE_POKETEXT, pid, entry, code);
	ptrace(PTRACE_POKEUSER, pid, offsetof(struct user_regs_struct, rip), entry);
}

static void stop_all(struct stepper *stepper)
{
	if (find_task(stepper, stepper->pid) == NULL)
		return;
	kill(stepper->pid, SIGKILL);
	while (waitpid(-1, NULL, __WALL) > 0)
		continue;
}

struct step_tally step_through(const char *command, enum step_start start, size_t max_steps,
			       const char *excused)
{
	struct stepper *stepper = calloc(1, sizeof(*stepper));
	ENSURE(stepper != NULL, "out of memory");
	stepper->random = 1;
	ENSURE(regcomp(&stepper->excused, format("^(%s)$", excused), REG_EXTENDED | REG_NOSUB) == 0,
	       "bad expression");
	stepper->pid = stepper->tasks[0].tid = start_traced(command);
	if (start == FROM_ENTRY)
		run_to(stepper->pid, entry_of(stepper));
	stepper->handle = attach(stepper->pid, PATTACH_RDONLY);
	if (start == FROM_GO_MAIN) {
		run_to(stepper->pid, addr_of(stepper->handle, "a.out", "runtime.main"));
		struct moment entry = take_sample(stepper, stepper->pid);
		shadow_enter(&stepper->tasks[0].stack, &entry);
	}
	GElf_Sym handler;
	if (proc_name2sym(stepper->handle, "a.out", "on_interruption", &handler, NULL) == 0)
		stepper->interruption_handler = handler.st_value;
	stepper->recording = proc_recording_create(NULL);
	ENSURE(stepper->recording != NULL, "%s", proc_errmsg());
	record_mappings(stepper);

	on_step(stepper, &stepper->tasks[0]);
	while (stepper->tally.steps < max_steps && await_event(stepper))
		continue;
	stop_all(stepper);

	struct step_tally tally = stepper->tally;
	proc_free(stepper->handle);
	proc_recording_destroy(stepper->recording);
	regfree(&stepper->excused);
	free(stepper);
	return tally;
}
