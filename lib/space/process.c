/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/error.h"
#include "base/io.h"

#define PF_KTHREAD 0x00200000

/* Fields of /proc/PID/stat, numbered as in proc(5) */
enum {
	STAT_STATE = 3,
	STAT_FLAGS = 9,
	STAT_START_TIME = 22
};

ssize_t process_read_file(int folder, const char *name, char *buffer, size_t size)
{
	AUTO_CLOSE int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd >= 0 ? TEMP_FAILURE_RETRY(read(fd, buffer, size - 1)) : -1;
	buffer[MAX(length, 0)] = '\0';
	return length >= 0 ? length : -errno;
}

/* The second field is the command's name, in parentheses, and may hold anything. */
static const char *stat_field(const char *line, int number)
{
	const char *at = strrchr(line, ')');
	for (int field = 2; at != NULL && field < number; field++)
		at = strchr(at + 1, ' ');
	return at != NULL ? at + 1 : "";
}

static int fail_gone(const struct process *process)
{
	return fail(ESRCH, "process %d has exited", process->pid);
}

/* A thread has a program for as long as it has an address space. */
static int check_address_space(int folder)
{
	char first;
	if (readlinkat(folder, "exe", &first, 1) >= 0 || errno == ENAMETOOLONG)
		return 0;
	return errno == ENOENT ? -ESRCH : -errno;
}

static void cleanup_dir(DIR *const *dir)
{
	if (*dir != NULL)
		closedir(*dir);
}

