/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/session_attach.h"

#include "common/family.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct search {
	struct session *session;
	const struct session_client *client;
	struct pid_list taken;
	struct pid_list left_out;
	int status;

	int last_error;	      /* why a descendant could not be taken */
	size_t more_failures; /* of that kind, which get no message each */
};

static void search_deinit(struct search *search)
{
	free(search->taken.pids);
	free(search->left_out.pids);
}

int session_add_process(struct session *session, const struct session_client *client,
			struct proc_handle *handle)
{
	int status = client->on_process != NULL ? client->on_process(client->arg, handle) : 0;
	if (status != EXIT_SUCCESS) {
		proc_detach(handle, session->command != NULL ? PRELEASE_KILL : 0);
		return status;
	}
	if (proc_trace_add_process(session->trace, handle) != 0)
		return complain_of_library();
	return EXIT_SUCCESS;
}

static struct proc_handle *stop_process(struct session *session, pid_t pid)
{
	const struct proc_options options = target_options(&session->target, PATTACH_LAZY);
	return proc_open_pid(pid, &options);
}

static void take(struct search *search, struct proc_handle *handle)
{
	pid_list_add(&search->taken, proc_getpid(handle));
	search->status = session_add_process(search->session, search->client, handle);
}

/* Handles share what they have read, so no process is kept stopped while debug data is loaded. */
static int look_first(struct session *session, const struct session_client *client)
{
	struct target *target = &session->target;
	session->previews = must(calloc(session->pids.count, sizeof(struct proc_handle *)));
	for (size_t i = 0; i < session->pids.count; i++) {
		target->pid = session->pids.pids[i];
		if (target_open_before_control(target) != EXIT_SUCCESS)
			return EXIT_FAILURE;
		session->previews[i] = target->handle;
		target->handle = NULL;
		if (client->before_attach != NULL)
			client->before_attach(client->arg, session->previews[i]);
	}
	return EXIT_SUCCESS;
}

/* A traced process waits for us, so we must not wait for it in turn. */
static bool reads_our_output(const struct session *session, pid_t pid)
{
	AUTO_FREE char *path = must_format("/proc/%d/fd/0", pid);
	struct stat input;
	struct stat output;
	return fstat(fileno(session->out.stream), &output) == 0 && S_ISFIFO(output.st_mode) &&
	       stat(path, &input) == 0 && input.st_dev == output.st_dev &&
	       input.st_ino == output.st_ino;
}

static bool is_new_child(const struct search *search, pid_t pid, pid_t parent)
{
	return pid_list_has(&search->taken, parent) && !pid_list_has(&search->taken, pid) &&
	       !pid_list_has(&search->left_out, pid) && pid != getpid() &&
	       !reads_our_output(search->session, pid);
}

static void warn_of_more_failures(struct search *search)
{
	if (search->more_failures > 0)
		session_warn(search->session, PROC_WARNING_LOSS,
			     "cannot follow %zu more for the same reason", search->more_failures);
	if (search->last_error == EMFILE)
		session_advise(search->session, "each process takes several descriptors; "
						"ulimit -Hn shows their limit");
	search->more_failures = 0;
}

static void note_failure(struct search *search, pid_t pid, pid_t parent, int error)
{
	if (error == search->last_error) {
		search->more_failures++;
		return;
	}
	warn_of_more_failures(search);
	search->last_error = error;
	session_warn(search->session, PROC_WARNING_LOSS, "cannot follow %d, a child of %d: %s", pid,
		     parent, proc_errmsg());
}

static void take_if_child(void *arg, pid_t pid, pid_t parent)
{
	struct search *search = arg;
	if (search->status != EXIT_SUCCESS || !is_new_child(search, pid, parent))
		return;
	struct proc_handle *handle = stop_process(search->session, pid);
	if (handle != NULL) {
		take(search, handle);
		return;
	}
	if (errno != ESRCH)
		note_failure(search, pid, parent, errno);
	pid_list_add(&search->left_out, pid);
}

/*
 * A process that we have taken is stopped, and the trace follows what it starts later. So a pass
 * over all processes that takes none has left no descendant out.
 */
static void take_descendants(struct search *search)
{
	for (size_t count = 0; count < search->taken.count;) {
		count = search->taken.count;
		family_visit(take_if_child, search);
	}
	warn_of_more_failures(search);
}

static void note_if_child(void *arg, pid_t pid, pid_t parent)
{
	struct search *search = arg;
	if (is_new_child(search, pid, parent))
		pid_list_add(&search->left_out, pid);
}

static void warn_of_children(struct session *session)
{
	CLEANUP(search_deinit) struct search search = { .session = session };
	for (size_t i = 0; i < session->pids.count; i++)
		pid_list_add(&search.taken, session->pids.pids[i]);
	family_visit(note_if_child, &search);

	size_t count = search.left_out.count;
	if (count == 1)
		session_advise(session, "a child, process %d, is not traced; -f would take it too",
			       search.left_out.pids[0]);
	else if (count > 1)
		session_advise(session, "%zu children are not traced; -f would take them too",
			       count);
}

int session_attach(struct session *session, const struct session_client *client)
{
	if (look_first(session, client) != EXIT_SUCCESS)
		return EXIT_FAILURE;
	if (!session->follows_children)
		warn_of_children(session);

	CLEANUP(search_deinit) struct search search = { .session = session, .client = client };
	for (size_t i = 0; i < session->pids.count && search.status == EXIT_SUCCESS; i++) {
		struct proc_handle *handle = stop_process(session, session->pids.pids[i]);
		if (handle == NULL)
			return complain_of_library();
		take(&search, handle);
	}
	if (session->follows_children)
		take_descendants(&search);
	session->process_count = search.taken.count;
	return search.status;
}
