/* SPDX-License-Identifier: BSD-2-Clause */
/* Attaching, launching and releasing. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/clock.h"
#include "control/client/control_private.h"
#include "control/client/refusal.h"
#include "control/client/yama.h"

#define STOP_TIMEOUT_NS 1000000000
#define YAMA_ATTEMPTS	100

/* The controller lets the target go as its channel closes. */
static void control_destroy(struct control *control)
{
	if (control == NULL)
		return;
	if (!channel_is_inherited(&control->channel)) {
		watcher_stop(&control->watcher);
		pthread_cond_destroy(&control->no_waiters);
		pthread_mutex_destroy(&control->lock);
	}
	if (control->target != NULL)
		live_target_set_tracer(control->target, NULL);
	channel_deinit(&control->channel);
	cleanup_close(&control->child_pidfd);
	cleanup_close(&control->child_memory);
	free(control);
}

#define AUTO_CONTROL CLEANUP(cleanup_control)
static void cleanup_control(struct control *const *control)
{
	control_destroy(*control);
}

/* Its channel has yet to be set up. Returns NULL without memory. */
static struct control *control_allocate(void)
{
	struct control *control = calloc(1, sizeof(*control));
	if (control == NULL)
		return NULL;
	control->tracer = (struct tracer){ control_trace_read, control_trace_get_regs,
					   control_trace_get_regset };
	control->child_pidfd = -1;
	control->child_memory = -1;
	control->state = PS_RUN;
	pthread_mutex_init(&control->lock, NULL);
	pthread_cond_init(&control->no_waiters, NULL);
	return control;
}

static int control_create(struct control **control)
{
	AUTO_CONTROL struct control *created = control_allocate();
	int error = created != NULL ? channel_init(&created->channel) : fail_memory();
	if (error == 0)
		*control = TAKE(created);
	return error;
}

static int ask_to_trace(struct control *control, enum request_kind kind, pid_t pid)
{
	return channel_call(&control->channel, &(struct request){ .kind = kind, .tid = pid });
}

/* Sets the message for an error of ask_to_trace(). */
static int explain_trace_error(struct control *control, int error, pid_t pid)
{
	if (error == -EPERM || error == -EACCES || (error < 0 && refusal_is_by_filter())) {
		/*
		 * Release the threads that we did get, or we would name ourselves as the obstacle.
		 */
		channel_call(&control->channel, &(struct request){ .kind = REQUEST_RELEASE });
		return refusal_explain(pid);
	}
	if (error == -EPIPE)
		return fail(EIO, "the controller process ended before it could trace process %d",
			    pid);
	errno = -error;
	return error < 0 ? fail_errno("cannot trace process %d", pid) : 0;
}

/* Yama forgets whom a process has named when one of its other threads makes an exec. */
static int attach_to(struct control *control, struct space *space)
{
	pid_t pid = space_target(space)->pid;
	int error = ask_to_trace(control, REQUEST_ATTACH, pid);
	for (int attempt = 0; error == -EPERM && attempt < YAMA_ATTEMPTS; attempt++) {
		int admitted = yama_admit(space, control->channel.controller);
		if (admitted < 0)
			return admitted;
		if (admitted == 0)
			break;
		error = ask_to_trace(control, REQUEST_ATTACH, pid);
	}
	return explain_trace_error(control, error, pid);
}

/* Gives the state of the first stop, or of an end before it. No signal may cut this wait short. */
static int await_first_stop(struct control *control)
{
	int state;
	do
		state = control_wait(control);
	while (state == -EINTR);
	return state == PS_LOST ? fail(EIO, "the controller process was killed") : state;
}

int control_need_owner(const struct control *control)
{
	if (channel_is_inherited(&control->channel))
		return fail(EPERM, "this handle was inherited from a fork; only the process that "
				   "opened it controls the target");
	return 0;
}

/* A callback may have forked while the objects were read, and returned in the child too. */
static int follow_loader(struct control *control, struct space *space)
{
	control->space = space;
	control->target = space_target(space);
	int error = control_need_owner(control);
	if (error == 0)
		error = watcher_start(&control->watcher, space, &control->channel);
	if (error < 0)
		return error;

	live_target_set_tracer(control->target, &control->tracer);
	struct request request = { .kind = REQUEST_WATCH,
				   .addr = control->watcher.hook_addr,
				   .site.original = control->watcher.hook_code };
	return channel_call(&control->channel, &request) == -ENOMEM ? fail_memory() : 0;
}

/* /proc has a folder for each thread too, but only a process has a pidfd. */
static int check_is_process(pid_t pid)
{
	AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (pidfd < 0 && (errno == EINVAL || errno == ENOENT))
		return fail(EINVAL, "%d is a thread; attach to its process", pid);
	return 0;
}

int control_attach(struct space *space, struct control **control)
{
	pid_t pid = space_target(space)->pid;
	if (pid == getpid())
		return fail(EINVAL,
			    "a process cannot control itself, but only look at itself read-only");

	AUTO_CONTROL struct control *created = NULL;
	int error = check_is_process(pid);
	if (error == 0)
		error = control_create(&created);
	if (error != 0)
		return error;

	error = attach_to(created, space);
	if (error == 0)
		error = await_first_stop(created);
	if (error < 0)
		return error;

	/* The objects were indexed while it ran; this finds only what has changed since. */
	error = space_refresh(space);
	if (error == 0)
		error = follow_loader(created, space);
	if (error == 0)
		*control = TAKE(created);
	return error;
}

