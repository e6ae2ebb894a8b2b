/* SPDX-License-Identifier: BSD-2-Clause */
#include "arch/syscalls.h"

#include <errno.h>
#include <sched.h>
#include <sys/ptrace.h>

#include "arch/bare.h"
#include "base/macros.h"

/* From the kernel's include/linux/errno.h. Only tracers see them. */
#define ERESTARTSYS	      512
#define ERESTARTNOINTR	      513
#define ERESTARTNOHAND	      514
#define ERESTART_RESTARTBLOCK 516

/* Arrays in place of pointers spare the loader 800 relocations. */
typedef char call_name[32];

static const call_name names_64[] = {
#include "syscalls_64.inc"
};

static const call_name names_32[] = {
#include "syscalls_32.inc"
};

const char *syscall_name(size_t word_size, long number)
{
	const call_name *names = word_size == 8 ? names_64 : names_32;
	size_t count = word_size == 8 ? ARRAY_LEN(names_64) : ARRAY_LEN(names_32);
	return (size_t)number < count && names[number][0] != '\0' ? names[number] : NULL;
}

/* A last '*' matches any ending. */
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

/* Calls are told by name, which is the same in both ABIs. */
static bool is_in(const struct regs *regs, const char *pattern)
{
	return matches(syscall_name(regs_word_size(regs), (int)regs->user.orig_rax), pattern);
}

long syscall_number(size_t word_size, const char *name)
{
	for (size_t number = 0; number < MAX(ARRAY_LEN(names_64), ARRAY_LEN(names_32)); number++)
		if (matches(syscall_name(word_size, (long)number), name))
			return (long)number;
	return -1;
}

bool syscall_instruction_at(const unsigned char code[SYSCALL_INSTRUCTION_SIZE], size_t word_size)
{
	return word_size == 8 ? code[0] == 0x0f && code[1] == 0x05
			      : code[0] == 0xcd && code[1] == 0x80;
}

void syscall_prepare(struct regs *regs, uint64_t addr, const struct proc_syscall *call)
{
	struct user_regs_struct *r = &regs->user;
	unsigned long long *wide[] = { &r->rdi, &r->rsi, &r->rdx, &r->r10, &r->r8, &r->r9 };
	unsigned long long *narrow[] = { &r->rbx, &r->rcx, &r->rdx, &r->rsi, &r->rdi, &r->rbp };
	for (size_t i = 0; i < PROC_MAX_ARGS; i++)
		*(regs_word_size(regs) == 8 ? wide : narrow)[i] = call->args[i];
	r->rax = (uint64_t)call->number;
	r->rip = addr;
	syscall_conclude(regs);
}

uint64_t syscall_new_action(const struct regs *regs, int signal)
{
	struct proc_syscall call;
	syscall_describe(regs, &call);
	bool sets = is_in(regs, "rt_sigaction") || is_in(regs, "sigaction");
	return sets && (int)call.args[0] == signal ? call.args[1] : 0;
}

bool syscall_will_restart(int64_t result)
{
	return result == -ERESTARTSYS || result == -ERESTARTNOINTR || result == -ERESTARTNOHAND ||
	       result == -ERESTART_RESTARTBLOCK;
}

bool syscall_is_exec(const struct regs *regs)
{
	return is_in(regs, "execve*");
}

bool syscall_reshapes_process(const struct regs *regs)
{
	return syscall_is_exec(regs) || is_in(regs, "clone*") || is_in(regs, "fork") ||
	       is_in(regs, "vfork") || is_in(regs, "exit*");
}

void syscall_describe(const struct regs *regs, struct proc_syscall *call)
{
	const struct user_regs_struct *r = &regs->user;
	if (regs_word_size(regs) == 8)
		*call = (struct proc_syscall){ .args = { r->rdi, r->rsi, r->rdx, r->r10, r->r8,
							 r->r9 } };
	else
		*call = (struct proc_syscall){ .args = { (uint32_t)r->rbx, (uint32_t)r->rcx,
							 (uint32_t)r->rdx, (uint32_t)r->rsi,
							 (uint32_t)r->rdi, (uint32_t)r->rbp } };
	call->number = (int)r->orig_rax;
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

static bool counts_milliseconds(const struct regs *regs)
{
	return is_in(regs, "epoll_wait") || is_in(regs, "epoll_pwait");
}

int syscall_time_limit(const struct regs *regs)
{
	struct proc_syscall call;
	syscall_describe(regs, &call);
	return counts_milliseconds(regs) ? MAX((int)call.args[3], -1) : -1;
}

enum broken_wait syscall_broken_wait(const struct regs *regs)
{
	/* Not every EINTR may be retried: close() has closed its descriptor all the same. */
	static const call_name timed[] = {
		"read",	   "readv",	   "write",   "writev",		"recv*",
		"sendto",  "sendm*",	   "accept*", "socketcall",	"semtimedop*",
		"ipc",	   "io_getevents", "epoll_*", "io_uring_enter", "rt_sigtimedwait*",
		"connect", "sendfile*"
	};
	if ((int64_t)regs->user.rax != -EINTR)
		return WAIT_INTACT;

	struct proc_syscall call;
	syscall_describe(regs, &call);
	if ((counts_milliseconds(regs) && (int)call.args[3] < 0) ||
	    (is_in(regs, "epoll_pwait2") && call.args[3] == 0) ||
	    (is_in(regs, "rt_sigtimedwait*") && call.args[2] == 0) || is_in(regs, "semop"))
		return WAIT_ENDLESS;

	for (size_t i = 0; i < ARRAY_LEN(timed); i++)
		if (is_in(regs, timed[i]))
			return WAIT_TIMED;
	return WAIT_INTACT;
}

void syscall_restart(struct regs *regs)
{
	regs->user.rax = (uint64_t)-ERESTARTNOHAND;
}

void syscall_conclude(struct regs *regs)
{
	regs->user.orig_rax = UINT64_MAX;
}
