/* SPDX-License-Identifier: BSD-2-Clause */
/* Opening and closing a handle, and its flags. */
#include <signal.h>
#include <time.h>

#include "api/api.h"
#include "api/ifunc_choices.h"
#include "control/client/control.h"
#include "control/client/refusal.h"
#include "target/live/live.h"

#define EXEC_RETRIES 100

static void handle_init(struct proc_handle *handle, struct space *space, int flags)
{
	handle->flags = flags;
	handle->space = space;
	handle->target = space_target(space);
	handle->agent.handle = handle;
}

int handle_of_space(struct space *space, int flags, struct proc_handle **handle)
{
	struct proc_handle *created = calloc(1, sizeof(*created));
	if (created == NULL) {
		space_destroy(space);
		return fail_memory();
	}
	handle_init(created, space, flags);
	*handle = created;
	return 0;
}

int handle_create(struct target *target, const struct proc_options *options,
		  struct proc_handle **handle)
{
	struct space *space;
	int error = space_create(target, options, &space);
	return error != 0 ? error : handle_of_space(space, options->flags, handle);
}

int handle_create_child(struct control_child child, int flags, struct proc_handle **handle)
{
	struct proc_handle *created = calloc(1, sizeof(*created));
	if (created == NULL) {
		control_release(child.control, 0);
		space_destroy(child.space);
		return fail_memory();
	}
	handle_init(created, child.space, flags);
	created->control = child.control;
	*handle = created;
	return 0;
}

int handle_destroy(struct proc_handle *handle, int reason)
{
	int error = handle->control != NULL ? control_release(handle->control, reason) : 0;
	type_dicts_deinit(&handle->type_dicts);
	ifunc_choices_destroy(handle->ifunc_choices);
	prmaps_deinit(&handle->prmaps);
	space_destroy(handle->space);
	free(handle);
	return error;
}

int handle_release_borrowed(struct proc_handle *handle)
{
	type_dicts_deinit(&handle->type_dicts);
	handle->type_dicts.first = NULL;
	prmaps_deinit(&handle->prmaps);
	handle->prmaps.root = NULL;
	ifunc_choices_drop_unloaded(handle);
	return space_release_lent(handle->space);
}

/* A target that has ended meanwhile is no failure here: proc_wstatus() will report it. */
static int resume_unless_wanted_stopped(struct proc_handle *handle)
{
	int error = (handle->flags & PATTACH_NOSTOP) != 0 ? control_continue(handle->control) : 0;
	return error == -ESRCH ? 0 : error;
}

static int take_control(struct proc_handle *handle)
{
	int error = control_attach(handle->space, &handle->control);
	return error < 0 ? error : resume_unless_wanted_stopped(handle);
}

static int try_to_open(pid_t pid, const struct proc_options *options, struct proc_handle **handle)
{
	struct target *target;
	int error = live_target_create(pid, &target);
	return error != 0 ? error : handle_create(target, options, handle);
}

/* A process in the middle of an exec looks, for a moment, as if it had exited. */
static int open_read_only(pid_t pid, const struct proc_options *options,
			  struct proc_handle **handle)
{
	int error = try_to_open(pid, options, handle);
	for (int retry = 0; retry < EXEC_RETRIES && (error == -ESRCH || error == -ENOENT);
	     retry++) {
		if (kill(pid, 0) < 0 && errno == ESRCH)
			break;
		nanosleep(&(struct timespec){ .tv_nsec = 100000 }, NULL);
		error = try_to_open(pid, options, handle);
	}
	return error;
}

static int open_pid(pid_t pid, const struct proc_options *options, struct proc_handle **handle)
{
	if (pid <= 0)
		return fail(EINVAL, "%d is not a process id", pid);

	bool wants_control = (options->flags & PATTACH_RDONLY) == 0;
	struct proc_handle *opened = NULL;
	int error = open_read_only(pid, options, &opened);
	if (error != 0)
		return error == -EPERM && wants_control ? refusal_explain(pid) : error;

	error = wants_control ? take_control(opened) : 0;
	if (error < 0) {
		handle_destroy(opened, 0);
		return error;
	}
	*handle = opened;
	return 0;
}

