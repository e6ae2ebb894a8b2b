/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/kernel/layout.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "arch/kernel_regs.h"
#include "base/error.h"
#include "base/io.h"
#include "trace/kernel/btf.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"

static int find_struct(const struct btf *btf, const char *name)
{
	return btf_find(btf, BTF_KIND_STRUCT, name);
}

static int find_members(struct kernel_layout *layout, const struct btf *btf)
{
	int task = find_struct(btf, "task_struct");
	int pid = find_struct(btf, "pid");
	int upid = find_struct(btf, "upid");
	const struct {
		size_t *offset;
		int type;
		const char *path;
	} members[] = {
		{ &layout->task.status, task, kernel_regs.status_member },
		{ &layout->task.thread_pointer, task, kernel_regs.thread_pointer_member },
		{ &layout->task.compat_thread_pointer, task,
		  kernel_regs.compat_thread_pointer_member },
		{ &layout->task.ptrace, task, "ptrace" },
		{ &layout->task.parent, task, "parent" },
		{ &layout->task.group_leader, task, "group_leader" },
		{ &layout->task.thread_pid, task, "thread_pid" },
		{ &layout->task.nsproxy, task, "nsproxy" },
		{ &layout->task.pending, task, "pending.signal" },
		{ &layout->task.signal, task, "signal" },
		{ &layout->shared_pending, find_struct(btf, "signal_struct"),
		  "shared_pending.signal" },
		{ &layout->pid.level, pid, "level" },
		{ &layout->pid.numbers, pid, "numbers" },
		{ &layout->upid.nr, upid, "nr" },
		{ &layout->upid.ns, upid, "ns" },
	};
	for (size_t i = 0; i < ARRAY_LEN(members); i++) {
		int offset = btf_offset_of(btf, members[i].type, members[i].path);
		if (offset < 0)
			return fail(ENOTSUP, "the kernel's BTF lacks the member %s",
				    members[i].path);
		*members[i].offset = (size_t)offset;
	}
	layout->upid.size = (size_t)btf_size_of(btf, upid);
	return 0;
}

static int find_time_offset(struct kernel_layout *layout, const struct btf *btf)
{
	layout->has_time_ns = access("/proc/self/ns/time", F_OK) == 0;
	int ns = btf_offset_of(btf, find_struct(btf, "nsproxy"), "time_ns");
	int offset = btf_offset_of(btf, find_struct(btf, "time_namespace"), "offsets.monotonic");
	if (layout->has_time_ns && (ns < 0 || offset < 0))
		return fail(ENOTSUP, "the kernel's BTF lacks the offsets of a time namespace");
	layout->time_ns = (size_t)ns;
	layout->time_offset = (size_t)offset;
	return 0;
}

/* The tracepoint came with Linux 6.10. */
static int find_exec_function(const struct btf *btf)
{
	if (btf_find(btf, BTF_KIND_TYPEDEF, "btf_trace_sched_prepare_exec") > 0)
		return 0;
	return MAX(btf_find(btf, BTF_KIND_FUNC, "begin_new_exec"), 0);
}

static int parse(struct kernel_layout *layout, const void *bytes, size_t size)
{
	CLEANUP(btf_deinit) struct btf btf;
	int error = btf_init(&btf, bytes, size);
	if (error == 0)
		error = find_members(layout, &btf);
	if (error == 0)
		error = find_time_offset(layout, &btf);
	layout->exec_function = find_exec_function(&btf);
	return error;
}

/* The file has megabytes, and gives a page for each read. From Linux 6.16 it can be mapped. */
int kernel_layout_read(struct kernel_layout *layout)
{
	AUTO_CLOSE int fd = open(BTF_PATH, O_RDONLY | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0)
		return fail_errno("cannot open " BTF_PATH);
	size_t size = (size_t)status.st_size;
	void *mapped = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (mapped != MAP_FAILED) {
		int error = parse(layout, mapped, size);
		munmap(mapped, size);
		return error;
	}

	AUTO_FREE void *bytes = malloc(size);
	if (bytes == NULL)
		return fail_memory();
	ssize_t got = io_read_at(fd, bytes, size, 0);
	return got < 0 ? fail((int)-got, "cannot read " BTF_PATH)
		       : parse(layout, bytes, (size_t)got);
}
