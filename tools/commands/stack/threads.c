/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * For a live process, a read-only handle first notes what each thread is doing. A controlling
 * handle then stops it, reads its stacks and locks, and lets it go. The read-only handle names
 * them, so that the process never waits for debug data, a download or a slow reader of the output.
 * A core needs only the one handle.
 */
#include "commands/stack/threads.h"

#include "common/core.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>

struct activities {
	struct activity *items; /* by id */
	size_t count;
};

static void activity_deinit(struct activity *activity)
{
	free(activity->name);
	free(activity->syscall);
}

static void activities_deinit(struct activities *activities)
{
	for (size_t i = 0; i < activities->count; i++)
		activity_deinit(&activities->items[i]);
	free(activities->items);
}

void threads_deinit(struct threads *threads)
{
	for (size_t i = 0; i < threads->count; i++) {
		activity_deinit(&threads->items[i].activity);
		lock_name_deinit(&threads->items[i].lock);
		free(threads->items[i].problem);
	}
	free(threads->items);
	free(threads->frames);
	free(threads->locations);
}

/* Gives an array to free, also after a failure. Threads that are born meanwhile may be left out. */
static ssize_t list_threads(struct proc_handle *handle, pid_t **tids)
{
	ssize_t capacity = proc_threads(handle, NULL, 0);
	if (capacity < 0)
		return -1;
	*tids = must(calloc((size_t)capacity + 1, sizeof(**tids)));
	ssize_t count = proc_threads(handle, *tids, (size_t)capacity);
	return count < capacity ? count : capacity;
}

static const char *read_state(struct proc_handle *handle, pid_t tid)
{
	static const char *const names[] = {
		[PROC_THREAD_RUNNING] = "running",
		[PROC_THREAD_SLEEPING] = "sleeping",
		[PROC_THREAD_UNINTERRUPTIBLE] = "uninterruptible",
		[PROC_THREAD_STOPPED] = "stopped",
		[PROC_THREAD_TRACED] = "traced",
		[PROC_THREAD_EXITED] = "exited",
	};
	int state = proc_get_thread_state(handle, tid);
	return state >= 0 && (size_t)state < ARRAY_LEN(names) ? names[state] : NULL;
}

static char *read_syscall(struct proc_handle *handle, pid_t tid)
{
	struct proc_thread_syscall call;
	if (proc_get_thread_syscall(handle, tid, &call, sizeof(call)) != 1)
		return NULL;
	if (call.name == NULL)
		return must_format("syscall_%ld", call.number);
	return must(strdup(call.resumes != NULL ? call.resumes : call.name));
}

/* A core names its main thread at most. One by a debugger has the command in its place. */
static char *read_name(struct proc_handle *handle, pid_t tid)
{
	char name[PROC_THREAD_NAME_MAX];
	if (proc_get_thread_name(handle, tid, name, sizeof(name)) == 0)
		return must(strdup(name));
	return errno == ENODATA && tid == proc_getpid(handle)
		       ? must(strdup(core_info(handle).command))
		       : NULL;
}

static int compare_activities(const void *a, const void *b)
{
	return COMPARE(((const struct activity *)a)->tid, ((const struct activity *)b)->tid);
}

static int read_activities(struct proc_handle *handle, struct activities *activities)
{
	AUTO_FREE pid_t *tids = NULL;
	ssize_t count = list_threads(handle, &tids);
	activities->items = must(calloc(count > 0 ? (size_t)count : 1, sizeof(*activities->items)));
	if (count < 0)
		return complain_of_library();

	for (ssize_t i = 0; i < count; i++)
		activities->items[activities->count++] = (struct activity){
			.tid = tids[i],
			.name = read_name(handle, tids[i]),
			.state = read_state(handle, tids[i]),
			.syscall = read_syscall(handle, tids[i]),
		};
	qsort(activities->items, activities->count, sizeof(*activities->items), compare_activities);
	return EXIT_SUCCESS;
}

/* A thread that was born just before the stop has only a name. */
static struct activity take_activity(struct activities *activities, struct proc_handle *handle,
				     pid_t tid)
{
	const struct activity key = { .tid = tid };
	struct activity *found = bsearch(&key, activities->items, activities->count, sizeof(key),
					 compare_activities);
	if (found == NULL)
		return (struct activity){ .tid = tid, .name = read_name(handle, tid) };
	struct activity taken = *found;
	*found = key;
	return taken;
}

static const char *describe_end(enum proc_stack_end end)
{
	return end == PROC_STACK_TRUNCATED ? "there are more frames; see --depth"
					   : frame_stack_problem(end);
}

/* The kernel hands a mutex that inherits priority to a waiter before the waiter's call returns. */
static bool was_handed_lock(struct proc_handle *handle, const struct thread *thread,
			    const struct proc_thread_syscall *call)
{
	return (call->args[1] & (uint32_t)FUTEX_CMD_MASK) == FUTEX_LOCK_PI &&
	       proc_get_lock_owner(handle, &thread->wait) == thread->activity.tid;
}

