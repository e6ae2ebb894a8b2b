/* SPDX-License-Identifier: BSD-2-Clause */
#include "control/client/yama.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "control/client/sandbox.h"
#include "control/controller/syscall_policy.h"
#include "target/live/live.h"
#include "target/live/permission.h"
#include "target/live/status.h"

#define TIMEOUT_NS	 UINT64_C(5000000000)
#define SEIZE_ATTEMPTS	 20
#define VDSO_SEARCH_SIZE (16 * KIB)

/* The si_code of a stop at a system call. */
#define AT_CALL (SIGTRAP | 0x80)

struct admission {
	struct space *space;
	pid_t controller;
	pid_t tracer; /* our own thread that runs admit() */
	pid_t tid;
	int folder; /* of `tid` */
	uint64_t deadline;
	bool seized;
	bool vanished;
	const char *obstacle; /* or NULL */
};

static void nap(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = 20000 }, NULL);
}

/* Here and below, a shortage proves nothing: the thread may be in the middle of our call. */
static bool has_exited(const struct admission *admission)
{
	char line[STAT_LINE_SIZE];
	ssize_t length = process_read_file(admission->folder, "stat", line, sizeof(line));
	return !error_is_shortage((int)length) &&
	       strchr("ZX", *stat_field(line, STAT_STATE)) != NULL;
}

/* An exit may take the thread away, and an exec may give its id to one that we do not trace. */
static bool has_vanished(const struct admission *admission)
{
	struct status status;
	int error = status_read(admission->folder, &status);
	return (error < 0 ? !error_is_shortage(error) : status.tracer == 0) ||
	       has_exited(admission);
}

/* Any thread of the host can take the stop's wait status from us, so poll for the stop itself. */
static bool await_stop(struct admission *admission, siginfo_t *info)
{
	for (;;) {
		bool stopped = ptrace(PTRACE_GETSIGINFO, admission->tid, NULL, info) == 0;
		siginfo_t status;
		waitid(P_PID, (id_t)admission->tid, &status, WSTOPPED | WNOHANG | __WALL);
		admission->vanished = !stopped && has_vanished(admission);
		if (stopped || admission->vanished || clock_now() > admission->deadline)
			return stopped;
		nap();
	}
}

static bool is_event_stop(const siginfo_t *info)
{
	return info->si_code >> 8 == PTRACE_EVENT_STOP;
}

static void resume(const struct admission *admission, enum __ptrace_request request,
		   const siginfo_t *stop)
{
	bool has_signal = !is_event_stop(stop) && stop->si_code != AT_CALL;
	ptrace(request, admission->tid, NULL, (long)(has_signal ? stop->si_signo : 0));
}

/* Stops the thread where it has no signal to take, and can be sent elsewhere. */
static bool stop_thread(struct admission *admission, siginfo_t *stop)
{
	ptrace(PTRACE_INTERRUPT, admission->tid, NULL, NULL);
	while (await_stop(admission, stop)) {
		if (is_event_stop(stop) && regs_may_redirect(admission->tid))
			return true;
		resume(admission, PTRACE_CONT, stop);
		if (clock_now() > admission->deadline)
			break;
		ptrace(PTRACE_INTERRUPT, admission->tid, NULL, NULL);
	}
	return false;
}

/* With its other signals blocked, only job control and a refusal by SIGSYS can come first. */
static bool run_to_call_stop(struct admission *admission, siginfo_t *stop)
{
	do {
		resume(admission, PTRACE_SYSCALL, stop);
		if (!await_stop(admission, stop))
			return false;
	} while (is_event_stop(stop) || stop->si_signo == SIGSTOP);
	return stop->si_code == AT_CALL;
}

static uint64_t find_instruction(struct space *space, enum proc_abi abi)
{
	if (space_refresh(space) < 0)
		return 0;
	SCOPED_VIEW(view, space);
	VECTOR_FOR(mapping, &view.layout->mappings) {
		if (strcmp(mapping->path, "[vdso]") != 0)
			continue;
		unsigned char code[VDSO_SEARCH_SIZE];
		ssize_t size = target_read(space_target(space), mapping->start, code,
					   MIN(sizeof(code), mapping->end - mapping->start));
		long at = syscall_find_instruction(code, (size_t)MAX(size, 0), abi);
		return at >= 0 ? mapping->start + (uint64_t)at : 0;
	}
	return 0;
}

/*
 * An unprivileged process can add a filter only after it has set no_new_privs. Without that, a
 * descendant with as many filters as we have has the same ones, and we can ask those.
 */