static int open_threads(const struct process *process, DIR **dir)
{
	AUTO_CLOSE int fd = openat(process->folder, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	*dir = fd >= 0 ? fdopendir(fd) : NULL;
	if (*dir != NULL)
		take_fd(&fd);
	else if (error_is_shortage(-errno))
		return fail_errno("cannot list the threads of process %d", process->pid);
	return *dir != NULL ? 0 : fail_gone(process);
}

/* Returns the next thread's id, or 0. */
static pid_t next_thread(DIR *dir)
{
	for (const struct dirent *entry; (entry = readdir(dir)) != NULL;) {
		if (entry->d_name[0] != '.')
			return (pid_t)strtol(entry->d_name, NULL, 10);
	}
	return 0;
}

static int open_folder(pid_t id)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d", id);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* /proc/TID has map_files, which task/TID lacks. */
static int open_survivor(const struct process *process, pid_t *tid)
{
	CLEANUP(cleanup_dir) DIR *threads = NULL;
	int error = open_threads(process, &threads);
	while (threads != NULL && (*tid = next_thread(threads)) != 0) {
		AUTO_CLOSE int folder = open_folder(*tid);
		if (folder < 0 && error_is_shortage(-errno))
			return fail_errno("cannot open /proc/%d", *tid);

		/* If it is still ours now, the id had not been reused when we opened it. */
		char name[16];
		snprintf(name, sizeof(name), "%d", *tid);
		if (folder >= 0 && faccessat(dirfd(threads), name, F_OK, 0) == 0 &&
		    check_address_space(folder) == 0)
			return take_fd(&folder);
	}
	return error < 0 ? error : fail_gone(process);
}

int process_open_live(const struct process *process, pid_t *tid)
{
	pid_t unwanted;
	tid = tid != NULL ? tid : &unwanted;
	*tid = process->pid;

	int error = check_address_space(process->folder);
	if (error == -ESRCH)
		return open_survivor(process, tid);
	if (error == -EACCES || error == -EPERM)
		return fail(EPERM,
			    "no permission to read process %d: it is another user's, or not "
			    "dumpable; that needs CAP_SYS_PTRACE",
			    process->pid);

	int folder = fcntl(process->folder, F_DUPFD_CLOEXEC, 0);
	return folder >= 0 ? folder : fail_errno("cannot open /proc/%d", process->pid);
}

static bool is_kernel_thread(const struct process *process)
{
	char line[1024];
	process_read_file(process->folder, "stat", line, sizeof(line));
	return strtoul(stat_field(line, STAT_FLAGS), NULL, 10) & PF_KTHREAD;
}

/* After `unshare --pid` alone, /proc has other processes under the numbers that we know. */
static int check_numbering(void)
{
	char self[16] = "";
	if (readlink("/proc/self", self, sizeof(self) - 1) < 0 && error_is_shortage(-errno))
		return fail_errno("cannot read /proc/self");
	if (strtol(self, NULL, 10) != getpid())
		return fail(ENODEV, "/proc is not mounted for this pid namespace");
	return 0;
}

int process_init(struct process *process, pid_t pid)
{
	*process = (struct process){ .pid = pid, .folder = -1 };
	int error = check_numbering();
	if (error < 0)
		return error;

	process->folder = open_folder(pid);
	if (process->folder < 0 && errno != ENOENT)
		return fail_errno("cannot open /proc/%d", pid);
	if (process->folder < 0)
		return fail(ESRCH, "no such process: %d", pid);

	AUTO_CLOSE int live = process_open_live(process, NULL);
	if (live >= 0)
		return 0;

	error = live;
	if (is_kernel_thread(process))
		error = fail(EINVAL, "process %d is a kernel thread, which has no user memory",
			     pid);
	process_deinit(process);
	return error;
}

void process_deinit(struct process *process)
{
	cleanup_close(&process->folder);
	process->folder = -1;
}

/* Returns the last of the first `limit` numbers on a line of /proc/PID/status, or -1. */
static long status_number(const char *status, const char *key, int limit)
{
	const char *at = strstr(status, key);
	long number = -1;
	for (at = at != NULL ? at + strlen(key) : ""; *at == '\t' && limit > 0; limit--) {
		char *end;
		number = strtol(at, &end, 10);
		at = end;
	}
	return number;
}

static time_t start_time(const char *stat_line)
{
	struct timespec since_boot;
	clock_gettime(CLOCK_BOOTTIME, &since_boot);
	long long ticks = strtoll(stat_field(stat_line, STAT_START_TIME), NULL, 10);
	return time(NULL) - since_boot.tv_sec + (time_t)(ticks / sysconf(_SC_CLK_TCK));
}

int process_identify(const struct process *process, struct process_identity *identity)
{
	AUTO_CLOSE int fd = openat(process->folder, "status", O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return fail_errno("cannot read the status of process %d", process->pid);

	AUTO_FREE char *status = NULL;
	size_t size;
	int error = io_read_all(fd, MIB, &status, &size);
	if (error < 0)
		return error;

	char line[1024];
	ssize_t length = process_read_file(process->folder, "stat", line, sizeof(line));
	if (length < 0) {
		errno = (int)-length;
		return fail_errno("cannot read the state of process %d", process->pid);
	}

	long inner = status_number(status, "\nNStgid:", INT_MAX);
	*identity = (struct process_identity){
		.inner_pid = inner > 0 ? (pid_t)inner : process->pid,
		.real_uid = (uid_t)status_number(status, "\nUid:", 1),
		.file_uid = (uid_t)status_number(status, "\nUid:", 4),
		.started = start_time(line),
	};
	return 0;
}

/* The memory file belongs to the process itself, whereas process_vm_readv() goes by a pid. */
int process_open_memory(const struct process *process)
{
	AUTO_CLOSE int folder = process_open_live(process, NULL);
	if (folder < 0)
		return folder;

	int fd = openat(folder, "mem", O_RDONLY | O_CLOEXEC);
	if (fd < 0 && errno == EACCES)
		return fail(EPERM,
			    "no permission to read the memory of process %d; see "
			    "/proc/sys/kernel/yama/ptrace_scope",
			    process->pid);
	return fd >= 0 ? fd : fail_errno("cannot open the memory of process %d", process->pid);
}

ssize_t process_read(const struct process *process, uint64_t addr, void *buffer, size_t size)
{
	AUTO_CLOSE int memory = process_open_memory(process);
	if (memory < 0 || size == 0)
		return MIN(memory, 0);

	ssize_t got = io_read_at(memory, buffer, size, addr);
	if (got == 0)
		return fail_gone(process);
	if (got < 0)
		return fail(got == -ENOMEM ? ENOMEM : EFAULT, "nothing can be read at %#" PRIx64,
			    addr);
	return got;
}

ssize_t process_threads(const struct process *process, pid_t *tids, size_t max)
{
	CLEANUP(cleanup_dir) DIR *threads = NULL;
	int error = open_threads(process, &threads);
	if (threads == NULL)
		return error;

	size_t count = 0;
	for (pid_t tid; (tid = next_thread(threads)) != 0;) {
		char name[32];
		char line[1024];
		snprintf(name, sizeof(name), "%d/stat", tid);
		ssize_t length = process_read_file(dirfd(threads), name, line, sizeof(line));
		if (error_is_shortage((int)length)) {
			errno = (int)-length;
			return fail_errno("cannot read the state of thread %d", tid);
		}
		if (length <= 0 || strchr("ZX", *stat_field(line, STAT_STATE)) != NULL)
			continue;
		if (count < max)
			tids[count] = tid;
		count++;
	}
	return count > 0 ? (ssize_t)count : fail_gone(process);
}
