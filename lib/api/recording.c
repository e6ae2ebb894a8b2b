/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls of libproc/recording.h. A recording is a history, and a handle for each pid. */
#include "api/api.h"
#include "space/pool.h"
#include "target/live/live.h"
#include "target/recorded/recorded.h"

#define RECORDING_FLAGS (PROC_RECORDING_MONOTONIC | PROC_RECORDING_ELSEWHERE)

struct recorded_handle {
	struct registered link; /* keyed by its pid */
	struct proc_handle *handle;
};

struct proc_recording {
	struct settings settings;
	struct history history;
	struct pool pool;
	struct registry handles;
};

static int create(const struct proc_recording_options *given, struct proc_recording **result)
{
	struct proc_recording_options options;
	struct proc_options files;
	int error = api_copy_options(&options, sizeof(options), given);
	if (error == 0)
		error = api_copy_open_options(&files, options.files);
	if (error == 0)
		error = api_check_flags(options.flags, RECORDING_FLAGS);
	if (error != 0)
		return error;

	AUTO_FREE struct proc_recording *recording = calloc(1, sizeof(*recording));
	error = recording != NULL ? settings_init(&recording->settings, &files) : fail_memory();
	if (error != 0)
		return error;
	recording->history.files.flags = options.flags;
	recording->history.files.settings = &recording->settings;
	recording->history.files.open_live = live_target_create;
	recording->pool.settings = &recording->settings;
	*result = TAKE(recording);
	return 0;
}

EXPORT struct proc_recording *proc_recording_create(const struct proc_recording_options *options)
{
	struct proc_recording *recording = NULL;
	int error = create(options, &recording);
	return error < 0 ? api_null(error) : recording;
}

static bool destroy_handle(void *item, void *arg)
{
	(void)arg;
	struct recorded_handle *recorded = item;
	handle_destroy(recorded->handle, 0);
	free(recorded);
	return false;
}

EXPORT void proc_recording_destroy(struct proc_recording *recording)
{
	if (recording == NULL)
		return;
	int saved_errno = errno;
	registry_sweep(&recording->handles, destroy_handle, NULL);
	registry_deinit(&recording->handles);
	pool_deinit(&recording->pool);
	history_deinit(&recording->history);
	settings_deinit(&recording->settings);
	free(recording);
	errno = saved_errno;
}

EXPORT int proc_recording_add(struct proc_recording *recording, const struct proc_change *given)
{
	struct proc_change change;
	int error = recording != NULL && given != NULL
			    ? api_copy_options(&change, sizeof(change), given)
			    : fail_null();
	return api_result(error != 0 ? error : changes_add(&recording->history, &change));
}

EXPORT int proc_recording_add_perf(struct proc_recording *recording,
				   const struct perf_event_attr *attr, const void *record,
				   size_t size)
{
	if (recording == NULL || attr == NULL || record == NULL)
		return api_result(fail_null());
	struct proc_change change;
	int found = perf_record_parse(attr, record, size, &change);
	int error = found > 0 ? changes_add(&recording->history, &change) : 0;
	return api_result(error < 0 ? error : found);
}

EXPORT int proc_recording_add_process(struct proc_recording *recording, pid_t pid, uint64_t time)
{
	return api_result(recording != NULL ? changes_add_process(&recording->history, pid, time)
					    : fail_null());
}

static int create_handle(struct proc_recording *recording, pid_t pid, struct proc_handle **handle)
{
	struct target *target;
	struct space *space;
	int error = recorded_target_create(&recording->history, pid, &target);
	if (error == 0)
		error = space_create_in_pool(target, &recording->pool, &space);
	if (error == 0)
		error = handle_of_space(space, PATTACH_RDONLY, handle);
	if (error == 0)
		(*handle)->is_lent = true;
	return error;
}

static int handle_for(struct proc_recording *recording, pid_t pid, struct proc_handle **handle)
{
	struct registry_key key = { { (uint64_t)pid } };
	const struct recorded_handle *known = registry_find(&recording->handles, &key);
	if (known != NULL) {
		*handle = known->handle;
		return 0;
	}

	AUTO_FREE struct recorded_handle *recorded = malloc(sizeof(*recorded));
	int error = recorded != NULL ? registry_reserve(&recording->handles) : fail_memory();
	if (error == 0)
		error = create_handle(recording, pid, handle);
	if (error != 0)
		return error;
	*recorded = (struct recorded_handle){ .link.key = key, .handle = *handle };
	registry_add(&recording->handles, &TAKE(recorded)->link);
	return 0;
}

EXPORT struct proc_handle *proc_recording_at(struct proc_recording *recording, pid_t pid,
					     uint64_t time)
{
	const struct task_state *state;
	struct proc_handle *handle;
	int error = recording != NULL ? history_process_at(&recording->history, pid, time, &state)
				      : fail_null();
	if (error == 0)
		error = handle_for(recording, pid, &handle);
	if (error != 0)
		return api_null(error);

	recorded_target_move(handle->target, state, time);
	error = space_follow_target(handle->space);
	return error < 0 ? api_null(error) : handle;
}

/* A handle is kept for what it has read of generated code. Another can always be made. */
static bool keep_handle_if_known(void *item, void *history)
{
	struct proc_handle *handle = ((struct recorded_handle *)item)->handle;
	recorded_target_drop_forgotten(handle->target);
	bool is_kept = history_knows(history, handle->target->pid) &&
		       space_follow_target(handle->space) == 0 &&
		       handle_release_borrowed(handle) == 0;
	return is_kept || destroy_handle(item, NULL);
}

EXPORT int proc_recording_forget(struct proc_recording *recording, uint64_t time)
{
	int error = recording != NULL ? history_forget(&recording->history, time) : fail_null();
	if (error != 0)
		return api_result(error);
	registry_sweep(&recording->handles, keep_handle_if_known, &recording->history);
	pool_sweep(&recording->pool);
	recorded_files_sweep(&recording->history.files);
	return 0;
}

EXPORT int proc_recording_keep(struct proc_recording *recording, pid_t pid, uint64_t time)
{
	return api_result(recording != NULL ? history_keep(&recording->history, pid, time)
					    : fail_null());
}
