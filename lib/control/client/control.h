/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * lib/control stops and changes a process with ptrace. The ptrace calls are made by a separate
 * controller process (../controller/). This folder is that process's client, and runs in the host.
 * They talk through channel.h, and watcher.h is a thread that refreshes the space when the
 * controller sees new code.
 *
 * A handle owns its control, and any thread may make these calls. Most implement the proc_*() call
 * of a similar name. One lock covers the state and each exchange with the controller. Nobody holds
 * it while waiting for the target, and reads of memory do not take it.
 */
#ifndef CONTROL_CLIENT_CONTROL_H
#define CONTROL_CLIENT_CONTROL_H

#include "arch/regs.h"
#include "control/client/launch.h"
#include "control/protocol.h"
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

/* These two give a PS_* state. A stop shows in it only once control_wait() has reported that. */
int control_state(struct control *control);
int control_wait(struct control *control);

/* A followed child, for the caller to make a handle of. */
struct control_child {
	struct control *control; /* or NULL */
	struct space *space;
};

/* Returns 1 with an event, or 0. */
int control_wait_event(struct control *control, int timeout_ms, struct proc_event *event,
		       struct control_child *child);

int control_continue(struct control *control);
int control_resume(struct control *control, pid_t tid, unsigned flags);
int control_set_signal(struct control *control, pid_t tid, int signal);
int control_set_siginfo(struct control *control, pid_t tid, const void *siginfo);
int control_choose_syscalls(struct control *control, const struct syscall_set *set);
int control_stop(struct control *control);
int control_set_stops(struct control *control, unsigned stops); /* PROC_STOP_* */
int control_event_fd(const struct control *control);

/* Gives the wait status of the last stop, or of the end. */
int control_wait_status(struct control *control);

/* What is known of the current stop. These fail unless there is one. */
int control_status(struct control *control, const lwpstatus_t **status);
pid_t control_stopped_thread(struct control *control);
int control_syscall(struct control *control, struct proc_syscall *call, struct proc_syscall_id *id);

/* Whether the target is stopped at a call of that number. If not, it leaves no error message. */
bool control_at_syscall(struct control *control, long number, struct proc_syscall_id *id);

/* Tells what the run-time loader was doing at this stop. */
int control_loader_event(struct control *control, rd_event_msg_t *event);

/* A `tid` of 0 is the stopped thread. At a breakpoint, the pc is the breakpoint's address. */
int control_get_regs(struct control *control, pid_t tid, struct regs *regs);
int control_set_regs(struct control *control, pid_t tid, const struct proc_regs *regs);
int control_set_regset(struct control *control, pid_t tid, unsigned type, const void *buffer,
		       size_t size);

/* One register of the stopped thread. Here the pc is as the hardware left it. */
int control_get_reg(struct control *control, proc_reg_t which, uint64_t *value);
int control_set_reg(struct control *control, proc_reg_t which, uint64_t value);

/*
 * Writes memory. Where there is a breakpoint, its trap stays and its saved code changes. Returns
 * the count, or fails if that is 0. For reads, use target_read().
 */
ssize_t control_write(struct control *control, uint64_t addr, const void *buffer, size_t size);

/* `replaced` gets the bytes that the trap has overwritten. */
int control_set_breakpoint(struct control *control, uint64_t addr, code_unit *replaced);
int control_delete_breakpoint(struct control *control, uint64_t addr);
int control_step(struct control *control);
int control_set_watchpoint(struct control *control, struct watchpoint watchpoint);
int control_delete_watchpoint(struct control *control, struct watchpoint watchpoint);

/* control_step() only notes the step. This takes it now, so that a read sees its effect. */
int control_flush_step(struct control *control);

/* Announces a kernel uprobe, so that a copy of its trap does not kill the target. */
int control_guard_uprobe(struct control *control, uint64_t addr);
int control_unguard_uprobe(struct control *control, uint64_t addr);

/*
 * Reports what has gone wrong with the breakpoints while the target ran, such as lost hits. Each
 * call fails with one kind of mishap, until none is left.
 */
int control_check_breakpoints(struct control *control);

/* Add to and take from the counter that enables a USDT probe. */
int control_raise_semaphore(struct control *control, uint64_t addr);
int control_lower_semaphore(struct control *control, uint64_t addr);

/* The rest is for a trace. */

/* Makes a recording, and gives it to the controller. It outlasts the control. */
int control_share_recording(struct control *control, struct recording **recording);
void recording_unmap(struct recording *recording);

pid_t control_controller(const struct control *control);
bool control_is_launched(const struct control *control);

/* Has events written to the ring. `mode` is a set of RECORD_*. */
int control_record(struct control *control, unsigned mode, uint64_t stack_top);

/* Gives the controller its next plan. */
int control_add_plan(struct control *control, const struct site_plan *plan);

/* With these, a hit is recorded by that plan and is no event. A second call changes the plan. */
int control_set_recorded_breakpoint(struct control *control, uint64_t addr, uint32_t plan);
int control_guard_recorded_uprobe(struct control *control, uint64_t addr, uint32_t plan);

/* Whether its program is set-user-ID or set-group-ID, and runs without those ids. */
bool control_exec_was_denied_ids(const struct control *control);

/* The event that control_wait_event() gave last, as the controller has described it. */
const struct event *control_last_event(const struct control *control);

/* As control_check_breakpoints(), but only with what the controller has found by itself. */
int control_take_any_failure(struct control *control);

#endif
