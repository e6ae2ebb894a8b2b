/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/live/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/error.h"
#include "base/io.h"
#include "target/live/permission.h"
#include "target/live/status.h"

#define PF_KTHREAD 0x00200000

/* An exec passes 6 MiB at most, but prctl() can point the kernel at any memory. */
#define MAX_STRINGS_SIZE (64 * MIB)

ssize_t process_read_file(int folder, const char *name, char *buffer, size_t size)
{
	AUTO_CLOSE int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd >= 0 ? TEMP_FAILURE_RETRY(read(fd, buffer, size - 1)) : -1;
	buffer[MAX(length, 0)] = '\0';
	return length >= 0 ? length : -errno;
}

static int fail_gone(const struct process *process)
{
	return fail(ESRCH, "process %d has exited", process->pid);
}

/* The `exe` link of a thread exists for as long as it has an address space. */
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

int process_open_folder(pid_t id)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d", id);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

bool process_is_hidden(pid_t pid)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	struct stat status;
	return stat(path, &status) < 0 && (errno == ENOENT || errno == EPERM) &&
	       (kill(pid, 0) == 0 || errno == EPERM);
}

/*
 * Opens /proc/TID of a thread that has not exited. That has map_files, which /proc/PID/task/TID
 * lacks.
 */
static int open_survivor(const struct process *process, pid_t *tid)
{
	CLEANUP(cleanup_dir) DIR *threads = NULL;
	int error = open_threads(process, &threads);
	while (threads != NULL && (*tid = next_thread(threads)) != 0) {
		AUTO_CLOSE int folder = process_open_folder(*tid);
		if (folder < 0 && error_is_shortage(-errno))
			return fail_errno("cannot open /proc/%d", *tid);

		/*
		 * If the process still has that thread, the id had not been reused when we opened
		 * it.
		 */
		char name[16];
		snprintf(name, sizeof(name), "%d", *tid);
		if (folder >= 0 && faccessat(dirfd(threads), name, F_OK, 0) == 0 &&
		    check_address_space(folder) == 0)
			return take_fd(&folder);
	}
	return error < 0 ? error : fail_gone(process);
}

/*
 * The /proc files of a main thread that has exited may be closed to us while the others are open.
 */
static int open_despite_leader(const struct process *process, pid_t *tid)
{
	pid_t first = process->pid;
	ssize_t count = process_threads(process, &first, 1);
	if (count < 0)
		return (int)count;
	int folder = first != process->pid ? open_survivor(process, tid) : -ESRCH;
	return folder != -ESRCH ? folder : permission_fail(process->pid, first, ACCESS_MAPS);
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
		return open_despite_leader(process, tid);

	int folder = fcntl(process->folder, F_DUPFD_CLOEXEC, 0);
	return folder >= 0 ? folder : fail_errno("cannot open /proc/%d", process->pid);
}

/* Tells why a process has no address space for us. `error` is that of process_open_live(). */
static int explain_absence(const struct process *process, int error)
{
	if (error_is_shortage(error))
		return error;
	if (process_is_hidden(process->pid))
		return permission_fail(process->pid, process->pid, ACCESS_MAPS);

	char line[STAT_LINE_SIZE];
	process_read_file(process->folder, "stat", line, sizeof(line));
	if (stat_number(line, STAT_FLAGS) & PF_KTHREAD)
		return fail(EINVAL, "process %d is a kernel thread, which has no user memory",
			    process->pid);
	if (error == -ESRCH && *stat_field(line, STAT_STATE) == 'Z')
		return fail(ESRCH,
			    "process %d has exited, and is a zombie until process %" PRIu64
			    " waits for it",
			    process->pid, stat_number(line, STAT_PARENT));
	return error;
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
	*process = (struct process){ .pid = pid, .folder = -1, .lent_memory = -1 };
	int error = check_numbering();
	if (error < 0)
		return error;

	process->folder = process_open_folder(pid);
	if (process->folder < 0 && errno != ENOENT && errno != EPERM)
		return fail_errno("cannot open /proc/%d", pid);
	if (process->folder >= 0 && check_address_space(process->folder) == 0)
		return 0;

	AUTO_CLOSE int live = process->folder >= 0 ? process_open_live(process, NULL)
						   : fail(ESRCH, "no such process: %d", pid);
	if (live >= 0)
		return 0;
	error = explain_absence(process, live);
	process_deinit(process);
	return error;
}

