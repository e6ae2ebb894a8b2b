/* SPDX-License-Identifier: BSD-2-Clause */
/* The host program never notices the controller. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "control/subjects.h"
#include "support/forks.h"
#include "support/host.h"

static void count_a_run(void)
{
	struct proc_handle *handle = create("./execs 2 thread");
	struct tally tally = { 0 };
	do
		if (proc_getlwpstatus(handle)->pr_why == PR_SYSEXIT)
			break_on_calls(handle);
	while (run_one(handle, &tally));
	REQUIRE_COUNT(3, tally.hits);
	REQUIRE_HEX(W_EXITCODE(5, 0), tally.status);
	proc_free(handle);
}

TEST(host_may_ignore_sigchld)
{
	build(CC_64, "execs");
	signal(SIGCHLD, SIG_IGN);
	count_a_run();
	require_no_children();
}

static void *reap_until(void *last)
{
	while (waitpid(-1, NULL, 0) != *(pid_t *)last)
		continue;
	return NULL;
}

TEST(host_may_reap_every_child_in_another_thread)
{
	build(CC_64, "execs");
	struct target idle = target_start("cat");
	pthread_t reaper;
	REQUIRE_OK(pthread_create(&reaper, NULL, reap_until, &idle.pid));
	for (int round = 0; round < 10; round++)
		count_a_run();
	fclose(idle.input);
	fclose(idle.output);
	pthread_join(reaper, NULL);
	require_no_children();
}

static long shared_memory_size(void)
{
	return strtol(sh("grep -E ' r.-s .*(memfd|/dev/zero)' /proc/%d/maps | "
			 "{ n=0; while IFS='- ' read -r start end rest; do "
			 "n=$((n + 0x$end - 0x$start)); done; echo $n; }",
			 getpid()),
		      NULL, 10);
}

/* Shared memory counts in full under RLIMIT_AS, mlockall() and strict overcommit. */
TEST(handle_takes_little_shared_memory_and_returns_it)
{
	build(CC_64, "callee");
	struct target target = start("./callee");
	long before = shared_memory_size();
	struct proc_handle *handle = attach(target.pid, 0);
	long taken = shared_memory_size() - before;
	ATF_REQUIRE_MSG(taken > 0 && taken < 1 << 20, "a handle takes %ld bytes", taken);
	proc_free(handle);
	REQUIRE_COUNT(before, shared_memory_size());
	target_stop(&target);
}

TEST(controller_sends_no_sigchld_and_keeps_nothing_of_the_host)
{
	build(CC_64, "callee");
	struct target target = start_for_any_tracer("sh -c 'exec 3<&0; ./callee <&3 & wait'");
	pid_t pid = (pid_t)strtol(sh("pgrep -P %d", target.pid), NULL, 10);
	size_t size = 64 << 20;
	char *ballast = mmap(NULL, size, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	int ends[2];
	ATF_REQUIRE(ballast != MAP_FAILED && pipe2(ends, O_NONBLOCK) == 0);
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, NULL);

	struct proc_handle *handle = attach(pid, PATTACH_NOSTOP);
	pid_t controller = tracer_of(pid);
	ATF_REQUIRE(strtol(status_field(controller, "VmRSS"), NULL, 10) < 8 << 10);
	REQUIRE_HEX(controller, getsid(controller));
	char byte;
	close(ends[1]);
	REQUIRE_COUNT(0, read(ends[0], &byte, 1));
	ATF_REQUIRE_ERRNO(ECHILD, waitpid(controller, NULL, WNOHANG) == -1);

	proc_free(handle);
	sigpending(&signals);
	ATF_REQUIRE(!sigismember(&signals, SIGCHLD));
	ATF_REQUIRE_ERRNO(ESRCH, kill(controller, 0) == -1);
	target_stop(&target);
}

#define SYS_MSEAL 462

