/* SPDX-License-Identifier: BSD-2-Clause */
/* Calls are recognized by name, which is the same in every ABI. */
#include "control/controller/syscall_policy.h"

#include <errno.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/ptrace.h>

#include "arch/freestanding.h"
#include "base/macros.h"

/* From the kernel's include/linux/errno.h. Only tracers see them. */
#define ERESTARTSYS	      512
#define ERESTARTNOINTR	      513
#define ERESTARTNOHAND	      514
#define ERESTART_RESTARTBLOCK 516

/* The first argument with which ipc() is semtimedop(). */
#define IPC_SEMTIMEDOP 4

/* IORING_ENTER_EXT_ARG, without which io_uring_enter() has no time limit. */
#define URING_HAS_ARGUMENTS 8

/* Arrays in place of pointers spare the loader a relocation for each name. */
typedef char call_name[32];

/* A '*' at the end of the pattern matches any ending. */
static bool matches(const char *name, const char *pattern)
{
	if (name == NULL)
		return false;
	while (*name != '\0' && *name == *pattern) {
		name++;
		pattern++;
	}
	return *name == *pattern || *pattern == '*';
}

static bool is_in(const struct regs *regs, const char *pattern)
{
	return matches(syscall_identify(regs).name, pattern);
}

uint64_t syscall_new_action(const struct regs *regs, int signal)
{
	struct proc_syscall call;
	syscall_describe(regs, &call);
	return is_in(regs, "rt_sigaction") && (int)call.args[0] == signal ? call.args[1] : 0;
}

bool syscall_will_restart(int64_t result)
{
	return result == -ERESTARTSYS || result == -ERESTARTNOINTR || result == -ERESTARTNOHAND ||
	       result == -ERESTART_RESTARTBLOCK;
}

bool syscall_is_restarting(const struct regs *regs)
{
	int64_t result = syscall_result(regs);
	return syscall_is_under_way(regs) &&
	       syscall_will_restart(regs_word_size(regs) == 4 ? (int32_t)result : result);
}

bool syscall_ends_thread(const struct regs *regs)
{
	return is_in(regs, "exit");
}

bool syscall_is_exec(const struct regs *regs)
{
	return is_in(regs, "execve*");
}

bool syscall_may_protect(const struct regs *regs)
{
	return is_in(regs, "mmap*") || is_in(regs, "mremap") || is_in(regs, "mprotect") ||
	       is_in(regs, "pkey_mprotect") || syscall_is_exec(regs);
}

bool syscall_is_traceme(const struct regs *regs)
{
	struct proc_syscall call;
	syscall_describe(regs, &call);
	return is_in(regs, "ptrace") && call.args[0] == PTRACE_TRACEME;
}

bool syscall_makes_task(const struct regs *regs)
{
	return is_in(regs, "clone*") || is_in(regs, "fork") || is_in(regs, "vfork");
}

bool syscall_changes_tasks(const struct regs *regs)
{
	return syscall_is_exec(regs) || syscall_makes_task(regs) || is_in(regs, "exit*");
}

enum mapping_call syscall_mapping_call(const struct regs *regs)
{
	struct proc_syscall call;
	syscall_describe(regs, &call);
	bool executable = (call.args[2] & PROT_EXEC) != 0;
	if (is_in(regs, syscall_layout(regs).mmap_name))
		return executable && (call.args[3] & MAP_ANONYMOUS) == 0 ? CALL_MAPS_CODE
									 : CALL_MAPS_DATA;
	if (is_in(regs, "mprotect") || is_in(regs, "pkey_mprotect"))
		return executable ? CALL_MAKES_CODE : CALL_OTHER;
	if (is_in(regs, "munmap"))
		return CALL_UNMAPS;
	return is_in(regs, "close") ? CALL_CLOSES : CALL_OTHER;
}

uint64_t syscall_clone_flags(pid_t tid, const struct regs *regs)
{
	struct proc_syscall call;
	syscall_describe(regs, &call);

	uint64_t flags = 0;
	if (is_in(regs, "vfork"))
		flags = CLONE_VM | CLONE_VFORK;
	else if (is_in(regs, "clone"))
		flags = call.args[0];
	else if (is_in(regs, "clone3"))
		SYS(ptrace, PTRACE_PEEKDATA, tid, call.args[0], &flags);
	return flags;
}

