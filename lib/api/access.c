/* SPDX-License-Identifier: BSD-2-Clause */
/* A target's memory, registers and breakpoints. */
#include <inttypes.h>

#include "api/api.h"
#include "arch/trap.h"
#include "control/client/control.h"

static int prepare_read(struct proc_handle *handle)
{
	int error = need_control(handle);
	return error < 0 ? error : control_flush_step(handle->control);
}

EXPORT int proc_read(struct proc_handle *handle, void *buffer, size_t size, size_t addr)
{
	if (handle == NULL || (buffer == NULL && size > 0))
		return api_result(fail_null());
	int error = handle->control != NULL && size > 0 ? prepare_read(handle) : 0;
	return api_result(
		error < 0 ? error
			  : (int)target_read(handle->target, addr, buffer, MIN(size, INT_MAX)));
}

EXPORT ssize_t proc_write(struct proc_handle *handle, const void *buffer, size_t size,
			  uint64_t addr)
{
	int error = buffer == NULL && size > 0 ? fail_null() : need_control(handle);
	return api_count(error < 0 ? error : control_write(handle->control, addr, buffer, size));
}

static int check_register(proc_reg_t reg)
{
	return (unsigned)reg <= REG_RVAL2 ? 0 : fail(EINVAL, "%d is not a proc_reg_t", (int)reg);
}

EXPORT int proc_regget(struct proc_handle *handle, proc_reg_t reg, unsigned long *value)
{
	int error = value == NULL ? fail_null() : check_register(reg);
	if (error == 0 && handle != NULL && handle->control == NULL)
		return api_result(target_get_reg(handle->target, reg, value));
	if (error == 0)
		error = need_control(handle);
	return api_result(error < 0 ? error : control_get_reg(handle->control, reg, value));
}

EXPORT int proc_regset(struct proc_handle *handle, proc_reg_t reg, unsigned long value)
{
	int error = check_register(reg);
	if (error == 0)
		error = need_control(handle);
	return api_result(error < 0 ? error : control_set_reg(handle->control, reg, value));
}

static int get_regs(struct proc_handle *handle, pid_t tid, struct regs *regs)
{
	int error = need_control(handle);
	return error < 0 ? error : control_get_regs(handle->control, tid, regs);
}

EXPORT int proc_get_regs(struct proc_handle *handle, pid_t tid, struct proc_regs *regs)
{
	if (handle == NULL || regs == NULL)
		return api_result(fail_null());
	return api_result(target_get_regs(handle->target, tid, regs));
}

EXPORT int proc_set_regs(struct proc_handle *handle, pid_t tid, const struct proc_regs *regs)
{
	int error = regs == NULL ? fail_null() : need_control(handle);
	return api_result(error < 0 ? error : control_set_regs(handle->control, tid, regs));
}

EXPORT ssize_t proc_get_regset(struct proc_handle *handle, pid_t tid, unsigned type, void *buffer,
			       size_t size)
{
	if (handle == NULL || (buffer == NULL && size > 0))
		return api_result(fail_null());
	return api_count(target_get_regset(handle->target, tid, type, buffer, size));
}

EXPORT int proc_set_regset(struct proc_handle *handle, pid_t tid, unsigned type, const void *buffer,
			   size_t size)
{
	int error = buffer == NULL ? fail_null() : need_control(handle);
	return api_result(error < 0 ? error
				    : control_set_regset(handle->control, tid, type, buffer, size));
}

EXPORT int proc_get_call(struct proc_handle *handle, struct proc_call *call)
{
	struct regs regs;
	int error = call == NULL ? fail_null() : get_regs(handle, 0, &regs);
	if (error < 0)
		return api_result(error);

	/* The stack may end within a few words. */
	unsigned char stack[CALL_STACK_SIZE] = { 0 };
	uint64_t sp = regs_get(&regs, REG_SP);
	ssize_t got = target_read(handle->target, sp, stack, sizeof(stack));
	if (got < 0)
		return api_result((int)got);
	if ((size_t)got < regs_word_size(&regs))
		return api_result(fail(EFAULT, "cannot read the stack at %#" PRIx64, sp));
	regs_call(&regs, stack, call);
	return 0;
}

EXPORT int proc_bkptset(struct proc_handle *handle, uintptr_t addr, unsigned long *saved)
{
	int error = saved == NULL ? fail_null() : need_control(handle);
	code_unit replaced = 0;
	if (error == 0)
		error = control_set_breakpoint(handle->control, addr, &replaced);
	if (error != 0)
		return api_result(error);
	*saved = replaced;
	return 0;
}

/* The controller keeps what each breakpoint replaced, so no wrong `saved` can damage code. */
EXPORT int proc_bkptdel(struct proc_handle *handle, uintptr_t addr, unsigned long saved)
{
	(void)saved;
	int error = need_control(handle);
	return api_result(error < 0 ? error : control_delete_breakpoint(handle->control, addr));
}

EXPORT int proc_bkptexec(struct proc_handle *handle, unsigned long saved)
{
	(void)saved;
	int error = need_control(handle);
	return api_result(error < 0 ? error : control_step(handle->control));
}

EXPORT int proc_guard_uprobe(struct proc_handle *handle, uint64_t addr)
{
	int error = need_control(handle);
	return api_result(error < 0 ? error : control_guard_uprobe(handle->control, addr));
}

EXPORT int proc_unguard_uprobe(struct proc_handle *handle, uint64_t addr)
{
	int error = need_control(handle);
	return api_result(error < 0 ? error : control_unguard_uprobe(handle->control, addr));
}

EXPORT int proc_check_breakpoints(struct proc_handle *handle)
{
	int error = need_control(handle);
	return api_result(error < 0 ? error : control_check_breakpoints(handle->control));
}

EXPORT void proc_bkptregadj(unsigned long *pc)
{
	if (pc != NULL)
		*pc -= TRAP_ADVANCE;
}

EXPORT int proc_raise_semaphore(struct proc_handle *handle, uint64_t addr)
{
	int error = need_control(handle);
	return api_result(error < 0 ? error : control_raise_semaphore(handle->control, addr));
}

EXPORT int proc_lower_semaphore(struct proc_handle *handle, uint64_t addr)
{
	int error = need_control(handle);
	return api_result(error < 0 ? error : control_lower_semaphore(handle->control, addr));
}
