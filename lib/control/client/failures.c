/* SPDX-License-Identifier: BSD-2-Clause */
/* Telling the client what went wrong in the target while no call of its own could fail for it. */
#include <inttypes.h>
#include <stdio.h>

#include "control/client/control_private.h"

static const char *const messages[FAILURE_KINDS] = {
	[FAILURE_TRAP_LEFT] = "a trap could not be taken out of the target or its child, and will "
			      "kill it when it gets there",
	[FAILURE_SEMAPHORE_LEFT] = "a semaphore could not be lowered in the target or its child",
	[FAILURE_NOT_SET] = "a breakpoint could not be kept set, so hits are missing",
	[FAILURE_WATCHPOINT_LOST] = "a thread's debug registers are in use by perf or another "
				    "tool, so a watchpoint was deleted",
	[FAILURE_NO_HOOK] =
		"no breakpoint can be set on the loader's hook, so the loader's events are missing",
	[FAILURE_SIGNAL_LOST] = "a chosen signal could not be sent, as too many are queued",
	[FAILURE_OVERWRITTEN] =
		"a breakpoint was overwritten, as it is when a uprobe at its address "
		"is removed, so hits may be missing",
	[FAILURE_UPROBE_LOST] = "an announced uprobe is not in the target's code, as when that is "
				"reloaded, so hits may be missing",
	[FAILURE_NOT_DUPLICATED] =
		"the target has copied or remapped code with a breakpoint, and hits "
		"in the copy are missing",
	[FAILURE_DUPLICATED_LATE] =
		"the target has mapped code with a breakpoint a second time, which "
		"was noticed late, so hits may be missing",
	[FAILURE_UNREADABLE] = "a process has run a program whose memory we may not read, so its "
			       "strings and buffers are missing",
	[FAILURE_HANDLER_LOST] = "a breakpoint has reset the target's action for SIGTRAP, and the "
				 "call that would restore it is not known to be allowed there",
};

int control_take_failure(struct control *control, enum failure_kind kind)
{
	const struct failure *record = &control->channel.mailbox->failures[kind];
	unsigned count = atomic_load(&record->count) - control->failures_reported[kind];
	if (count == 0)
		return 0;
	control->failures_reported[kind] += count;

	char where[64] = "";
	uint64_t addr = atomic_load(&record->addr);
	if (addr != 0 && count > 1)
		snprintf(where, sizeof(where), " (at %#" PRIx64 ", and %u more)", addr, count - 1);
	else if (addr != 0)
		snprintf(where, sizeof(where), " (at %#" PRIx64 ")", addr);
	return fail(kind == FAILURE_HANDLER_LOST ? EPERM : EIO, "%s%s", messages[kind], where);
}

static int take_any_failure(struct control *control)
{
	int error = 0;
	for (unsigned kind = 0; error == 0 && kind < FAILURE_KINDS; kind++)
		error = control_take_failure(control, kind);
	return error;
}

int control_take_any_failure(struct control *control)
{
	SCOPED_LOCK(&control->lock);
	return take_any_failure(control);
}

int control_check_breakpoints(struct control *control)
{
	SCOPED_LOCK(&control->lock);
	int state = control_update_state(control);
	if (state != PS_UNDEAD && state != PS_LOST)
		control_request(control, (struct request){ .kind = REQUEST_CHECK_BREAKPOINTS });
	return take_any_failure(control);
}
