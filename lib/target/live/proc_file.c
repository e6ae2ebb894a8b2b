/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/live/proc_file.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fork.h"

#define OPENS_BEFORE_KEEPING 4
#define MAX_KEPT	     32

/*
 * A kept file is reopened after this long. After a vfork() child's exec, its open maps file would
 * go on showing the parent's memory.
 */
#define MAX_AGE NANOSECONDS

static unsigned kept_count; /* under the global lock */

void proc_file_init(struct proc_file *file, const struct process *process, const char *name)
{
	*file = (struct proc_file){ .process = process, .name = name, .fd = -1 };
}

void proc_file_deinit(struct proc_file *file)
{
	if (file->fd < 0)
		return;
	close(file->fd);
	SCOPED_GLOBAL_LOCK();
	kept_count--;
}

static bool adopt(struct proc_file *file, int *fd)
{
	fork_wait_if_under_way();
	SCOPED_GLOBAL_LOCK();
	if (file->fd >= 0 || kept_count == MAX_KEPT)
		return false;
	kept_count++;
	*fd = atomic_exchange(&file->fd, *fd);
	return true;
}

/*
 * Keeps `*fd`. Another thread may be using the kept descriptor, so the new file takes over its
 * number.
 */
static bool keep(struct proc_file *file, int *fd)
{
	if (file->fd >= 0)
		return dup3(*fd, file->fd, O_CLOEXEC) >= 0;
	return ++file->opens >= OPENS_BEFORE_KEEPING && adopt(file, fd);
}

/* Leaves the file open in `*fd`, whatever the answer. */
static int ask_in(int folder, const char *name, proc_file_query_f *ask, void *arg, int *fd)
{
	cleanup_close(fd);
	*fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
	if (*fd < 0)
		return error_is_shortage(-errno) ? -errno : -ESRCH;
	return ask(*fd, arg);
}

static int ask_anew(const struct proc_file *file, proc_file_query_f *ask, void *arg, int *fd)
{
	int answer = ask_in(file->process->folder, file->name, ask, arg, fd);
	if (answer != -ESRCH)
		return answer;

	AUTO_CLOSE int folder = process_open_live(file->process, NULL);
	if (folder < 0)
		return error_is_shortage(folder) ? folder : -ESRCH;
	return ask_in(folder, file->name, ask, arg, fd);
}

int proc_file_query_once(const struct proc_file *file, proc_file_query_f *ask, void *arg)
{
	AUTO_CLOSE int fd = -1;
	return ask_anew(file, ask, arg, &fd);
}

int proc_file_query(struct proc_file *file, uint64_t now, proc_file_query_f *ask, void *arg)
{
	int answer = file->fd >= 0 && now < file->opened_at + MAX_AGE ? ask(file->fd, arg) : -ESRCH;
	if (answer != -ESRCH)
		return answer;

	AUTO_CLOSE int fd = -1;
	answer = ask_anew(file, ask, arg, &fd);
	if (answer >= 0 && keep(file, &fd))
		file->opened_at = now;
	return answer;
}
