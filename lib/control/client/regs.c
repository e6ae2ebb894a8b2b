/* SPDX-License-Identifier: BSD-2-Clause */
/* A controlled target's registers, and the step past a breakpoint that changes them. */
#include <string.h>

#include "arch/trap.h"
#include "control/client/control_private.h"

/* Makes a request for a thread's registers, and explains its errors. */
static int request_regs(struct control *control, struct request request)
{
	pid_t tid = request.tid;
	int result = control_request_thread(control, request);
	switch (result) {
	case -EDEADLK:
		return fail(EBUSY, "thread %d is asleep in a system call", tid);
	case -EIO:
		return fail(EINVAL, "the kernel refused the registers of thread %d", tid);
	case -ENODATA:
		return fail(ENODATA, "thread %d has no registers of type %#x", tid,
			    (unsigned)request.addr);
	case -EMSGSIZE:
		return fail(EINVAL, "that is not the size of the registers of type %#x",
			    (unsigned)request.addr);
	default:
		return result;
	}
}

/* Copies a thread's registers into the mailbox. */
static int fetch_regs(struct control *control, pid_t tid)
{
	return request_regs(control, (struct request){ .kind = REQUEST_GET_REGS, .tid = tid });
}

static int renew_stop_regs(struct control *control)
{
	int error = fetch_regs(control, control->event.tid);
	if (error == 0)
		control->event.regs = control->channel.mailbox->regs;
	return error;
}

int control_flush_step_locked(struct control *control)
{
	if (control->step_over != STEP_OVER_DEFERRED || control->state != PS_STOP)
		return 0;
	int error = control_request(
		control, (struct request){ .kind = REQUEST_STEP, .step = control->event.tid });
	if (error < 0)
		return error;
	control->step_over = STEP_OVER_NONE;
	return renew_stop_regs(control);
}

int control_flush_step(struct control *control)
{
	SCOPED_LOCK(&control->lock);
	return control_flush_step_locked(control);
}

int control_step(struct control *control)
{
	SCOPED_LOCK(&control->lock);
	int error = control_need_stop(control);
	if (error < 0)
		return error;
	if (control->step_over != STEP_OVER_TRAPPED && control->step_over != STEP_OVER_REWOUND)
		return fail(EINVAL, "the stopped thread is not at a breakpoint");
	control->step_over = STEP_OVER_DEFERRED;
	return 0;
}

/* Returns the thread that a `tid` stands for, whose registers may then be asked for. */
static pid_t prepare_thread(struct control *control, pid_t tid)
{
	int error = tid == 0 ? control_need_stop(control) : control_need_alive(control);
	if (error == 0)
		error = control_flush_step_locked(control);
	if (error == 0 && tid < 0)
		error = fail(ESRCH, "the target has no thread %d", tid);
	return error < 0 ? error : tid != 0 ? tid : control->event.tid;
}

static int get_regs(struct control *control, pid_t tid, struct regs *regs)
{
	tid = prepare_thread(control, tid);
	if (tid < 0)
		return tid;
	if (tid == control->event.tid && control->state == PS_STOP) {
		*regs = control->event.regs;
		return 0;
	}
	int error = fetch_regs(control, tid);
	if (error == 0)
		*regs = control->channel.mailbox->regs;
	return error;
}

/* Brings the copy of the last event up to date, after a change to a thread's registers. */
static int note_change(struct control *control, pid_t tid, bool pc_chosen)
{
	if (tid != control->event.tid)
		return 0;
	int error = renew_stop_regs(control);
	if (regs_get(&control->event.regs, REG_PC) != control->event.addr)
		control->step_over = STEP_OVER_NONE;
	else if (control->step_over != STEP_OVER_NONE && pc_chosen)
		control->step_over = STEP_OVER_REWOUND;
	return error;
}

static int put_regs(struct control *control, pid_t tid, const struct regs *regs, bool pc_chosen)
{
	tid = tid != 0 ? tid : control->event.tid;
	control->channel.mailbox->regs = *regs;
	struct request request = { .kind = REQUEST_SET_REGS, .tid = tid, .value = pc_chosen };
	int error = request_regs(control, request);
	return error < 0 ? error : note_change(control, tid, pc_chosen);
}

