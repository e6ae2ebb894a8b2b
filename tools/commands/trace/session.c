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

#define MAX_PROBLEMS 32

struct session {
	struct tracer *tracer;
	struct interrupts interrupts;
	pid_t command; /* or 0 */
	bool ending;
	bool ended; /* the target has ended, with `wait_status` */
	int wait_status;
};

static int ignore_site(void *arg, const struct proc_site *site)
{
	(void)arg;
	(void)site;
	return 0;
}

/*
 * Resolves the probes on a read-only handle first. Handles share what they have read, so the target
 * is not kept stopped while its debug data is loaded.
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

/* Returns true once the target has stopped or ended, and false if the trace is to end. */
static bool wait_for_target(struct session *session)
{
	struct output *out = &session->tracer->report.out;
	struct pollfd fds[] = { { proc_event_fd(session->tracer->handle), POLLIN, 0 },
				{ session->interrupts.fd, POLLIN, 0 },
				{ fileno(out->stream), 0, 0 } };
	while (out->error == 0) {
		int timeout = session->ending ? interrupts_wait_ms(&session->interrupts) : -1;
		if (session->ending && (session->command == 0 || timeout == 0))
			return false;
		if (poll(fds, ARRAY_LEN(fds), timeout) < 0 && errno != EINTR)
			return false;

		if (fds[1].revents != 0) {
			interrupts_read(&session->interrupts);
			session->ending = true;
		} else if (fds[2].revents != 0) {
			out->error = EPIPE; /* the reader closed the pipe while we were idle */
		} else if (fds[0].revents != 0) {
			return true;
		}
	}
	return false;
}

static int handle_target_event(struct session *session)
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
		interrupts_note_delivery(&session->interrupts, stop->pr_what);
	return stops_handle(session->tracer);
}

static int run_until_end(struct session *session)
{
	struct tracer *tracer = session->tracer;
	tracer->starting_up = session->command != 0;
	tracer->attaching = session->command == 0;
	int status = install_in_new_program(tracer);
	tracer->attaching = false;
	if (status == EXIT_SUCCESS && (session->command == 0 || !tracer_wants_sites(tracer)))
		status = check_requests(tracer);
	if (status == EXIT_SUCCESS && session->command == 0 && isatty(STDERR_FILENO))
		complain("tracing process %d; Ctrl-C ends the trace", proc_getpid(tracer->handle));

	while (status == EXIT_SUCCESS && !session->ended) {
		if (proc_continue(tracer->handle) != 0 && errno != ESRCH)
			return complain_of_library();
		if (!wait_for_target(session))
			break;
		status = handle_target_event(session);
	}
	return status;
}

/* Prints the breakpoints' problems. A running target may keep causing more, hence the limit. */
static int report_breakpoint_problems(struct tracer *tracer)
{
	int status = EXIT_SUCCESS;
	for (int count = 0; count < MAX_PROBLEMS && proc_check_breakpoints(tracer->handle) != 0;
	     count++) {
		if (errno == EIO)
			tracer->points.incomplete = true;
		else
			status = EXIT_FAILURE;
		complain_of_library();
	}
	return status;
}

/* Detaches. A command whose probes were refused has run none of its own code, and is killed. */
static int release(struct session *session, bool failed)
{
	struct tracer *tracer = session->tracer;

	/* The library would reap a command that ended during the detach, and lose its status. */
	if (!session->ended && !failed && session->command != 0) {
		proc_stop(tracer->handle);
		handle_target_event(session);
	}
	bool kill_command = failed && session->command != 0 && !tracer->requests_checked;
	int status = report_breakpoint_problems(tracer);
	if (proc_detach(tracer->handle, kill_command ? PRELEASE_KILL : 0) != 0)
		status = complain_of_library();
	returns_clear(&tracer->returns);
	probe_points_clear(&tracer->points);
	return status;
}

/*
 * Waits for a command that outlives the trace, so that it keeps the terminal and gives our status.
 */
static void wait_for_command(struct session *session)
{
	int pidfd = (int)syscall(SYS_pidfd_open, session->command, 0);
	struct pollfd fds[] = { { pidfd, POLLIN, 0 }, { session->interrupts.fd, POLLIN, 0 } };
	while (pidfd >= 0 && fds[0].revents == 0) {
		interrupts_forward(&session->interrupts, session->command);
		if (poll(fds, ARRAY_LEN(fds), -1) > 0 && fds[1].revents != 0)
			interrupts_read(&session->interrupts);
	}
	if (pidfd >= 0)
		close(pidfd);
	/* Only SIGKILL can have ended it while it was stopped for the detach. */
	if (waitpid(session->command, &session->wait_status, 0) < 0)
		session->wait_status = W_EXITCODE(0, SIGKILL);
}

/* Ends as the command did, since a shell can tell a fatal signal from a status. Dumps no core. */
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

/* A closed pipe, as from head(1), is not a failure. */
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

	int status = run_until_end(&session);
	int released = release(&session, status != EXIT_SUCCESS);
	if (status != EXIT_SUCCESS && !tracer->requests_checked)
		return status;

	if (finish_output(tracer) != EXIT_SUCCESS || released != EXIT_SUCCESS)
		status = EXIT_FAILURE;
	int outcome = check_all_matched(tracer);
	bool incomplete = tracer->points.incomplete;
	if (incomplete)
		outcome = complain("the trace is incomplete");
	if (command == NULL)
		return status != EXIT_SUCCESS ? status : outcome;
	if (!session.ended)
		wait_for_command(&session);
	if (incomplete && session.wait_status == 0)
		return EXIT_FAILURE;
	return status != EXIT_SUCCESS ? status : exit_as(session.wait_status);
}
