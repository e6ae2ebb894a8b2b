/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/profile/run.h"

#include "commands/profile/destination.h"
#include "commands/profile/processes.h"
#include "commands/profile/summary.h"
#include "common/child.h"
#include "common/descriptors.h"
#include "common/progress.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_SECOND UINT64_C(1000000000)

struct run {
	struct profile_settings *settings;
	struct destination destination;
	struct interrupts interrupts;
	struct rlimit descriptor_limit; /* that we were given */
	struct proc_sampler *sampler;
	struct profile profile;
	char *title;

	pid_t command;	/* until it has ended with `wait_status`; or 0 */
	int command_fd; /* readable once it has ended; or -1 */
	int wait_status;

	uint64_t started_at; /* by now_ns() */
	struct progress_clock clock;
};

static void run_deinit(struct run *run)
{
	proc_sampler_destroy(run->sampler);
	destination_deinit(&run->destination);
	profile_deinit(&run->profile);
	free(run->title);
	if (run->command_fd >= 0)
		close(run->command_fd);
}

static char *join(char *const *words)
{
	char *text = NULL;
	size_t size;
	FILE *stream = must(open_memstream(&text, &size));
	for (size_t i = 0; words[i] != NULL; i++)
		fprintf(stream, "%s%s", i > 0 ? " " : "", words[i]);
	fclose(stream);
	return must(text);
}

/* Folded stacks on standard output are for a program to read, so nothing else may go there. */
static int launch(struct run *run)
{
	const struct launch launch = {
		.command = run->settings->command,
		.interrupts = &run->interrupts,
		.descriptor_limit = run->descriptor_limit,
		.diverts_output =
			run->destination.path == NULL && run->destination.write == folded_write,
	};
	if (processes_launch(run->sampler, &launch, &run->command) != EXIT_SUCCESS)
		return EXIT_FAILURE;
	run->command_fd = child_open(run->command);
	run->title = join(launch.command);
	descriptors_close_inherited();
	return EXIT_SUCCESS;
}

static int attach(struct run *run)
{
	const struct pid_list *pids = &run->settings->pids;
	size_t count;
	if (processes_attach(run->sampler, pids, &count) != EXIT_SUCCESS)
		return EXIT_FAILURE;
	run->title = count == 1 ? must_format("process %d", pids->pids[0])
				: must_format("process %d and %zu more", pids->pids[0], count - 1);
	if (isatty(STDERR_FILENO))
		complain("sampling %s; Ctrl-C ends the profile", run->title);
	return EXIT_SUCCESS;
}

