/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Starting a controller. It is a copy of a threaded host, in which any lock may be held. It cannot
 * exec, since that would give it an exit signal and show it to the host's wait(). So it uses
 * nothing of the host but this library's own code, and unmaps the rest at once.
 */
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "control/controller/controller.h"

/* Kept on each side of a stack pointer; far more than the controller uses. */
#define STACK_MARGIN (64 * KIB)

#define NAME "libproc-control"

static struct extent around(uintptr_t addr, size_t margin)
{
	return (struct extent){ addr - MIN(addr, margin), addr + margin };
}

/* Returns the first extent that ends above `addr`, or an empty one at the limit. */
static struct extent next_kept(const struct extent *kept, size_t count, uintptr_t addr)
{
	struct extent next = { USER_ADDR_LIMIT, USER_ADDR_LIMIT };
	for (size_t i = 0; i < count; i++)
		if (kept[i].end > addr && kept[i].start < next.start)
			next = kept[i];
	return next;
}

/* One sealed mapping makes munmap() refuse its whole range. Its own pages can still be dropped. */
static void unmap(uintptr_t start, uintptr_t end)
{
	if (start >= end || SYS(munmap, start, end - start) == 0)
		return;
	struct maps_file maps;
	struct map_entry entry;
	for (maps_file_open(&maps, (pid_t)SYS(getpid)); maps_file_next(&maps, &entry);) {
		uintptr_t from = MAX(entry.start, start);
		uintptr_t to = MIN(entry.end, end);
		if (from < to && SYS(munmap, from, to - from) < 0)
			SYS(madvise, from, to - from, MADV_DONTNEED);
	}
}

/*
 * Unmaps the host's memory. Otherwise each page that the host changes would exist twice, and the
 * host's files would stay mapped.
 */
static void drop_host_memory(const struct controller_setup *from, struct extent command_line)
{
	const struct extent kept[] = {
		from->code,
		from->tls, /* the kernel writes to the thread's rseq area, which lies there */
		{ (uintptr_t)from->mailbox, (uintptr_t)(from->mailbox + 1) },
		command_line,
		around((uintptr_t)__builtin_frame_address(0), STACK_MARGIN),
		around(freestanding_shadow_stack(), STACK_MARGIN),
	};
	for (uintptr_t addr = 0; addr < USER_ADDR_LIMIT;) {
		struct extent next = next_kept(kept, ARRAY_LEN(kept), addr);
		unmap(addr, align_down(next.start, from->page_size));
		addr = align_up(next.end, from->page_size);
	}
}

/*
 * Whoever kills the host by its command line must not find us too. If the arguments do not end in
 * a zero, the kernel shows one string from their start, which may run on into the environment.
 */
static struct extent replace_command_line(void)
{
	struct extent arguments;
	struct extent environment;
	proc_find_strings((pid_t)SYS(getpid), &arguments, &environment);
	struct extent room = { arguments.start, environment.start == arguments.end
							? environment.end
							: arguments.end };
	if (arguments.start >= arguments.end || room.start >= room.end)
		return (struct extent){ 0 };

	char *text = (char *)room.start;
	freestanding_fill(text, 0, room.end - room.start);
	freestanding_copy(text, NAME, MIN(sizeof(NAME), room.end - room.start) - 1);
	if (arguments.end - arguments.start > sizeof(NAME))
		text[arguments.end - arguments.start - 1] = ' ';
	return room;
}

/*
 * Returns a bound on the open descriptors. RLIMIT_NOFILE is the last resort: it can be a billion,
 * or lie below an open descriptor.
 */
static uint64_t descriptors_end(void)
{
	uint64_t slots = proc_status_read((pid_t)SYS(getpid)).descriptor_slots;
	if (slots != 0)
		return slots;

	struct rlimit limit = { 0 };
	SYS(getrlimit, RLIMIT_NOFILE, &limit);
	return limit.rlim_max;
}

static void close_between(uintptr_t first, uintptr_t end)
{
	if (first >= end || SYS(close_range, first, end - 1, 0) == 0)
		return;

	/* close_range() came with Linux 5.9. */
	uint64_t table_end = descriptors_end();
	for (uintptr_t fd = first; fd < MIN(end, table_end); fd++)
		SYS(close, fd);
}

static void drop_host_descriptors(const struct controller_setup *from)
{
	const int fds[] = { from->sockets.requests, from->sockets.stop_fd, from->sockets.loader,
			    from->host_pidfd, from->traps_fd };
	struct extent kept[ARRAY_LEN(fds)];
	for (size_t i = 0; i < ARRAY_LEN(fds); i++)
		kept[i] = (struct extent){ (uintptr_t)fds[i], (uintptr_t)fds[i] + 1 };

	for (uintptr_t fd = 0; fd < INT_MAX;) {
		struct extent next = next_kept(kept, ARRAY_LEN(kept), fd);
		close_between(fd, MIN(next.start, INT_MAX));
		fd = next.end;
	}
}

/* Takes a copy, since the original may lie in memory that is about to go. */
__attribute__((noinline)) _Noreturn static void become_controller(struct controller_setup from)
{
	/* Whatever kills the host by its terminal, process group or name must spare us. */
	SYS(setsid);
	SYS(prctl, PR_SET_NAME, NAME);
	SYS(chdir, "/");
	drop_host_descriptors(&from);
	drop_host_memory(&from, replace_command_line());
	controller_run(&from);
}

pid_t controller_start(const struct controller_setup *setup)
{
	/* The host's handlers are inherited, and must never run. */
	uint64_t all = UINT64_MAX;
	uint64_t before = 0;
	SYS(rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof(all));

	/* With no flags at all this is a fork that sends no signal when it ends. */
	pid_t pid = (pid_t)SYS(clone, 0);
	if (pid == 0)
		become_controller(*setup);

	SYS(rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof(before));
	return pid;
}