void process_deinit(struct process *process)
{
	cleanup_close(&process->folder);
	process->folder = -1;
	int lent = atomic_exchange(&process->lent_memory, -1);
	cleanup_close(&lent);
}

int process_start_time(const struct process *process, time_t *started)
{
	char line[STAT_LINE_SIZE];
	ssize_t length = process_read_file(process->folder, "stat", line, sizeof(line));
	if (length < 0) {
		errno = (int)-length;
		return fail_errno("cannot read the state of process %d", process->pid);
	}

	struct timespec since_boot;
	clock_gettime(CLOCK_BOOTTIME, &since_boot);
	time_t ticks = (time_t)stat_number(line, STAT_START_TIME);
	*started = time(NULL) - since_boot.tv_sec + ticks / sysconf(_SC_CLK_TCK);
	return 0;
}

/* The number stays the same, as other threads may be about to use it. */
void process_lend_memory(struct process *process, int fd)
{
	if (process->lent_memory < 0) {
		process->lent_memory = fd;
		return;
	}
	dup3(fd, process->lent_memory, O_CLOEXEC);
	close(fd);
}

int process_open_memory_at(const struct process *process, int folder, pid_t tid,
			   struct proc_memory *memory)
{
	int error = proc_memory_init(memory, folder, tid);
	if (error != -EPERM || process->lent_memory < 0)
		return error;
	memory->fd = fcntl(process->lent_memory, F_DUPFD_CLOEXEC, 0);
	return memory->fd >= 0 ? 0 : fail_errno("cannot open the memory of process %d", tid);
}

int process_open_memory(const struct process *process, struct proc_memory *memory)
{
	*memory = (struct proc_memory){ .fd = -1 };
	pid_t tid;
	AUTO_CLOSE int folder = process_open_live(process, &tid);
	if (folder < 0)
		return folder;
	int error = process_open_memory_at(process, folder, tid, memory);
	return error == -EPERM ? permission_fail(process->pid, tid, ACCESS_MEMORY) : error;
}

ssize_t process_read(const struct process *process, uint64_t addr, void *buffer, size_t size)
{
	CLEANUP(proc_memory_deinit) struct proc_memory memory;
	int error = process_open_memory(process, &memory);
	if (error < 0 || size == 0)
		return error;

	ssize_t got = proc_memory_read(&memory, addr, buffer, size);
	if (got == 0)
		return fail_gone(process);
	if (got < 0)
		return fail(got == -ENOMEM ? ENOMEM : EFAULT, "nothing can be read at %#" PRIx64,
			    addr);
	return got;
}

int process_read_strings(const struct process *process, const char *name, char **text, size_t *size)
{
	AUTO_CLOSE int folder = process_open_live(process, NULL);
	if (folder < 0)
		return folder;
	AUTO_CLOSE int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
	if (fd < 0 && (errno == ENOENT || errno == ESRCH))
		return fail_gone(process);
	if (fd < 0)
		return fail_errno("cannot open /proc/%d/%s", process->pid, name);

	AUTO_FREE char *strings = NULL;
	int error = io_read_all(fd, MAX_STRINGS_SIZE, &strings, size);
	if (error != 0)
		return error;

	/* The file just ends if the process does. */
	if (check_address_space(folder) == -ESRCH)
		return fail_gone(process);
	if (*size > 0 && strings[*size - 1] != '\0')
		++*size;
	*text = TAKE(strings);
	return 0;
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
		char line[STAT_LINE_SIZE];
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