static int run_to_exec(struct control *control, struct launch *launch,
		       const struct command *command)
{
	int error = launch_init(launch, command, control->channel.controller);
	if (error == 0)
		error = explain_trace_error(
			control, ask_to_trace(control, REQUEST_LAUNCH, launch->pid), launch->pid);
	if (error < 0)
		return error;

	launch_proceed(launch);
	int state = await_first_stop(control);
	if (state == PS_UNDEAD)
		return launch_failure(launch, command, control_wait_status(control));
	return MIN(state, 0);
}

int control_launch(const struct command *command, const struct proc_options *options,
		   struct space **space, struct control **control)
{
	struct control *created = NULL;
	int error = control_create(&created);
	if (error != 0)
		return error;

	struct launch launch;
	struct target *target = NULL;
	struct space *new_space = NULL;
	error = run_to_exec(created, &launch, command);
	if (error == 0)
		error = live_target_create(launch.pid, &target);
	if (error == 0)
		error = space_create(target, options, &new_space);
	if (error == 0)
		error = follow_loader(created, new_space);
	if (error == 0 || channel_is_inherited(&created->channel))
		created->child_pidfd = take_fd(&launch.pidfd);

	/* After a failure this kills the child, which is still held and so has run nothing. */
	launch_deinit(&launch);
	if (error < 0) {
		control_destroy(created);
		space_destroy(new_space);
		return error;
	}
	*space = new_space;
	*control = created;
	return 0;
}

int control_claim_child(struct control *control, struct control **child)
{
	struct request request = { .kind = REQUEST_CLAIM_CHILD,
				   .tid = control->event.tid,
				   .events_seen = control->events_seen };
	AUTO_CONTROL struct control *created = control_allocate();
	int error = created != NULL ? channel_init_child(&created->channel, &control->channel,
							 &request, &created->child_memory)
				    : fail_memory();
	if (error == 0)
		*child = TAKE(created);
	return error;
}

/* The child has its parent's traps, which have to be hidden from the first scan on. */
static int create_child_space(struct control *child, pid_t pid, struct space *parent,
			      struct space **space)
{
	struct target *target = NULL;
	int error = live_target_create(pid, &target);
	if (error != 0)
		return error;
	if (child->child_memory >= 0)
		live_target_lend_memory(target, take_fd(&child->child_memory));
	child->target = target;
	live_target_set_tracer(target, &child->tracer);
	error = space_create_like(target, parent, space);
	if (error < 0)
		child->target = NULL;
	return error;
}

int control_adopt(struct control *child, pid_t pid, struct space *parent, struct space **space)
{
	struct space *created = NULL;
	int error = create_child_space(child, pid, parent, &created);
	if (error == 0)
		error = follow_loader(child, created);

	/* Unless it is still there now, the space may be that of a later owner of its pid. */
	int state = error < 0 ? error : await_first_stop(child);
	if (state != PS_STOP) {
		control_destroy(child);
		space_destroy(created);
		return state < 0 ? state : fail(ESRCH, "the child %d has been killed", pid);
	}
	*space = created;
	return 0;
}

static bool is_running(const struct process *process)
{
	AUTO_CLOSE int folder = process_open_live(process, NULL);
	char line[128];
	if (folder < 0 || process_read_file(folder, "stat", line, sizeof(line)) <= 0)
		return false;
	const char *name_end = strrchr(line, ')');
	return name_end != NULL && strncmp(name_end, ") T", 3) != 0;
}

/* A detached thread wakes before it stops again, and only its parent is told when it has. */
static void await_job_stop(const struct process *process)
{
	uint64_t deadline = clock_now() + STOP_TIMEOUT_NS;
	while (is_running(process) && clock_now() < deadline)
		nanosleep(&(struct timespec){ .tv_nsec = 100000 }, NULL);
}

/* Without a controller there is nothing to undo, but a signal can still be sent. */
static int release_lost(struct control *control, int reason)
{
	if (reason == 0)
		return 0;
	const struct process *process = control_process(control);
	int signal = reason == PRELEASE_KILL ? SIGKILL : SIGSTOP;

	/* An open /proc folder serves as a pidfd. */
	AUTO_CLOSE int pidfd = openat(process->folder, ".", O_RDONLY | O_CLOEXEC);
	if ((pidfd < 0 || syscall(SYS_pidfd_send_signal, pidfd, signal, NULL, 0) < 0) &&
	    errno != ESRCH && errno != ENOENT)
		return fail_errno("cannot signal process %d", process->pid);
	if (reason == PRELEASE_KILL && control->child_pidfd >= 0)
		launch_reap(control->child_pidfd);
	return 0;
}

static int release(struct control *control, int reason)
{
	SCOPED_LOCK(&control->lock);
	if (reason != PRELEASE_KILL)
		control_flush_step_locked(control);
	struct request request = { .kind = REQUEST_RELEASE, .value = (uint32_t)reason };
	int result = channel_call(&control->channel, &request);
	control_update_state(control);

	/* The controller closes its sockets, which wakes the threads that are in control_wait(). */
	while (control->waiters > 0)
		pthread_cond_wait(&control->no_waiters, &control->lock);

	if (result == -EPIPE)
		return release_lost(control, reason);
	errno = -result;
	if (result < 0)
		return fail_errno("cannot kill the target, which was let go");

	int error = control_take_failure(control, FAILURE_TRAP_LEFT);
	if (error == 0)
		error = control_take_failure(control, FAILURE_SEMAPHORE_LEFT);
	return error < 0 ? error : result;
}

int control_release(struct control *control, int reason)
{
	const struct process *process = control_process(control);
	int result = channel_is_inherited(&control->channel) ? 0 : release(control, reason);
	control_destroy(control);
	if (result > 0)
		await_job_stop(process);
	return MIN(result, 0);
}
