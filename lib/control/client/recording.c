/* SPDX-License-Identifier: BSD-2-Clause */
/* The requests by which a trace sets up the controller's recorder. */
#include "control/client/control_private.h"

struct recording *control_recording(const struct control *control)
{
	return control->channel.first != NULL ? &control->channel.first->recording : NULL;
}

pid_t control_controller(const struct control *control)
{
	return control->channel.controller;
}

bool control_is_launched(const struct control *control)
{
	return control->child_pidfd >= 0;
}

int control_record(struct control *control, unsigned mode, uint64_t stack_top)
{
	return control_request_live(
		control,
		(struct request){ .kind = REQUEST_RECORD, .addr = stack_top, .value = mode });
}

int control_add_plan(struct control *control, const struct site_plan *plan)
{
	SCOPED_LOCK(&control->lock);
	control->channel.mailbox->plan = *plan;
	return control_request_live_locked(control, (struct request){ .kind = REQUEST_ADD_PLAN });
}

const struct event *control_last_event(const struct control *control)
{
	return &control->event;
}