static int open_command(const struct command *command, const struct proc_options *given,
			struct proc_handle **handle)
{
	if (command->file == NULL || command->argv == NULL)
		return fail_null();
	struct proc_options options;
	int error = api_copy_open_options(&options, given);
	if (error < 0)
		return error;
	if ((options.flags & PATTACH_RDONLY) != 0)
		return fail(EINVAL, "a command cannot be run read-only");

	AUTO_FREE struct proc_handle *opened = calloc(1, sizeof(*opened));
	if (opened == NULL)
		return fail_memory();
	struct space *space;
	error = control_launch(command, &options, &space, &opened->control);
	if (error < 0)
		return error;
	handle_init(opened, space, options.flags);

	error = resume_unless_wanted_stopped(opened);
	if (error < 0)
		handle_destroy(TAKE(opened), PRELEASE_KILL);
	*handle = TAKE(opened);
	return error;
}

EXPORT struct proc_handle *proc_open_pid(pid_t pid, const struct proc_options *options)
{
	struct proc_handle *handle = NULL;
	struct proc_options copy;
	int error = api_copy_open_options(&copy, options);
	if (error == 0)
		error = open_pid(pid, &copy, &handle);
	return error < 0 ? api_null(error) : handle;
}

EXPORT int proc_attach(pid_t pid, int flags, struct proc_handle **handle)
{
	if (handle == NULL)
		return api_errno(fail_null());
	*handle = NULL;
	struct proc_options options = { .size = sizeof(options), .flags = flags };
	return api_errno(open_pid(pid, &options, handle));
}

EXPORT struct proc_handle *proc_open_command(const char *file, char *const *argv, char *const *envp,
					     proc_child_func prepare, void *arg,
					     const struct proc_options *options)
{
	struct proc_handle *handle = NULL;
	struct command command = { file, argv, envp, prepare, arg };
	int error = open_command(&command, options, &handle);
	return error < 0 ? api_null(error) : handle;
}

EXPORT int proc_create(const char *file, char *const *argv, char *const *envp,
		       proc_child_func *prepare, void *arg, struct proc_handle **handle)
{
	if (handle == NULL)
		return api_errno(fail_null());
	*handle = NULL;
	struct command command = { file, argv, envp, (proc_child_func)(uintptr_t)prepare, arg };
	return api_errno(open_command(&command, NULL, handle));
}

EXPORT int proc_detach(struct proc_handle *handle, int reason)
{
	if (handle == NULL)
		return api_errno(fail_null());
	if (handle->is_lent)
		return api_errno(fail(EINVAL, "the handle belongs to a recording"));
	if (reason != 0 && reason != PRELEASE_HANG && reason != PRELEASE_KILL)
		return api_errno(fail(EINVAL, "%d is not a reason to detach", reason));

	int refusal = reason != 0 && handle->control == NULL ? need_control(handle) : 0;
	int error = handle_destroy(handle, reason);
	return api_errno(refusal < 0 ? refusal : error);
}

EXPORT void proc_free(struct proc_handle *handle)
{
	int saved_errno = errno;
	if (handle != NULL && !handle->is_lent)
		handle_destroy(handle, 0);
	errno = saved_errno;
}

EXPORT int proc_release_borrowed(struct proc_handle *handle)
{
	return api_result(handle != NULL ? handle_release_borrowed(handle) : fail_null());
}

EXPORT pid_t proc_getpid(struct proc_handle *handle)
{
	return api_result(handle != NULL ? handle->target->pid : fail_null());
}

EXPORT int proc_getflags(struct proc_handle *handle)
{
	return handle != NULL ? atomic_load(&handle->flags) : api_result(fail_null());
}

EXPORT int proc_setflags(struct proc_handle *handle, int mask)
{
	if (handle == NULL)
		return api_errno(fail_null());
	atomic_fetch_or(&handle->flags, mask);
	return 0;
}

EXPORT int proc_clearflags(struct proc_handle *handle, int mask)
{
	if (handle == NULL)
		return api_errno(fail_null());
	atomic_fetch_and(&handle->flags, ~mask);
	return 0;
}

EXPORT int proc_getmodel(struct proc_handle *handle)
{
	if (handle == NULL)
		return api_result(fail_null());
	SCOPED_VIEW(view, handle->space);
	return view.layout->word_size == 4 ? PR_MODEL_ILP32 : PR_MODEL_LP64;
}
