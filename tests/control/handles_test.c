/* SPDX-License-Identifier: BSD-2-Clause */
/* Creating and attaching, the states of a handle, and refusals. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "control/subjects.h"

TEST(created_target_is_stopped_with_program_and_loader_known)
{
	struct proc_handle *handle = create("true");
	REQUIRE_HEX(PS_STOP, proc_state(handle));
	ATF_REQUIRE_STREQ(format("%d", getpid()), status_field(proc_getpid(handle), "PPid"));
	ATF_REQUIRE(proc_name2map(handle, "a.out") != NULL);
	ATF_REQUIRE(proc_name2map(handle, "libc.so") == NULL);

	unsigned long pc;
	char path[PATH_MAX];
	REQUIRE_OK(proc_regget(handle, REG_PC, &pc));
	ATF_REQUIRE(proc_objname(handle, pc, path, sizeof(path)) != NULL);
	REQUIRE_CONTAINS(path, "ld-linux");

	REQUIRE_HEX(0, run_to_end(handle).status);
	REQUIRE_HEX(PS_UNDEAD, proc_state(handle));
	proc_free(handle);
	require_no_children();
}

static void redirect_output(void *path)
{
	closefrom(1);
	if (open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600) != 1)
		_exit(1);
}

static char *run_shell(char *const *envp)
{
	char *argv[] = { "sh", "-c", "echo $WORD", NULL };
	struct proc_handle *handle;
	REQUIRE_OK(
		proc_create("sh", argv, envp, (proc_child_func *)redirect_output, "out", &handle));
	REQUIRE_HEX(0, run_to_end(handle).status);
	proc_free(handle);
	return sh("cat out");
}

TEST(child_gets_its_environment_and_is_prepared)
{
	setenv("WORD", "inherited", 1);
	ATF_REQUIRE_STREQ("inherited", run_shell(NULL));
	ATF_REQUIRE_STREQ("given", run_shell((char *[]){ "WORD=given", NULL }));
}

TEST(failed_exec_gives_its_errno_and_leaves_nothing)
{
	sh("touch plain");
	size_t descriptors = open_descriptors();
	char *argv[] = { "x", NULL };
	struct proc_handle *handle = (struct proc_handle *)argv;
	REQUIRE_FAILS(proc_create("no-such-program", argv, NULL, NULL, NULL, &handle), ENOENT,
		      ENOENT, "cannot run no-such-program");
	ATF_REQUIRE(handle == NULL);
	REQUIRE_FAILS(proc_create("./plain", argv, NULL, (proc_child_func *)redirect_output, "out",
				  &handle),
		      EACCES, EACCES, "cannot run ./plain");
	REQUIRE_FAILS(proc_create("true", argv, NULL, (proc_child_func *)redirect_output,
				  "/no/such", &handle),
		      ESRCH, ESRCH, "exited with status 1");
	REQUIRE_COUNT(descriptors, open_descriptors());
	require_no_children();
}

TEST(detached_child_runs_on_as_the_hosts_own)
{
	struct proc_handle *handle = create("false");
	pid_t pid = proc_getpid(handle);
	REQUIRE_OK(proc_detach(handle, 0));
	int status;
	REQUIRE_HEX(pid, waitpid(pid, &status, 0));
	REQUIRE_HEX(W_EXITCODE(1, 0), status);

	REQUIRE_OK(proc_detach(create("sleep 1000"), PRELEASE_KILL));
	require_no_children();
}

static bool is_readable(int fd, int timeout)
{
	return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, timeout) == 1;
}

TEST(requested_stop_stops_every_thread_and_shows_on_the_descriptor)
{
	build(CC_64, "spinner");
	struct target target = start("./spinner 3");
	struct proc_handle *handle = attach(target.pid, PATTACH_NOSTOP);
	REQUIRE_HEX(PS_RUN, proc_state(handle));
	ATF_REQUIRE(!is_readable(proc_event_fd(handle), 0));

	REQUIRE_OK(proc_stop(handle));
	ATF_REQUIRE(is_readable(proc_event_fd(handle), -1));
	errno = EINTR;
	REQUIRE_HEX(PS_STOP, proc_wstatus(handle));
	ATF_REQUIRE(errno != EINTR);
	REQUIRE_HEX(PR_REQUESTED, proc_getlwpstatus(handle)->pr_why);
	ATF_REQUIRE(WIFSTOPPED(proc_getwstat(handle)));
	REQUIRE_HEX(target.pid, proc_stopped_thread(handle));

	pid_t tids[8];
	REQUIRE_COUNT(4, proc_threads(handle, NULL, 0));
	REQUIRE_COUNT(4, proc_threads(handle, tids, COUNT(tids)));
	for (size_t i = 0; i < 4; i++) {
		struct proc_regs regs;
		REQUIRE_CONTAINS(status_field(tids[i], "State"), "tracing stop");
		REQUIRE_OK(proc_get_regs(handle, tids[i], &regs));
		REQUIRE_CONTAINS(syscall_line(tids[i]),
				 format("%#" PRIx64 " %#" PRIx64, regs.sp, regs.pc));
	}
	REQUIRE_OK(proc_continue(handle));
	ATF_REQUIRE(!is_readable(proc_event_fd(handle), 0));
	proc_free(handle);
	target_stop(&target);
}

TEST(calls_in_the_wrong_state_fail_and_change_nothing)
{
	build(CC_64, "callee");
	struct target target = start("./callee");
	struct proc_handle *handle = attach(target.pid, 0);
	unsigned long value = 5;
	struct proc_regs regs;
	struct proc_syscall call;
	REQUIRE_FAILS(proc_get_regs(handle, getpid(), &regs), -1, ESRCH, "no thread");
	REQUIRE_FAILS(proc_regget(handle, (proc_reg_t)9, &value), -1, EINVAL, "proc_reg_t");
	REQUIRE_FAILS(proc_get_syscall(handle, &call), -1, EINVAL, "system call");
	REQUIRE_FAILS(proc_set_stops(handle, 1U << 31), -1, EINVAL, "PROC_STOP_");
	REQUIRE_FAILS(proc_detach(handle, 3), EINVAL, EINVAL, "reason");

	REQUIRE_OK(proc_continue(handle));
	REQUIRE_FAILS(proc_continue(handle), -1, EBUSY, "not stopped");
	REQUIRE_FAILS(proc_regget(handle, REG_PC, &value), -1, EBUSY, "not stopped");
	REQUIRE_FAILS(proc_regset(handle, REG_PC, 0), -1, EBUSY, "not stopped");
	REQUIRE_FAILS(proc_bkptexec(handle, 0), -1, EBUSY, "not stopped");
	REQUIRE_FAILS(proc_stopped_thread(handle), -1, EBUSY, "not stopped");
	REQUIRE_FAILS(proc_getlwpstatus(handle), NULL, EBUSY, "not stopped");
	REQUIRE_HEX(5, value);
	ATF_REQUIRE_STREQ("21 as built", target_ask(&target, "go"));
	proc_free(handle);
	target_stop(&target);
}

TEST(read_only_handle_reads_and_nothing_else)
{
	build(CC_64, "callee");
	struct target target = start("./callee");
	struct proc_handle *handle = attach(target.pid, PATTACH_RDONLY);
	REQUIRE_HEX(PS_RUN, proc_state(handle));
	REQUIRE_HEX(0, tracer_of(target.pid));
	REQUIRE_COUNT(1, proc_threads(handle, NULL, 0));
	struct proc_handle *controlling = attach(target.pid, PATTACH_NOSTOP);

	char text[16];
	uint64_t note = addr_of(handle, "a.out", "note");
	REQUIRE_COUNT(sizeof(text), proc_read(handle, text, sizeof(text), note));
	ATF_REQUIRE_STREQ("as built", text);

	unsigned long saved;
	REQUIRE_OK(proc_clearflags(handle, PATTACH_RDONLY));
	REQUIRE_OK(proc_setflags(handle, 0x40));
	REQUIRE_HEX(0x40, proc_getflags(handle));
	REQUIRE_FAILS(proc_write(handle, "x", 1, note), -1, EPERM, "read-only");
	REQUIRE_FAILS(proc_bkptset(handle, addr_of(handle, "a.out", "sum"), &saved), -1, EPERM,
		      "read-only");
	REQUIRE_FAILS(proc_wstatus(handle), -1, EPERM, "read-only");
	REQUIRE_FAILS(proc_detach(handle, PRELEASE_KILL), EPERM, EPERM, "read-only");
	ATF_REQUIRE_STREQ("21 as built", target_ask(&target, "go"));
	proc_free(controlling);
	target_stop(&target);
}

TEST(null_handle_is_a_failure)
{
	unsigned long value;
	REQUIRE_FAILS(proc_attach(1, 0, NULL), EINVAL, EINVAL, "NULL");
	REQUIRE_FAILS(proc_create(NULL, NULL, NULL, NULL, NULL, NULL), EINVAL, EINVAL, "NULL");
	REQUIRE_FAILS(proc_detach(NULL, 0), EINVAL, EINVAL, "NULL");
	REQUIRE_FAILS(proc_setflags(NULL, 0), EINVAL, EINVAL, "NULL");
	REQUIRE_FAILS(proc_getpid(NULL), -1, EINVAL, "NULL");
	REQUIRE_FAILS(proc_getmodel(NULL), -1, EINVAL, "NULL");
	REQUIRE_FAILS(proc_state(NULL), -1, EINVAL, "NULL");
	REQUIRE_FAILS(proc_continue(NULL), -1, EINVAL, "NULL");
	REQUIRE_FAILS(proc_wstatus(NULL), -1, EINVAL, "NULL");
	REQUIRE_FAILS(proc_getwstat(NULL), -1, EINVAL, "NULL");
	REQUIRE_FAILS(proc_read(NULL, &value, 1, 0), -1, EINVAL, "NULL");
	REQUIRE_FAILS(proc_regget(NULL, REG_PC, &value), -1, EINVAL, "NULL");
	REQUIRE_FAILS(proc_bkptset(NULL, 1, &value), -1, EINVAL, "NULL");
	REQUIRE_FAILS(proc_rdagent(NULL), NULL, EINVAL, "NULL");
	REQUIRE_FAILS(proc_name2ctf(NULL, "a.out"), NULL, EINVAL, "NULL");
	REQUIRE_FAILS(rd_reset(NULL), RD_ERR, EINVAL, "NULL");
	proc_free(NULL);
	rd_delete(NULL);
}

TEST(signal_name_is_cut_to_fit)
{
	char name[64];
	ATF_REQUIRE_STREQ(strsignal(SIGSEGV), proc_signame(SIGSEGV, name, sizeof(name)));
	ATF_REQUIRE_STREQ("Segment", proc_signame(SIGSEGV, name, 8));
}

TEST(impossible_targets_are_refused)
{
	build(CC_64, "spinner");
	struct target target = start("./spinner 1");
	struct proc_handle *first = attach(target.pid, 0);
	pid_t tracer = tracer_of(target.pid);
	pid_t tids[2];
	REQUIRE_COUNT(2, proc_threads(first, tids, COUNT(tids)));

	struct proc_handle *handle;
	REQUIRE_FAILS(proc_attach(0, 0, &handle), EINVAL, EINVAL, "not a process id");
	REQUIRE_FAILS(proc_attach(getpid(), 0, &handle), EINVAL, EINVAL, "itself");
	REQUIRE_FAILS(proc_attach(tids[1], 0, &handle), EINVAL, EINVAL, "is a thread");
	REQUIRE_FAILS(proc_attach(target.pid, 0, &handle), EBUSY, EBUSY,
		      format("already traced by process %d", tracer));
	ATF_REQUIRE(handle == NULL);
	REQUIRE_HEX(tracer, tracer_of(target.pid));
	proc_free(first);
	ATF_REQUIRE_STREQ("ok", target_ask(&target, "audit"));

	target_stop(&target);
	REQUIRE_FAILS(proc_attach(target.pid, 0, &handle), ESRCH, ESRCH, "no such process");
	require_no_children();
}