static ssize_t get_regset(struct control *control, pid_t tid, unsigned type, void *buffer,
			  size_t size)
{
	SCOPED_LOCK(&control->lock);
	tid = prepare_thread(control, tid);

	/* The controller may have to take the thread out of a system call. */
	bool may_move = control->event.kind == EVENT_REQUESTED;
	if (type == NT_PRSTATUS && tid == control->event.tid && control->state == PS_STOP &&
	    !may_move) {
		unsigned char bytes[sizeof(struct regs)];
		size_t whole = regs_export_set(&control->event.regs, bytes);
		if (size > 0)
			memcpy(buffer, bytes, MIN(size, whole));
		return (ssize_t)whole;
	}

	struct request request = { .kind = REQUEST_GET_REGSET, .tid = tid, .addr = type };
	int whole = tid < 0 ? tid : request_regs(control, request);
	if (whole < 0)
		return whole;
	if (size > 0)
		memcpy(buffer, control->channel.mailbox->bytes, MIN(size, (size_t)whole));

	int error = may_move ? note_change(control, tid, false) : 0;
	return error < 0 ? error : whole;
}

ssize_t control_trace_get_regset(struct tracer *tracer, pid_t tid, unsigned type, void *buffer,
				 size_t size)
{
	struct control *control = (struct control *)tracer;
	int error = control_need_owner(control);
	return error < 0 ? error : get_regset(control, tid, type, buffer, size);
}

int control_set_regset(struct control *control, pid_t tid, unsigned type, const void *buffer,
		       size_t size)
{
	SCOPED_LOCK(&control->lock);
	tid = prepare_thread(control, tid);
	if (tid < 0)
		return tid;
	size = MIN(size, MAX_REGSET_SIZE);
	memcpy(control->channel.mailbox->bytes, buffer, size);
	struct request request = {
		.kind = REQUEST_SET_REGSET, .tid = tid, .addr = type, .value = (uint32_t)size
	};
	int error = request_regs(control, request);
	return error < 0 ? error : note_change(control, tid, false);
}

int control_get_regs(struct control *control, pid_t tid, struct regs *regs)
{
	SCOPED_LOCK(&control->lock);
	return get_regs(control, tid, regs);
}

int control_trace_get_regs(struct tracer *tracer, pid_t tid, struct proc_regs *regs)
{
	struct control *control = (struct control *)tracer;
	struct regs raw;
	int error = control_need_owner(control);
	if (error == 0)
		error = control_get_regs(control, tid, &raw);
	if (error == 0)
		regs_export(&raw, regs);
	return error;
}

int control_set_regs(struct control *control, pid_t tid, const struct proc_regs *regs)
{
	SCOPED_LOCK(&control->lock);
	struct regs changed;
	int error = get_regs(control, tid, &changed);
	if (error < 0)
		return error;
	regs_import(&changed, regs);
	return put_regs(control, tid, &changed, false);
}

static uint64_t visible_reg(const struct control *control, proc_reg_t which)
{
	bool past_trap = which == REG_PC && control->step_over == STEP_OVER_TRAPPED;
	return regs_get(&control->event.regs, which) + (past_trap ? TRAP_ADVANCE : 0);
}

int control_get_reg(struct control *control, proc_reg_t which, uint64_t *value)
{
	SCOPED_LOCK(&control->lock);
	struct regs regs;
	int error = get_regs(control, 0, &regs);
	if (error == 0)
		*value = visible_reg(control, which);
	return error;
}

int control_set_reg(struct control *control, proc_reg_t which, uint64_t value)
{
	SCOPED_LOCK(&control->lock);
	struct regs regs;
	int error = get_regs(control, 0, &regs);

	/* Writing back a pc as it was read must not send the thread into mid-instruction. */
	if (error < 0 || value == visible_reg(control, which))
		return error;
	regs_set(&regs, which, value);
	return put_regs(control, 0, &regs, which == REG_PC);
}
