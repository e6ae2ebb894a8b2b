/* SPDX-License-Identifier: BSD-2-Clause */
#include "sampling/session.h"

#include <fnmatch.h>
#include <poll.h>
#include <sched.h>

#define MAX_SAMPLES 100000

int number_in(const char *text)
{
	return (int)strtol(text, NULL, 10);
}

int paranoia(void)
{
	return (int)host_figure("/proc/sys/kernel/perf_event_paranoid", "");
}

void need_sampling(void)
{
	if (geteuid() != 0 && paranoia() > 2)
		atf_tc_skip("kernel.perf_event_paranoid is above 2");
}

void spinner_build(const char *flags)
{
	need_sampling();
	sh("gcc -O1 -D_GNU_SOURCE -pthread %s -o spinner \"$FIXTURES/sampling/spinner.c\" 2>&1",
	   flags);
}

struct target spinner_start(const char *command)
{
	struct target spinner = target_start("%s", command);
	target_line(&spinner);
	return spinner;
}

void spinner_pin(const struct target *spinner)
{
	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	ATF_REQUIRE(sched_setaffinity(spinner->pid, sizeof(one), &one) == 0);
}

struct session *session_prepare(const char *command, size_t stack_size)
{
	static struct kept_sample samples[MAX_SAMPLES];
	static struct session session;
	struct proc_sampler_options options = { .size = sizeof(options), .stack_size = stack_size };
	session = (struct session){ .spinner = spinner_start(command),
				    .sampler = proc_sampler_create(&options),
				    .samples = samples };
	ATF_REQUIRE_MSG(session.sampler != NULL, "%s", proc_errmsg());
	return &session;
}

struct session *session_start(const char *command, size_t stack_size)
{
	struct session *session = session_prepare(command, stack_size);
	REQUIRE_OK(proc_sampler_add_process(session->sampler, session->spinner.pid, 0));
	return session;
}

static void print_frames(FILE *out, struct proc_handle *handle, const struct proc_addr *frames,
			 size_t count, bool with_object)
{
	while (count-- > 0) {
		struct proc_location found = { 0 };
		if (handle != NULL)
			REQUIRE_OK(
				proc_symbolize(handle, &frames[count], 1, &found, sizeof(found)));
		if (with_object)
			fprintf(out, "%s`", found.object != NULL ? found.object->name : "?");
		fprintf(out, "%s;", found.name != NULL ? found.name : "?");
	}
}

int keep_sample(void *arg, const struct proc_sample *sample)
{
	struct session *session = arg;
	ATF_REQUIRE(session->count < MAX_SAMPLES);
	ATF_REQUIRE((sample->handle != NULL) == (sample->frame_count > 0));

	char text[16384] = "";
	FILE *out = fmemopen(text, sizeof(text) - 1, "w");
	fprintf(out, "%s;", sample->thread_name);
	print_frames(out, sample->handle, sample->frames, sample->frame_count, true);
	fputs(sample->kernel_frame_count > 0 ? "|;" : "", out);
	print_frames(out, sample->kernel, sample->kernel_frames, sample->kernel_frame_count, false);
	fclose(out);
	session->samples[session->count++] =
		(struct kept_sample){ sample->pid, sample->tid, sample->time, sample->stack_end,
				      format("%s", text) };
	return 0;
}

pid_t session_run(struct session *session, const char *command)
{
	dprintf(fileno(session->spinner.input), "%s\n", command);
	struct pollfd fds[] = { { .fd = fileno(session->spinner.output), .events = POLLIN },
				{ .fd = proc_sampler_fd(session->sampler), .events = POLLIN } };
	while (poll(fds, COUNT(fds), -1) > 0 && fds[0].revents == 0)
		ATF_REQUIRE_MSG(proc_sampler_read(session->sampler, 0, keep_sample, session) >= 0,
				"%s", proc_errmsg());
	return number_in(target_line(&session->spinner));
}

void session_end(struct session *session)
{
	fclose(session->spinner.input);
	int result;
	while ((result = proc_sampler_read(session->sampler, -1, keep_sample, session)) > 0)
		continue;
	REQUIRE_OK(result);

	struct proc_sampler_status *status = &session->status;
	status->size = sizeof(*status);
	REQUIRE_OK(proc_sampler_get_status(session->sampler, status));
	ATF_REQUIRE_EQ(session->count, status->samples);
	if (status->kernel_problem != NULL)
		status->kernel_problem = format("%s", status->kernel_problem);
	proc_sampler_destroy(session->sampler);
	fclose(session->spinner.output);
}

size_t samples_like(const struct session *session, const char *pattern)
{
	size_t count = 0;
	for (size_t i = 0; i < session->count; i++)
		count += fnmatch(pattern, session->samples[i].stack, 0) == 0;
	return count;
}

void require_time(const struct session *session, const char *pattern, size_t milliseconds, int line)
{
	size_t count = samples_like(session, pattern);
	if (count >= milliseconds / 4 && count <= milliseconds * 7 / 4)
		return;
	for (size_t i = 0; i < session->count; i++)
		puts(session->samples[i].stack);
	atf_tc_fail("line %d: %zu samples like %s in %zu ms", line, count, pattern, milliseconds);
}