static int start(struct run *run)
{
	struct profile_settings *settings = run->settings;
	if (destination_init(&run->destination, settings->output_path) != EXIT_SUCCESS)
		return EXIT_FAILURE;

	/* Even one thread takes four descriptors for each processor. */
	run->descriptor_limit = descriptors_raise_limit();
	const struct proc_options files = target_options(&settings->target, 0);
	const struct proc_sampler_options options = {
		.size = sizeof(options),
		.hertz = settings->hertz,
		.stack_size = (size_t)settings->stack_kib << 10,
		.files = &files,
	};
	run->sampler = proc_sampler_create(&options);
	if (run->sampler == NULL)
		return complain_of_library();
	if (interrupts_init(&run->interrupts) != 0)
		return complain("cannot wait for signals: %s", strerror(errno));
	if ((settings->command != NULL ? launch(run) : attach(run)) != EXIT_SUCCESS)
		return EXIT_FAILURE;

	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	run->profile.start_time = (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
	run->profile.title = run->title;
	run->started_at = now_ns();
	progress_clock_init(&run->clock, "sampling", "sample", settings->command != NULL);
	return EXIT_SUCCESS;
}

/* Returns the milliseconds until the end that -e sets, but at most a second's. */
static int time_left(const struct run *run)
{
	uint64_t end = run->started_at + run->settings->seconds * NS_PER_SECOND;
	uint64_t now = now_ns();
	if (run->settings->seconds == 0 || end > now + NS_PER_SECOND)
		return 1000;
	return end > now ? (int)((end - now) / 1000000) + 1 : 0;
}

/* Waits for samples. A command's end is the profile's too, whatever it has left running. */
static bool goes_on(struct run *run)
{
	struct pollfd fds[] = { { run->interrupts.fd, POLLIN, 0 },
				{ run->destination.fd, 0, 0 }, /* for a reader that has gone */
				{ run->command_fd, POLLIN, 0 },
				{ proc_sampler_fd(run->sampler), POLLIN, 0 } };
	if (poll(fds, ARRAY_LEN(fds), time_left(run)) > 0 && fds[0].revents != 0)
		interrupts_read(&run->interrupts);
	if (run->command != 0 && waitpid(run->command, &run->wait_status, WNOHANG) > 0) {
		run->command = 0;
		return false;
	}
	return !interrupts_has_received(&run->interrupts, 0) && fds[1].revents == 0 &&
	       time_left(run) > 0;
}

static int take_sample(void *arg, const struct proc_sample *sample)
{
	profile_add(arg, sample);
	return 0;
}

/* Nearly all samples of a JIT compiler's code may wait until it exits. */
static void show_progress(struct run *run)
{
	struct proc_sampler_status status = { .size = sizeof(status) };
	if (now_ms() >= run->clock.due && proc_sampler_get_status(run->sampler, &status) == 0)
		progress_clock_show(&run->clock, status.samples + status.waiting);
}

/* Returns as proc_sampler_read() does. */
static int read_batch(struct run *run, int timeout_ms)
{
	int result = proc_sampler_read(run->sampler, timeout_ms, take_sample, &run->profile);
	if (result < 0)
		return errno == EINTR ? 1 : result;
	show_progress(run);
	return result;
}

static int sample(struct run *run)
{
	int result = 1;
	while (result > 0 && goes_on(run))
		result = read_batch(run, 0);
	run->profile.duration = now_ns() - run->started_at;

	if (result > 0 && proc_sampler_stop(run->sampler) != 0)
		result = -1;
	while (result > 0)
		result = read_batch(run, -1);
	progress_erase();
	return result == 0 ? EXIT_SUCCESS : complain_of_library();
}

static int write_profile(struct run *run)
{
	struct proc_sampler_status status = { .size = sizeof(status) };
	if (proc_sampler_get_status(run->sampler, &status) != 0)
		return complain_of_library();
	profile_add_lost(&run->profile, status.lost_samples);
	if (destination_write(&run->destination, &run->profile) != EXIT_SUCCESS)
		return EXIT_FAILURE;
	profile_summarize(&run->profile, &status, &run->destination);
	return EXIT_SUCCESS;
}

/* We cannot see a command get a signal. One that has got ours too is given a moment to end. */
static void wait_for_command(struct run *run)
{
	struct pollfd end = { run->command_fd, POLLIN, 0 };
	int64_t grace = interrupts_watch_until(&run->interrupts) - now_ms();
	bool has_ended = poll(&end, 1, grace > 0 ? (int)grace : 0) > 0;
	if (!has_ended && time_left(run) == 0 && isatty(STDERR_FILENO))
		complain("waiting for %s to end", run->settings->command[0]);
	run->wait_status = child_wait(run->command, &run->interrupts);
}

int profile_run(struct profile_settings *settings)
{
	CLEANUP(run_deinit) struct run run = { .settings = settings, .command_fd = -1 };
	profile_init(&run.profile, settings->with_source);
	if (start(&run) != EXIT_SUCCESS)
		return EXIT_FAILURE;

	int status = sample(&run);
	if (status == EXIT_SUCCESS)
		status = write_profile(&run);
	proc_sampler_destroy(run.sampler);
	run.sampler = NULL;
	destination_deinit(&run.destination);

	if (run.command != 0)
		wait_for_command(&run);
	return status == EXIT_SUCCESS ? child_exit_as(run.wait_status) : status;
}
