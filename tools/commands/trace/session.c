/* SPDX-License-Identifier: BSD-2-Clause */
/* Running the target: from the attach or the launch to the summary and the exit status. */
#include "commands/trace/interrupts.h"
#include "commands/trace/tracer.h"
#include "common/descriptors.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_MISHAPS 32

struct session {
	struct tracer *tracer;
	struct interrupts interrupts;
	pid_t command; /* or 0 */
	bool ending;
	bool ended; /* the target has, with `wait_status` */
	int wait_status;
};

static int ignore_site(void *arg, const struct proc_site *site)
{
	(void)arg;
	(void)site;
	return 0;
}

/*
 * Handles share what they read, so a rehearsal spares the stopped target the wait for debug data.
 */
static struct proc_handle *attach(const struct tracer *tracer, struct target *target)
{
	if (target_open_before_control(target) != EXIT_SUCCESS)
		return NULL;
	for (size_t i = 0; i < tracer->request_count; i++)
		if (!is_syscall_probe(tracer->requests[i].text))
			proc_resolve(target->handle, tracer->requests[i].text, NULL, ignore_site,
				     NULL);

	const struct proc_options options = target_options(target, 0);
	struct proc_handle *handle = proc_open_pid(target->pid, &options);
	if (handle == NULL)
		complain_of_library();
	return handle;
}

static struct proc_handle *launch(struct session *session, struct target *target,
				  char *const *command)
{
	const struct proc_options options = target_options(target, PATTACH_LAZY);
	struct proc_handle *handle = proc_open_command(
		command[0], command, NULL, interrupts_restore, &session->interrupts, &options);
	if (handle == NULL) {
		complain_of_library();
		return NULL;
	}
	session->command = proc_getpid(handle);
	descriptors_close_inherited();
	return handle;
}

/* Returns whether the target has news; if not, the trace is to end. */
static bool await_target(struct session *session)
{
	struct output *out = &session->tracer->report.out;
	struct pollfd fds[] = { { proc_event_fd(session->tracer->handle), POLLIN, 0 },
				{ session->interrupts.fd, POLLIN, 0 },
				{ fileno(out->stream), 0, 0 } };
	while (out->error == 0) {
		int timeout = session->ending ? interrupts_patience(&session->interrupts) : -1;
		if (session->ending && (session->command == 0 || timeout == 0))
			return false;
		if (poll(fds, ARRAY_LEN(fds), timeout) < 0 && errno != EINTR)
			return false;

		if (fds[1].revents != 0) {
			interrupts_take(&session->interrupts);
			session->ending = true;
		} else if (fds[2].revents != 0) {
			out->error = EPIPE; /* the reader has gone, while nothing was written */
		} else if (fds[0].revents != 0) {
			return true;
		}
	}
	return false;
}

static int take_news(struct session *session)
{
	struct proc_handle *handle = session->tracer->handle;
	int state;
	do
		state = proc_wstatus(handle);
	while (state < 0 && errno == EINTR);

	if (state == PS_UNDEAD) {
		session->ended = true;
		session->wait_status = proc_getwstat(handle);
		return EXIT_SUCCESS;
	}
	if (state != PS_STOP)
		return complain("control of the target is lost");

	const lwpstatus_t *stop = proc_getlwpstatus(handle);
	if (stop != NULL && stop->pr_why == PR_SIGNALLED)
		interrupts_witness(&session->interrupts, stop->pr_what);
	return stops_handle(session->tracer);
}

static int follow(struct session *session)
{
	struct tracer *tracer = session->tracer;
	tracer->starting_up = session->command != 0;
	tracer->attaching = session->command == 0;
	int status = placement_start(tracer);
	tracer->attaching = false;
	if (status == EXIT_SUCCESS && (session->command == 0 || !placement_wants_sites(tracer)))
		status = review_requests(tracer);
	if (status == EXIT_SUCCESS && session->command == 0 && isatty(STDERR_FILENO))
		complain("tracing process %d; Ctrl-C ends the trace", proc_getpid(tracer->handle));

	while (status == EXIT_SUCCESS && !session->ended) {
		if (proc_continue(tracer->handle) != 0 && errno != ESRCH)
			return complain_of_library();
		if (!await_target(session))
			break;
		status = take_news(session);
	}
	return status;
}

