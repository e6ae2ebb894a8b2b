/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The requests that insert and remove breakpoints and watchpoints. Either may be repeated. They
 * succeed in a process that has been killed, or gdb would not resume it and hear of its end.
 */
#include "commands/gdbserver/handlers.h"

#include <inttypes.h>

/* gdb makes a read watchpoint out of one for access, if it has to. */
enum point_kind {
	SOFTWARE_BREAKPOINT,
	HARDWARE_BREAKPOINT, /* not supported */
	WRITE_WATCHPOINT,
	READ_WATCHPOINT, /* not supported */
	ACCESS_WATCHPOINT
};

struct point {
	uint64_t kind;
	uint64_t addr;
	size_t size;
};

/* If it returns NULL, all is answered. */
static struct inferior *finish_with_point(struct server *server, struct request *request,
					  struct point *point)
{
	point->kind = request_number(request, ACCESS_WATCHPOINT);
	point->addr = request_number_after(request, ",", UINT64_MAX);
	point->size = request_number_after(request, ",", SIZE_MAX);
	struct inferior *inferior = finish_for_selected(server, request);
	return point->kind == HARDWARE_BREAKPOINT || point->kind == READ_WATCHPOINT ? NULL
										    : inferior;
}

static enum proc_watch watch_kind(const struct point *point)
{
	return point->kind == WRITE_WATCHPOINT ? PROC_WATCH_WRITE : PROC_WATCH_ACCESS;
}

static bool holds_sp(const struct inferior *inferior, pid_t tid, const struct proc_mapping *mapping)
{
	struct proc_regs regs;
	return proc_get_regs(inferior->handle, tid, &regs) == 0 &&
	       regs.sp - mapping->addr < mapping->length;
}

static bool holds_a_stack(struct inferior *inferior, const struct proc_mapping *mapping)
{
	inferior_list_threads(inferior);
	for (size_t i = 0; i < inferior->threads.count; i++)
		if (holds_sp(inferior, inferior->threads.tids[i], mapping))
			return true;
	return false;
}

/*
 * Memory that cannot be run needs no trap, as a jump there faults. That is how a function that gdb
 * has called returns, to a breakpoint on the stack.
 */
static int insert_breakpoint(struct inferior *inferior, uint64_t addr)
{
	if (breakpoint_table_insert(&inferior->breakpoints, inferior->handle, addr) == 0)
		return 0;
	if (errno != EFAULT)
		return -1;

	struct proc_mapping mapping = { .size = sizeof(mapping) };
	if (proc_get_mapping(inferior->handle, addr, &mapping) != 0 ||
	    (mapping.flags & MA_EXEC) != 0) {
		errno = EFAULT;
		return -1;
	}
	breakpoint_table_insert_without_trap(&inferior->breakpoints, addr);
	if (!holds_a_stack(inferior, &mapping))
		complain("%#" PRIx64 " is not executable; if it becomes so, its breakpoint works "
			 "only after the next stop",
			 addr);
	return 0;
}

void on_insert(struct server *server, struct request *request)
{
	struct point point;
	struct inferior *inferior = finish_with_point(server, request, &point);
	if (inferior == NULL)
		return;

	int result = point.kind == SOFTWARE_BREAKPOINT
			     ? insert_breakpoint(inferior, point.addr)
			     : proc_set_watchpoint(inferior->handle, point.addr, point.size,
						   watch_kind(&point));
	if (result == 0 || errno == EEXIST || errno == ESRCH)
		reply_ok(&server->reply);
	else
		reply_library_error(&server->reply);
}

static void remove_breakpoint(const struct server *server, struct inferior *inferior, uint64_t addr)
{
	breakpoint_table_remove(&inferior->breakpoints, inferior->handle, addr);

	/* Another process may share the memory, and gdb may set it again through that one. */
	if (server->inferiors->next != NULL)
		breakpoint_table_flush(&inferior->breakpoints, inferior->handle);
}

void on_remove(struct server *server, struct request *request)
{
	struct point point;
	struct inferior *inferior = finish_with_point(server, request, &point);
	if (inferior == NULL)
		return;

	int result = 0;
	if (point.kind == SOFTWARE_BREAKPOINT)
		remove_breakpoint(server, inferior, point.addr);
	else
		result = proc_delete_watchpoint(inferior->handle, point.addr, point.size,
						watch_kind(&point));
	if (result == 0 || errno == ENOENT || errno == ESRCH)
		reply_ok(&server->reply);
	else
		reply_library_error(&server->reply);
}
