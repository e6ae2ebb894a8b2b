/* SPDX-License-Identifier: BSD-2-Clause */
/* Running a target as a debugger does. */
#include <inttypes.h>
#include <signal.h>

#include "api/api.h"
#include "arch/syscall_names.h"

EXPORT int proc_wait_event(struct proc_handle *handle, int timeout_ms, struct proc_event *event)
{
	int error = event == NULL ? fail_null() : need_control(handle);
	if (error < 0)
		return api_result(error);
	if (event->size < sizeof(*event) || event->size > MAX_STRUCT_SIZE)
		return api_result(
			fail(EINVAL, "the event's size is %zu; set it to its sizeof", event->size));

	struct proc_event whole;
	struct control_child child = { 0 };
	int flags = handle->flags; /* another thread may free the handle during the wait */
	int result = control_wait_event(handle->control, timeout_ms, &whole, &child);
	if (result <= 0)
		return api_result(result);
	if (child.control != NULL)
		whole.child_error = -handle_create_child(child, flags, &whole.child);
	whole.size = event->size;
	api_copy_results(event, event->size, &whole, sizeof(whole), 1);
	return 1;
}

EXPORT int proc_resume(struct proc_handle *handle, pid_t tid, unsigned flags)
{
	int error = need_control(handle);
	if (error == 0 && (flags & ~(unsigned)(PROC_RESUME_STEP | PROC_RESUME_ALONE)) != 0)
		error = fail(EINVAL, "%#x is not a set of PROC_RESUME_* flags", flags);
	return api_result(error < 0 ? error : control_resume(handle->control, tid, flags));
}

EXPORT int proc_set_signal(struct proc_handle *handle, pid_t tid, int signal)
{
	int error = need_control(handle);
	if (error == 0 && (signal < 0 || signal >= NSIG))
		error = fail(EINVAL, "%d is not a signal", signal);
	return api_result(error < 0 ? error : control_set_signal(handle->control, tid, signal));
}

EXPORT int proc_set_siginfo(struct proc_handle *handle, pid_t tid, const void *siginfo)
{
	int error = siginfo == NULL ? fail_null() : need_control(handle);
	return api_result(error < 0 ? error : control_set_siginfo(handle->control, tid, siginfo));
}

static int add_syscall(struct syscall_set *set, const char *name)
{
	if (name == NULL)
		return fail_null();
	bool known = false;
	for (enum proc_abi abi = 0; abi < ABI_COUNT && name[0] != '\0'; abi++) {
		long number = syscall_number(abi, name);
		if (number >= 0)
			syscall_set_add(set, abi, (size_t)number);
		known |= number >= 0;
	}
	return known ? 0 : fail(EINVAL, "no system call is named \"%s\"", name);
}

EXPORT int proc_choose_syscalls(struct proc_handle *handle, const char *const *names, size_t count)
{
	struct syscall_set set = { .limited = names != NULL };
	int error = need_control(handle);
	for (size_t i = 0; error == 0 && names != NULL && i < count; i++)
		error = add_syscall(&set, names[i]);
	return api_result(error < 0 ? error : control_choose_syscalls(handle->control, &set));
}

static int check_watchpoint(struct proc_handle *handle, struct watchpoint watchpoint,
			    enum proc_watch kind)
{
	if (kind != PROC_WATCH_WRITE && kind != PROC_WATCH_ACCESS)
		return fail(EINVAL, "%d is not an enum proc_watch", (int)kind);
	if (watchpoint.size == 0 || watchpoint.addr == 0 ||
	    watchpoint.size > UINT64_MAX - watchpoint.addr)
		return fail(EINVAL, "%zu bytes at %#" PRIx64 " cannot be watched", watchpoint.size,
			    watchpoint.addr);
	return need_control(handle);
}

EXPORT int proc_set_watchpoint(struct proc_handle *handle, uint64_t addr, size_t size,
			       enum proc_watch kind)
{
	struct watchpoint watchpoint = { addr, size, kind == PROC_WATCH_ACCESS };
	int error = check_watchpoint(handle, watchpoint, kind);
	return api_result(error < 0 ? error : control_set_watchpoint(handle->control, watchpoint));
}

EXPORT int proc_delete_watchpoint(struct proc_handle *handle, uint64_t addr, size_t size,
				  enum proc_watch kind)
{
	struct watchpoint watchpoint = { addr, size, kind == PROC_WATCH_ACCESS };
	int error = check_watchpoint(handle, watchpoint, kind);
	return api_result(error < 0 ? error
				    : control_delete_watchpoint(handle->control, watchpoint));
}
