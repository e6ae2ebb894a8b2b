/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The host's side of a controlled process. A handle owns its control, and any thread may make these
 * calls. One lock covers the state and each exchange with the controller. Nobody holds it while
 * waiting for the target, and reads of memory do not take it.
 */
#ifndef CONTROL_CLIENT_CONTROL_H
#define CONTROL_CLIENT_CONTROL_H

#include "arch/regs.h"
#include "control/client/launch.h"
#include "space/space.h"

struct control;

/* Stops the process of `space`, which must outlast the control. */
int control_attach(struct space *space, struct control **control);

/* Runs a command up to the end of its exec, and gives its space too. */
int control_launch(const struct command *command, const struct proc_options *options,
		   struct space **space, struct control **control);

/* Lets the target go and frees the control, also on failure. `reason` is 0 or PRELEASE_*. */
int control_release(struct control *control, int reason);

/* Fails in a forked child of the host, which may only release the control. It takes no lock. */
int control_need_owner(const struct control *control);

/* These two give a PS_* state. Only a wait moves it to PS_STOP. */
int control_state(struct control *control);
int control_wait(struct control *control);

int control_continue(struct control *control);
int control_stop(struct control *control);
int control_set_stops(struct control *control, unsigned stops);
int control_event_fd(const struct control *control);

/* Gives the wait status of the last stop, or of the end. */
int control_wait_status(struct control *control);

/* What is known of the current stop. These fail unless there is one. */
int control_status(struct control *control, const lwpstatus_t **status);
pid_t control_stopped_thread(struct control *control);
int control_syscall(struct control *control, struct proc_syscall *call, struct proc_syscall_id *id);

/* Whether the target is stopped at a call of that number. If not, it leaves no error message. */
bool control_at_syscall(struct control *control, long number, struct proc_syscall_id *id);
int control_loader_event(struct control *control, rd_event_msg_t *event);

/* A `tid` of 0 is the stopped thread. At a breakpoint, the pc is the breakpoint's address. */
int control_get_regs(struct control *control, pid_t tid, struct regs *regs);
int control_set_regs(struct control *control, pid_t tid, const struct proc_regs *regs);

/* One register of the stopped thread. Here the pc is as the hardware left it. */
int control_get_reg(struct control *control, proc_reg_t which, uint64_t *value);
int control_set_reg(struct control *control, proc_reg_t which, uint64_t value);

/*
 * Writes around the breakpoints. Returns the count, or fails if that is 0. For reads, use
 * target_read().
 */
ssize_t control_write(struct control *control, uint64_t addr, const void *buffer, size_t size);

int control_set_breakpoint(struct control *control, uint64_t addr, code_unit *replaced);
int control_delete_breakpoint(struct control *control, uint64_t addr);
int control_step(struct control *control);

/* control_step() only notes the step. This takes it now, so that a read sees its effect. */
int control_flush_step(struct control *control);

int control_guard_uprobe(struct control *control, uint64_t addr);
int control_unguard_uprobe(struct control *control, uint64_t addr);

/* Fails once for each kind of failure that the controller has recorded since the last call. */
int control_check_breakpoints(struct control *control);

int control_raise_semaphore(struct control *control, uint64_t addr);
int control_lower_semaphore(struct control *control, uint64_t addr);

#endif