bool syscall_was_interrupted(const struct regs *regs)
{
	return syscall_result(regs) == -EINTR;
}

enum time_form {
	MILLISECONDS, /* an int; if negative, there is no limit */
	TIMESPEC,     /* a pointer to the ABI's timespec, or NULL */
	TIMESPEC_64
};

/* A wait that has its time limit among its arguments. */
struct limited_wait {
	call_name name;
	unsigned arg;
	enum time_form form;
	int expired; /* its result once the time is up */
};

static const struct limited_wait *find_limited_wait(const struct regs *regs)
{
	static const struct limited_wait waits[] = {
		{ "epoll_wait", 3, MILLISECONDS, 0 },
		{ "epoll_pwait", 3, MILLISECONDS, 0 },
		{ "epoll_pwait2", 3, TIMESPEC_64, 0 },
		{ "io_getevents", 4, TIMESPEC, 0 },
		{ "rt_sigtimedwait", 2, TIMESPEC, -EAGAIN },
		{ "rt_sigtimedwait_time64", 2, TIMESPEC_64, -EAGAIN },
		{ "semtimedop", 3, TIMESPEC, -EAGAIN },
		{ "semtimedop_time64", 3, TIMESPEC_64, -EAGAIN },
		{ "ipc", 5, TIMESPEC, -EAGAIN }, /* as semtimedop() */
	};
	for (size_t i = 0; i < ARRAY_LEN(waits); i++)
		if (is_in(regs, waits[i].name))
			return &waits[i];
	return NULL;
}

/* A limit beyond 32 bits of seconds is as good as none. */
static uint64_t read_timespec_ms(pid_t tid, uint64_t addr, size_t word_size)
{
	uint64_t seconds = UINT32_MAX;
	uint64_t nanoseconds = 0;
	SYS(ptrace, PTRACE_PEEKDATA, tid, addr, &seconds);
	if (word_size == 8) {
		SYS(ptrace, PTRACE_PEEKDATA, tid, addr + word_size, &nanoseconds);
	} else {
		nanoseconds = seconds >> 32;
		seconds = (uint32_t)seconds;
	}
	return MIN(seconds, UINT32_MAX) * 1000 + (uint32_t)nanoseconds / 1000000 + 1;
}

struct time_limit syscall_time_limit(pid_t tid, const struct regs *regs)
{
	const struct limited_wait *wait = find_limited_wait(regs);
	struct proc_syscall call;
	syscall_describe(regs, &call);
	uint64_t arg = call.args[wait->arg];
	size_t word_size = wait->form == TIMESPEC ? syscall_layout(regs).time_size : 8;
	uint64_t ms =
		wait->form == MILLISECONDS ? (uint32_t)arg : read_timespec_ms(tid, arg, word_size);
	return (struct time_limit){ ms, wait->expired };
}

enum wait_kind syscall_wait_kind(const struct regs *regs)
{
	/* Not every EINTR may be retried: close() has closed its descriptor all the same. */
	static const call_name on_sockets[] = { "read",	   "readv",    "preadv2",   "write",
						"writev",  "pwritev2", "recv*",	    "send*",
						"accept*", "connect",  "socketcall" };
	struct proc_syscall call;
	syscall_describe(regs, &call);
	if (is_in(regs, "semop") ||
	    (is_in(regs, "ipc") && (uint16_t)call.args[0] != IPC_SEMTIMEDOP))
		return WAIT_ENDLESS;
	if (is_in(regs, "io_uring_enter"))
		return (call.args[3] & URING_HAS_ARGUMENTS) != 0 ? WAIT_LIMIT_UNKNOWN
								 : WAIT_ENDLESS;

	const struct limited_wait *wait = find_limited_wait(regs);
	if (wait != NULL) {
		uint64_t arg = call.args[wait->arg];
		return (wait->form == MILLISECONDS ? (int)arg < 0 : arg == 0) ? WAIT_ENDLESS
									      : WAIT_LIMITED;
	}

	for (size_t i = 0; i < ARRAY_LEN(on_sockets); i++)
		if (is_in(regs, on_sockets[i]))
			return WAIT_LIMIT_UNKNOWN;
	return WAIT_NONE;
}

void syscall_restart(struct regs *regs)
{
	syscall_set_result(regs, -ERESTARTNOHAND);
}