/* Before Linux 6.10 nothing can be sealed, and the memory must go all the same. */
TEST(controller_gives_memory_back_around_and_under_a_seal)
{
	build(CC_64, "callee");
	size_t size = 96 << 20;
	char *ballast = mmap(NULL, size, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	ATF_REQUIRE(ballast != MAP_FAILED);
	ATF_REQUIRE(syscall(SYS_MSEAL, ballast + size / 3, size / 3, 0) == 0 || errno == ENOSYS);

	struct target target = start("./callee");
	struct proc_handle *handle = attach(target.pid, 0);
	ATF_REQUIRE(strtol(status_field(tracer_of(target.pid), "VmRSS"), NULL, 10) < 8 << 10);
	proc_free(handle);
	target_stop(&target);
}

TEST(controller_has_a_command_line_of_its_own)
{
	build(CC_64, "callee");
	struct target target = start("./callee");
	struct proc_handle *handle = attach(target.pid, 0);
	pid_t controller = tracer_of(target.pid);
	ATF_REQUIRE_STREQ("libproc-control|", sh("tr '\\0' '|' </proc/%d/cmdline", controller));
	ATF_REQUIRE_STREQ("", sh("tr -d '\\0' </proc/%d/environ", controller));
	proc_free(handle);
	target_stop(&target);
}

TEST(controller_closes_descriptors_above_the_limit_without_close_range)
{
	build(CC_64, "execs");
	int ends[2];
	REQUIRE_OK(pipe2(ends, O_NONBLOCK | O_CLOEXEC));
	int high = fcntl(ends[1], F_DUPFD_CLOEXEC, 900);
	ATF_REQUIRE(high >= 0);
	close(ends[1]);
	REQUIRE_OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 100, 100 }));
	host_refuse_syscall(SYS_close_range, ENOSYS);

	struct proc_handle *handle = create("./execs 0 main");
	char byte;
	close(high);
	REQUIRE_COUNT(0, read(ends[0], &byte, 1));
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

static char *count_shared_mappings(void)
{
	return sh("grep -c ' rw-s ' /proc/%d/maps || true", getpid());
}

TEST(many_handles_at_once_leave_nothing_behind)
{
	build(CC_64, "execs");
	size_t descriptors = open_descriptors();
	const char *mappings = count_shared_mappings();

	struct proc_handle *handles[40];
	for (size_t i = 0; i < COUNT(handles); i++) {
		handles[i] = create("./execs 0 main");
		break_on_calls(handles[i]);
		REQUIRE_OK(proc_continue(handles[i]));
	}
	ATF_REQUIRE_STREQ("", sh("ls -l /proc/self/fd | grep -e socket -e pidfd || true"));
	for (size_t i = 0; i < COUNT(handles); i++) {
		REQUIRE_HEX(PS_STOP, proc_wstatus(handles[i]));
		REQUIRE_HEX(W_EXITCODE(5, 0), run_to_end(handles[i]).status);
		proc_free(handles[i]);
	}
	REQUIRE_COUNT(descriptors, open_descriptors());
	ATF_REQUIRE_STREQ(mappings, count_shared_mappings());
	require_no_children();
}

TEST(forked_child_of_the_host_may_free_its_copy_of_a_handle)
{
	build(CC_64, "execs");
	struct proc_handle *handle = create("./execs 0 main");
	break_on_calls(handle);
	pid_t child = child_start();
	if (child == 0)
		_exit(proc_detach(handle, PRELEASE_KILL));
	child_require_success(child);
	REQUIRE_COUNT(1, run_to_end(handle).hits);
	proc_free(handle);
}

/* Whatever the host's own code and flags, nothing can lead the controller into the C library. */
TEST(controller_calls_nothing_outside_itself)
{
	/* The build folder may still have the object of a file that has been renamed. */
	const char *objects = sh("cd \"$SOURCE_DIR/lib\" && echo control/*.c "
				 "control/controller/*.c | sed 's/[.]c/.o/g'");
	const char *outside = sh(
		"cd \"$BUILD_DIR/lib\" && ld -r -o \"$OLDPWD/all.o\" %s "
		"arch/x86/freestanding.o arch/x86/debug_regs.o arch/x86/regs.o arch/x86/syscalls.o "
		"arch/x86/trap.o arch/x86/displace.o arch/x86/emulate.o arch/syscall_names.o && nm "
		"-u "
		"\"$OLDPWD/all.o\" | "
		"sed '/_GLOBAL_OFFSET_TABLE_/d; /gcov/d'",
		objects);
	ATF_REQUIRE_STREQ("", outside);
}