static void find_wait(struct proc_handle *handle, struct thread *thread,
		      const struct proc_addr *frames, size_t depth)
{
	struct proc_thread_syscall call;
	struct proc_wait *wait = &thread->wait;
	thread->waits_for_lock =
		proc_get_thread_syscall(handle, thread->activity.tid, &call, sizeof(call)) == 1 &&
		proc_identify_wait(handle, call.name, call.args, frames, depth, wait,
				   sizeof(*wait)) == 0 &&
		(wait->kind == PROC_WAIT_MUTEX || wait->kind == PROC_WAIT_READ ||
		 wait->kind == PROC_WAIT_WRITE || wait->kind == PROC_WAIT_INTERNAL) &&
		!was_handed_lock(handle, thread, &call);
}

static void walk_thread(struct threads *threads, struct thread *thread, struct proc_handle *handle,
			size_t max_depth)
{
	size_t room = max_depth > PROC_WAIT_FRAMES ? max_depth : PROC_WAIT_FRAMES;
	thread->first = threads->frame_count;
	if (thread->first + room > threads->frame_capacity) {
		threads->frame_capacity = 2 * (thread->first + room);
		threads->frames = must(reallocarray(threads->frames, threads->frame_capacity,
						    sizeof(*threads->frames)));
	}

	enum proc_stack_end end;
	struct proc_addr *frames = threads->frames + thread->first;
	ssize_t depth = proc_unwind(handle, thread->activity.tid, frames, room, &end);
	if (depth < 0) {
		thread->problem = must(strdup(proc_errmsg()));
		return;
	}
	find_wait(handle, thread, frames, (size_t)depth);

	bool is_cut = (size_t)depth > max_depth;
	const char *problem = describe_end(is_cut ? PROC_STACK_TRUNCATED : end);
	thread->problem = problem != NULL ? must(strdup(problem)) : NULL;
	thread->depth = is_cut ? max_depth : (size_t)depth;
	threads->frame_count += thread->depth;
}

static void find_owner(struct threads *threads, struct thread *waiter, struct proc_handle *handle)
{
	/* In a pid namespace it takes a search of all threads, so ask once for each lock. */
	for (const struct thread *earlier = threads->items; earlier < waiter; earlier++) {
		if (earlier->waits_for_lock && earlier->wait.lock_addr == waiter->wait.lock_addr) {
			waiter->owner_tid = earlier->owner_tid;
			waiter->owner = earlier->owner;
			return;
		}
	}

	pid_t tid = proc_get_lock_owner(handle, &waiter->wait);
	waiter->owner_tid = tid > 0 ? tid : 0;
	for (size_t i = 0; i < threads->count && tid > 0; i++)
		if (threads->items[i].activity.tid == tid)
			waiter->owner = &threads->items[i];
}

static int walk_threads(struct threads *threads, struct proc_handle *handle, size_t max_depth,
			struct activities *activities)
{
	AUTO_FREE pid_t *tids = NULL;
	ssize_t count = list_threads(handle, &tids);
	if (count < 0)
		return complain_of_library();

	threads->items = must(calloc((size_t)count + 1, sizeof(*threads->items)));
	threads->count = (size_t)count;
	for (size_t i = 0; i < threads->count; i++) {
		threads->items[i].activity = take_activity(activities, handle, tids[i]);
		walk_thread(threads, &threads->items[i], handle, max_depth);
	}
	for (size_t i = 0; i < threads->count; i++)
		if (threads->items[i].waits_for_lock)
			find_owner(threads, &threads->items[i], handle);
	return EXIT_SUCCESS;
}

static int stop_and_walk(struct threads *threads, struct target *target, size_t max_depth,
			 struct activities *activities)
{
	struct proc_options options = target_options(target, PATTACH_LAZY);
	options.debuginfod_seconds = 0;
	struct proc_handle *stopped = proc_open_pid(proc_getpid(target->handle), &options);
	if (stopped == NULL)
		return complain_of_library();

	int status = walk_threads(threads, stopped, max_depth, activities);
	/* Refresh the read-only handle during the stop, so that it has the same objects. */
	proc_updatesyms(target->handle);
	if (proc_detach(stopped, 0) != 0)
		return complain_of_library();
	return status;
}

int threads_collect(struct threads *threads, struct target *target, size_t max_depth)
{
	CLEANUP(activities_deinit) struct activities activities = { 0 };
	bool is_core = target->core != NULL;
	if ((is_core ? target_open(target) : target_open_before_control(target)) != EXIT_SUCCESS ||
	    read_activities(target->handle, &activities) != EXIT_SUCCESS)
		return EXIT_FAILURE;

	int status = is_core ? walk_threads(threads, target->handle, max_depth, &activities)
			     : stop_and_walk(threads, target, max_depth, &activities);
	for (size_t i = 0; i < threads->count; i++) {
		struct thread *thread = &threads->items[i];
		if (thread->waits_for_lock)
			lock_name_init(&thread->lock, target->handle, thread->wait.lock_addr);
	}
	return status;
}
