/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Under Yama, as in the guests, the host traces one thread of the target for a moment. These cases
 * take that thread away before the first of the host's calls of ptrace(), and after each in turn.
 */
#include <stdarg.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "control/subjects.h"

/* The thread is stopped at the third step, and can then do nothing by itself. */
#define STEPS_WHILE_RUNNING 2
#define ALL_STEPS	    100

typedef void departure_fn(pid_t tid);

static struct target target;
static departure_fn *departure; /* NULL once it has run */
static int steps_left;

static void take_step(pid_t tid)
{
	if (departure != NULL && steps_left-- == 0) {
		departure(tid);
		departure = NULL;
	}
}

/* Hides the C library's. A call that fails is no step, as the library polls with such calls. */
long ptrace(enum __ptrace_request request, ...)
{
	va_list args;
	va_start(args, request);
	pid_t tid = va_arg(args, pid_t);
	void *addr = va_arg(args, void *);
	void *data = va_arg(args, void *);
	va_end(args);

	if (request == PTRACE_SEIZE)
		take_step(tid);
	long result = syscall(SYS_ptrace, request, tid, addr, data);
	if (result == 0)
		take_step(tid);
	return result;
}

static void await_death(pid_t tid)
{
	for (int round = 0; strchr("ZX", *status_field(tid, "State")) == NULL; round++) {
		ATF_REQUIRE_MSG(round < 30000, "thread %d is still alive", tid);
		usleep(1000);
	}
}

static void await_new_program(pid_t tid)
{
	(void)tid;
	ATF_REQUIRE_STREQ("ready", target_ask(&target, "go"));
}

/* An exec would wait for the tracer of a thread other than the main one to let go of it. */
static void end_thread(pid_t tid)
{
	nudge(&target);
	await_death(tid);
}

static void kill_process(pid_t tid)
{
	kill(target.pid, SIGKILL);
	await_death(tid);
}

static void depart_at_each_step(const char *parts, departure_fn *how, int steps)
{
	const char *program = build_for_ordinary_user(CC_64, "departure");
	for (int step = 0; step < steps; step++) {
		target = start(format("%s %s", program, parts));
		departure = how;
		steps_left = step;
		struct proc_handle *handle;
		int error = proc_attach(target.pid, 0, &handle);
		bool departed = departure == NULL;
		departure = NULL;

		int expected = departed && how == kill_process ? ESRCH : 0;
		ATF_REQUIRE_MSG(error == expected, "step %d: error %d: %s", step, error,
				proc_errmsg());
		if (error == 0) {
			REQUIRE_HEX(PS_STOP, proc_state(handle));
			REQUIRE_OK(proc_detach(handle, 0));
			REQUIRE_HEX(0, waitpid(target.pid, NULL, WNOHANG));
		}
		target_stop(&target);
		if (!departed) {
			ATF_REQUIRE(yama_wants_ancestors() ? step > STEPS_WHILE_RUNNING
							   : step == 0);
			return;
		}
	}
}

TEST(main_thread_is_replaced_by_an_exec)
{
	depart_at_each_step("rest exec", await_new_program, ALL_STEPS);
}

TEST(other_thread_is_ended_by_an_exec)
{
	depart_at_each_step("gone rest exec", end_thread, ALL_STEPS);
}

TEST(thread_changes_its_id_by_an_exec)
{
	depart_at_each_step("gone exec", await_new_program, STEPS_WHILE_RUNNING);
}

TEST(main_thread_exits)
{
	depart_at_each_step("exit rest", end_thread, STEPS_WHILE_RUNNING);
}

TEST(process_is_killed)
{
	depart_at_each_step("rest exec", kill_process, ALL_STEPS);
}

static struct rlimit descriptor_limit;

static void use_up_descriptors(pid_t tid)
{
	(void)tid;
	ATF_REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, descriptor_limit.rlim_max }) ==
		    0);
}

/* A thread whose state cannot be read has not gone, and must get its registers and mask back. */
TEST(host_runs_out_of_descriptors)
{
	const char *program = build_for_ordinary_user(CC_64, "departure");
	ATF_REQUIRE(getrlimit(RLIMIT_NOFILE, &descriptor_limit) == 0);
	for (int step = 0; step < ALL_STEPS && departure == NULL; step++) {
		/* On one processor too, the host is to go on first after it has resumed the thread.
		 */
		target = start(format("chrt --batch 0 %s exec", program));
		const char *mask = status_field(target.pid, "SigBlk");
		departure = use_up_descriptors;
		steps_left = step;
		struct proc_handle *handle;
		int error = proc_attach(target.pid, 0, &handle);
		ATF_REQUIRE(setrlimit(RLIMIT_NOFILE, &descriptor_limit) == 0);
		if (error == 0)
			REQUIRE_OK(proc_detach(handle, 0));

		ATF_REQUIRE_STREQ(mask, status_field(target.pid, "SigBlk"));
		await_new_program(target.pid);
		target_stop(&target);
	}
}
