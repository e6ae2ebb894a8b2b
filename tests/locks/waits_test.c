/* SPDX-License-Identifier: BSD-2-Clause */
/* proc_get_thread_syscall(), proc_identify_wait() and proc_get_lock_owner(). */
#include "locks/programs.h"

#include <sys/syscall.h>

struct stuck_thread {
	struct proc_thread_syscall call;
	struct proc_addr frames[PROC_WAIT_FRAMES];
	struct proc_wait wait;
};

static struct stuck_thread look_at(struct proc_handle *handle, const char *name)
{
	struct stuck_thread thread;
	pid_t tid = (pid_t)strtol(sh("grep -lx %s /proc/$PID/task/*/comm | cut -d/ -f5", name),
				  NULL, 10);
	ATF_REQUIRE_EQ(1, proc_get_thread_syscall(handle, tid, &thread.call, sizeof(thread.call)));
	ssize_t count = proc_unwind(handle, tid, thread.frames, PROC_WAIT_FRAMES, NULL);
	ATF_REQUIRE(count > 0);
	REQUIRE_OK(proc_identify_wait(handle, thread.call.name, thread.call.args, thread.frames,
				      (size_t)count, &thread.wait, sizeof(thread.wait)));
	return thread;
}

static void require_kinds(const char *compiler, enum proc_libc libc)
{
	build_program(compiler, "stuck");
	struct target target = start_stuck("./stuck");
	struct proc_handle *handle = attach(target.pid, 0);

	const char *const events[] = { "condition", "barrier", "semaphore", "join" };
	for (size_t i = 0; i < COUNT(events); i++)
		ATF_CHECK_EQ_MSG(PROC_WAIT_EVENT, look_at(handle, events[i]).wait.kind, "%s",
				 events[i]);
	ATF_CHECK_EQ(PROC_WAIT_UNKNOWN, look_at(handle, "raw_futex").wait.kind);
	ATF_CHECK_EQ(PROC_WAIT_NONE, look_at(handle, "poll").wait.kind);

	const char *const mutexes[] = { "standard", "retaken", "inheriting", "timed" };
	for (size_t i = 0; i < COUNT(mutexes); i++) {
		struct stuck_thread thread = look_at(handle, mutexes[i]);
		ATF_CHECK_EQ(SYS_futex, thread.call.number);
		ATF_CHECK_EQ(libc, thread.wait.libc);
		ATF_CHECK_EQ(strcmp(mutexes[i], "timed") == 0, thread.wait.is_timed);
		REQUIRE_HEX(addr_of(handle, "a.out", mutexes[i]), thread.wait.lock_addr);
		ATF_CHECK_MATCH("^(in_|wait_for_signal)",
				name_at(handle, thread.frames[thread.wait.caller].addr - 1));
	}
	REQUIRE_OK(proc_detach(handle, 0));
	target_stop(&target);
}

TEST(each_wait_has_its_kind_and_caller)
{
	require_kinds(gcc_with_stripped_glibc(), PROC_LIBC_GLIBC);
	require_kinds("gcc -static", PROC_LIBC_GLIBC);
	require_kinds("musl-gcc", PROC_LIBC_MUSL);
	require_kinds("musl-gcc -static", PROC_LIBC_MUSL);
}

TEST(call_of_another_abi_has_that_abi_s_name)
{
	sh("echo 'int main(void) { prctl(0x59616d61, -1L); puts(\"\"); fflush(0); "
	   "asm(\"int $0x80\" :: \"a\"(29)); }' | "
	   "gcc -include stdio.h -include sys/prctl.h -o pause -x c -");
	struct target target = start_stuck("./pause");
	sh("until grep -q '^29 ' /proc/$PID/syscall; do :; done");
	struct proc_handle *handle = attach(target.pid, PATTACH_RDONLY);
	struct proc_thread_syscall call;
	ATF_REQUIRE_EQ(1, proc_get_thread_syscall(handle, target.pid, &call, sizeof(call)));
	ATF_CHECK_EQ(PROC_ABI_I386, call.abi);
	ATF_CHECK_STREQ("pause", call.name);
	proc_free(handle);
	target_stop(&target);
}

TEST(wrong_arguments_are_refused)
{
	struct proc_handle *handle = attach(getpid(), PATTACH_RDONLY);
	struct proc_thread_syscall call;
	ATF_CHECK_ERRNO(ESRCH, proc_get_thread_syscall(handle, 1, &call, sizeof(call)) == -1);
	ATF_CHECK_ERRNO(EINVAL, proc_get_thread_syscall(handle, getpid(), &call, 4) == -1);

	const uint64_t args[PROC_MAX_ARGS] = { 0 };
	struct proc_wait wait;
	ATF_CHECK_ERRNO(EINVAL, proc_identify_wait(handle, "futex", args, NULL, 0, &wait, 4) == -1);
	ATF_CHECK_ERRNO(EINVAL, proc_identify_wait(handle, "futex", args, NULL, 1, &wait,
						   sizeof(wait)) == -1);
	REQUIRE_OK(proc_identify_wait(handle, "futex", args, NULL, 0, &wait, sizeof(wait)));
	ATF_CHECK_EQ(PROC_WAIT_UNKNOWN, wait.kind);
	ATF_CHECK_EQ(0, proc_get_lock_owner(handle, &wait));

	wait = (struct proc_wait){ .kind = PROC_WAIT_MUTEX,
				   .libc = PROC_LIBC_GLIBC,
				   .lock_addr = 8 };
	ATF_CHECK_ERRNO(EFAULT, proc_get_lock_owner(handle, &wait) == -1);
	proc_free(handle);
}