/* A target that is still running may have new ones for ever. */
static int tell_mishaps(struct tracer *tracer)
{
	int status = EXIT_SUCCESS;
	for (int told = 0; told < MAX_MISHAPS && proc_check_breakpoints(tracer->handle) != 0;
	     told++) {
		if (errno == EIO)
			tracer->points.incomplete = true;
		else
			status = EXIT_FAILURE;
		complain_of_library();
	}
	return status;
}

/* A command whose probes were refused has run nothing of its own yet, and never will. */
static int release(struct session *session, bool failed)
{
	struct tracer *tracer = session->tracer;

	/* The library would reap a command that ended during the detach, and lose its status. */
	if (!session->ended && !failed && session->command != 0) {
		proc_stop(tracer->handle);
		take_news(session);
	}
	bool stillborn = failed && session->command != 0 && !tracer->approved;
	int status = tell_mishaps(tracer);
	if (proc_detach(tracer->handle, stillborn ? PRELEASE_KILL : 0) != 0)
		status = complain_of_library();
	returns_clear(&tracer->returns);
	points_clear(&tracer->points);
	return status;
}

/* The command outlives the trace, and its terminal and exit status are still its own. */
static void await_command(struct session *session)
{
	int pidfd = (int)syscall(SYS_pidfd_open, session->command, 0);
	struct pollfd fds[] = { { pidfd, POLLIN, 0 }, { session->interrupts.fd, POLLIN, 0 } };
	while (pidfd >= 0 && fds[0].revents == 0) {
		interrupts_forward(&session->interrupts, session->command);
		if (poll(fds, ARRAY_LEN(fds), -1) > 0 && fds[1].revents != 0)
			interrupts_take(&session->interrupts);
	}
	if (pidfd >= 0)
		close(pidfd);
	/* Only SIGKILL can have ended it while it was stopped for the detach. */
	if (waitpid(session->command, &session->wait_status, 0) < 0)
		session->wait_status = W_EXITCODE(0, SIGKILL);
}

/* A shell tells a death by signal from any exit status. The core dump is the command's alone. */
static int exit_as(int wait_status)
{
	if (!WIFSIGNALED(wait_status))
		return WEXITSTATUS(wait_status);

	int number = WTERMSIG(wait_status);
	sigset_t only;
	sigemptyset(&only);
	sigaddset(&only, number);
	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	return 128 + number;
}

/* A reader that has seen enough is no failure. */
static int finish_output(struct tracer *tracer)
{
	struct output *out = &tracer->report.out;
	report_summary(&tracer->report, &tracer->probes);
	if (output_flush(out) == 0 || out->error == EPIPE)
		return EXIT_SUCCESS;
	return output_finish(out, EXIT_SUCCESS);
}

int session_run(struct tracer *tracer, struct target *target, char *const *command)
{
	struct session session = { .tracer = tracer };
	if (interrupts_init(&session.interrupts) != 0)
		return complain("cannot wait for signals: %s", strerror(errno));
	tracer->handle =
		command != NULL ? launch(&session, target, command) : attach(tracer, target);
	if (tracer->handle == NULL)
		return EXIT_FAILURE;
	tracer->points.handle = tracer->handle;
	tracer->report.printer.handle = tracer->handle;

	int status = follow(&session);
	int released = release(&session, status != EXIT_SUCCESS);
	if (status != EXIT_SUCCESS && !tracer->approved)
		return status;

	if (finish_output(tracer) != EXIT_SUCCESS || released != EXIT_SUCCESS)
		status = EXIT_FAILURE;
	int outcome = review_outcome(tracer);
	bool incomplete = tracer->points.incomplete;
	if (incomplete)
		outcome = complain("the trace is incomplete");
	if (command == NULL)
		return status != EXIT_SUCCESS ? status : outcome;
	if (!session.ended)
		await_command(&session);
	if (incomplete && session.wait_status == 0)
		return EXIT_FAILURE;
	return status != EXIT_SUCCESS ? status : exit_as(session.wait_status);
}
