/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/live/thread.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "target/live/status.h"

static int read_line(const struct process *process, pid_t tid, const char *name,
		     char line[STAT_LINE_SIZE])
{
	char path[48];
	snprintf(path, sizeof(path), "task/%d/%s", tid, name);
	ssize_t length = process_read_file(process->folder, path, line, STAT_LINE_SIZE);
	if (length == 0 || length == -ENOENT || length == -ESRCH)
		return fail(ESRCH, "process %d has no thread %d", process->pid, tid);
	if (length < 0) {
		errno = (int)-length;
		return fail_errno("cannot read /proc/%d/%s", process->pid, path);
	}

	/* A name may have newlines of its own before the last. */
	line[length - 1] = '\0';
	return 0;
}

int live_thread_name(const struct process *process, pid_t tid, char name[PROC_THREAD_NAME_MAX])
{
	char line[STAT_LINE_SIZE];
	int error = read_line(process, tid, "comm", line);
	if (error == 0)
		text_copy(name, PROC_THREAD_NAME_MAX, line);
	return error;
}

int live_thread_state(const struct process *process, pid_t tid)
{
	char line[STAT_LINE_SIZE];
	int error = read_line(process, tid, "stat", line);
	if (error != 0)
		return error;

	char letter = *stat_field(line, STAT_STATE);
	switch (letter) {
	case 'R':
		return PROC_THREAD_RUNNING;
	case 'S':
		return PROC_THREAD_SLEEPING;
	case 'D':
	case 'I': /* the same sleep, but not counted in the load average */
		return PROC_THREAD_UNINTERRUPTIBLE;
	case 'T':
		return PROC_THREAD_STOPPED;
	case 't':
		return PROC_THREAD_TRACED;
	case 'Z':
	case 'X':
		return PROC_THREAD_EXITED;
	default:
		return fail(ENOTSUP, "thread %d is in state %c, which is not known", tid, letter);
	}
}

/* The line is "running", or else ends with the stack pointer and the pc. */
static int read_stack_pointer(const struct process *process, pid_t tid, uint64_t *sp)
{
	char line[STAT_LINE_SIZE];
	int error = read_line(process, tid, "syscall", line);
	if (error != 0)
		return error;

	const char *pc = strrchr(line, ' ');
	const char *field = pc != NULL ? memrchr(line, ' ', (size_t)(pc - line)) : NULL;
	if (field == NULL)
		return fail(EBUSY, "thread %d is running", tid);
	*sp = strtoull(field, NULL, 16);
	return 0;
}

/*
 * glibc keeps a thread's list of robust mutexes in its descriptor, at the top of its stack; only
 * the main thread's lies elsewhere. The kernel shows a 64-bit caller no list of a 32-bit thread.
 */
static bool find_robust_list(const struct process *process, pid_t tid, uint64_t *addr)
{
	void *head = NULL;
	size_t size;
	if (tid == process->pid || syscall(SYS_get_robust_list, tid, &head, &size) != 0)
		return false;
	*addr = (uintptr_t)head;
	return head != NULL;
}

int live_thread_stack_addr(const struct process *process, pid_t tid, uint64_t *addr)
{
	int error = read_stack_pointer(process, tid, addr);
	if (error == 0 || error == -ESRCH || error_is_shortage(error))
		return error;
	return find_robust_list(process, tid, addr) ? 0 : error;
}

int live_thread_syscall(const struct process *process, pid_t tid, struct raw_syscall *call)
{
	char line[STAT_LINE_SIZE];
	int error = read_line(process, tid, "syscall", line);
	if (error != 0)
		return error;

	/* The line is "running", or starts with the number, which is -1 outside any call. */
	char *at;
	*call = (struct raw_syscall){ .number = strtol(line, &at, 10) };
	if (at == line || call->number < 0)
		return 0;
	for (size_t i = 0; i < PROC_MAX_ARGS; i++)
		call->args[i] = strtoull(at, &at, 16);
	const char *last = strrchr(at, ' ');
	call->pc = last != NULL ? strtoull(last, NULL, 16) : 0;
	return 1;
}

static int read_status(const struct process *process, pid_t tid, struct status *status)
{
	char path[32];
	snprintf(path, sizeof(path), "task/%d", tid);
	AUTO_CLOSE int folder = openat(process->folder, path, O_PATH | O_CLOEXEC);
	return folder >= 0 ? status_read(folder, status)
			   : fail_errno("cannot open /proc/%d/%s", process->pid, path);
}

static pid_t search_threads(const struct process *process, pid_t inner_tid)
{
	ssize_t capacity = process_threads(process, NULL, 0);
	if (capacity < 0)
		return (pid_t)capacity;
	AUTO_FREE pid_t *tids = calloc((size_t)capacity + 1, sizeof(*tids));
	ssize_t count =
		tids != NULL ? process_threads(process, tids, (size_t)capacity) : fail_memory();

	for (ssize_t i = 0; i < count && i < capacity; i++) {
		struct status status;
		int error = read_status(process, tids[i], &status);
		if (error_is_shortage(error))
			return error;
		if (error == 0 && status.inner_tid == inner_tid)
			return tids[i];
	}
	return count < 0 ? (pid_t)count : 0;
}

pid_t live_outer_tid(const struct process *process, pid_t inner_tid)
{
	struct status status;
	int error = status_read(process->folder, &status);
	if (error != 0)
		return error;
	return status.has_inner_ids ? search_threads(process, inner_tid) : inner_tid;
}
