/* SPDX-License-Identifier: BSD-2-Clause */
/* The requests by which a trace sets up the controller's recorder. */
#include <sys/shm.h>
#include <sys/stat.h>

#include "control/client/control_private.h"

/* Unlike a memfd, a System V segment needs no descriptor and is not bound by RLIMIT_FSIZE. */
int control_share_recording(struct control *control, struct recording **recording)
{
	if (*control->channel.users > 1)
		return fail(EINVAL, "a handle that shares its controller cannot be traced");
	int id = shmget(IPC_PRIVATE, sizeof(**recording), S_IRUSR | S_IWUSR);
	if (id < 0)
		return fail_errno("cannot make the shared memory of a trace");
	void *shared = shmat(id, NULL, 0);
	shmctl(id, IPC_RMID, NULL); /* which takes effect once nobody has it mapped */
	if ((intptr_t)shared == -1)
		return fail_memory();

	SCOPED_LOCK(&control->lock);
	int error = control_request(control, (struct request){ .kind = REQUEST_SHARE_RECORDING,
							       .value = (uint32_t)id });
	if (error < 0)
		recording_unmap(shared);
	else
		*recording = shared;
	return error;
}

void recording_unmap(struct recording *recording)
{
	shmdt(recording);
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

/* A process's files in /proc belong to its effective ids, or to root if the exec has changed them.
 */
bool control_exec_was_denied_ids(const struct control *control)
{
	int folder = control_process(control)->folder;
	struct stat program;
	struct stat process;
	if (fstatat(folder, "exe", &program, 0) < 0 ||
	    (program.st_mode & (S_ISUID | S_ISGID)) == 0 ||
	    fstatat(folder, "status", &process, 0) < 0 || process.st_uid == 0)
		return false;
	return ((program.st_mode & S_ISUID) != 0 && program.st_uid != process.st_uid) ||
	       ((program.st_mode & S_ISGID) != 0 && program.st_gid != process.st_gid);
}