static bool filters_allow_call(int folder, enum proc_abi abi)
{
	struct status theirs;
	struct status ours;
	AUTO_CLOSE int own_folder = open("/proc/thread-self", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (status_read(folder, &theirs) < 0 || status_read(own_folder, &ours) < 0)
		return false;
	return !theirs.has_seccomp ||
	       (!theirs.no_new_privs && abi == HOST_ABI && theirs.seccomp_filters != 0 &&
		theirs.seccomp_filters == ours.seccomp_filters &&
		!sandbox_forbids(SYS_prctl, PR_SET_PTRACER, 0));
}

static bool shares_our_pids(int folder)
{
	struct stat theirs;
	struct stat ours;
	return fstatat(folder, "ns/pid", &theirs, 0) == 0 &&
	       stat("/proc/self/ns/pid", &ours) == 0 && theirs.st_ino == ours.st_ino;
}

/* Leaves the registers changed. */
static bool make_call(struct admission *admission, struct regs regs, uint64_t instruction,
		      siginfo_t *stop)
{
	uint64_t mask = 0;
	ptrace(PTRACE_GETSIGMASK, admission->tid, sizeof(mask), &mask);
	uint64_t blocked = mask | ~((uint64_t)1 << (SIGSYS - 1));
	ptrace(PTRACE_SETSIGMASK, admission->tid, sizeof(blocked), &blocked);

	struct proc_syscall call = { .number = syscall_number(regs_usual_abi(&regs), "prctl"),
				     .args = { PR_SET_PTRACER, (uint64_t)admission->controller } };
	syscall_prepare(&regs, instruction, &call);
	regs_store(admission->tid, &regs);
	bool entered = run_to_call_stop(admission, stop);
	bool done = entered && run_to_call_stop(admission, stop) &&
		    regs_fetch(admission->tid, &regs) == 0 && syscall_result(&regs) == 0;
	ptrace(PTRACE_SETSIGMASK, admission->tid, sizeof(mask), &mask);
	return done;
}

/* Returns the obstacle, or NULL. */
static const char *name_controller(struct admission *admission, const struct regs *regs,
				   siginfo_t *stop)
{
	enum proc_abi abi = regs_usual_abi(regs);
	uint64_t instruction = find_instruction(admission->space, abi);
	if (!shares_our_pids(admission->folder))
		return "it is in another pid namespace";
	if (!filters_allow_call(admission->folder, abi))
		return "its seccomp filter might kill it for the call";
	if (instruction == 0 || !make_call(admission, *regs, instruction, stop))
		return "the call failed";
	return NULL;
}

/*
 * The kernel refuses a dead thread with EPERM. A seize that has waited for an exec finds the thread
 * dead, and another under its id.
 */
static void seize(struct admission *admission)
{
	for (int attempt = 0; !admission->seized && attempt < SEIZE_ATTEMPTS; attempt++)
		admission->seized = ptrace(PTRACE_SEIZE, admission->tid, NULL,
					   (long)PTRACE_O_TRACESYSGOOD) == 0;
	admission->vanished = !admission->seized && (errno == ESRCH || has_exited(admission));
}

/* Runs in a thread of its own, whose exit detaches from a target that never stopped. */
static void *admit(void *arg)
{
	struct admission *admission = arg;
	admission->tracer = gettid();
	seize(admission);
	siginfo_t stop;
	admission->obstacle = "it did not stop";
	if (!admission->seized || !stop_thread(admission, &stop))
		return NULL;

	struct regs regs;
	if (regs_fetch(admission->tid, &regs) == 0) {
		admission->deadline = clock_now() + TIMEOUT_NS;
		admission->obstacle = name_controller(admission, &regs, &stop);
		if (syscall_was_interrupted(&regs) && syscall_wait_kind(&regs) == WAIT_ENDLESS)
			syscall_restart(&regs);
		regs_store(admission->tid, &regs);
	} else {
		admission->obstacle = "its registers cannot be read";
	}

	/* An exec or an exit in another thread kills even a stopped one. Then this fails too. */
	admission->vanished |= ptrace(PTRACE_DETACH, admission->tid, NULL, NULL) < 0;
	return NULL;
}

/*
 * The kernel wakes pthread_join() before it detaches the exiting thread from its tracee. Until the
 * thread's id is free, the target may refuse the next tracer.
 */
static void await_tracer_exit(pthread_t thread, const struct admission *admission)
{
	pthread_join(thread, NULL);
	uint64_t deadline = clock_now() + TIMEOUT_NS;
	while (admission->vanished && tgkill(getpid(), admission->tracer, 0) == 0 &&
	       clock_now() < deadline)
		nap();
}

/* A handler of SIGCHLD that ran now would be told of the stops. */
static int run_without_signals(struct admission *admission)
{
	sigset_t all;
	sigset_t before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pthread_t thread;
	int error = thread_start(&thread, 0, admit, admission);
	if (error == 0)
		await_tracer_exit(thread, admission);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return error;
}

/*
 * A thread that exits has no address space for as long as it takes to free that, and is not yet a
 * zombie. Yama refuses it all the while, so wait until the process is gone or has a live thread.
 */
static int open_thread(struct admission *admission)
{
	struct target *target = space_target(admission->space);
	for (;;) {
		int folder = process_open_live(live_target_process(target), &admission->tid);
		if (folder != -ESRCH || target_has_exited(target) ||
		    clock_now() > admission->deadline)
			return folder;
		nap();
	}
}

int yama_admit(struct space *space, pid_t controller)
{
	if (permission_yama_scope() != YAMA_DESCENDANTS)
		return 0;
	struct admission admission = { .space = space,
				       .controller = controller,
				       .deadline = clock_now() + TIMEOUT_NS };
	AUTO_CLOSE int folder = open_thread(&admission);
	if (folder < 0)
		return error_is_shortage(folder) ? folder : folder == -ESRCH;
	admission.folder = folder;

	int error = run_without_signals(&admission);
	if (error < 0)
		return error;
	if (admission.vanished || !admission.seized || admission.obstacle == NULL)
		return admission.vanished || admission.seized;
	return fail(
		EPERM,
		"no permission to trace process %d: kernel.yama.ptrace_scope is 1, and it cannot "
		"be made to admit our controller, as %s; start it with proc_create(), set that "
		"to 0 with sysctl, or run with CAP_SYS_PTRACE",
		space_target(space)->pid, admission.obstacle);
}
