/* SPDX-License-Identifier: BSD-2-Clause */
#include "files/libdebuginfod.h"

#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

#include "base/error.h"
#include "base/fork.h"

#define FORK_WAIT_SECONDS 1

struct libdebuginfod libdebuginfod;

static pthread_mutex_t loaders_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t fork_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool loaded;
static atomic_bool loading;
static bool half_loaded; /* a fork has interrupted the load */
static _Thread_local bool locked_for_fork;

/*
 * A child that is forked during a dlopen() gets a loader in mid-update, so a fork waits for the
 * load, which takes some 20 ms, and the load for a fork. Neither waits for ever: the load may need
 * a lock that the forking thread holds, such as an allocator's, and a fork handler of the host's
 * may need one that the loading thread holds.
 */
static bool take_fork_lock(void)
{
	struct timespec limit;
	clock_gettime(CLOCK_REALTIME, &limit);
	limit.tv_sec += FORK_WAIT_SECONDS;
	return pthread_mutex_timedlock(&fork_lock, &limit) == 0;
}

static void before_fork(void)
{
	locked_for_fork = !loaded && take_fork_lock();
}

static void after_fork(void)
{
	if (locked_for_fork)
		pthread_mutex_unlock(&fork_lock);
}

static void after_fork_in_child(void)
{
	half_loaded |= loading;
	pthread_mutex_init(&loaders_lock, NULL);
	pthread_mutex_init(&fork_lock, NULL);
}

AT_LOAD void install_fork_handlers(void)
{
	pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

#define BIND(shared, name)                                                                         \
	((libdebuginfod.name =                                                                     \
		  (__typeof__(libdebuginfod.name))dlsym(shared, "debuginfod_" #name)) != NULL)

/* libdebuginfod is never unloaded, as the libraries that it uses do not survive that. */
static int load(void)
{
	void *shared = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
	if (shared == NULL || !BIND(shared, begin) || !BIND(shared, end) ||
	    !BIND(shared, find_debuginfo) || !BIND(shared, find_executable) ||
	    !BIND(shared, set_progressfn) || !BIND(shared, set_user_data) ||
	    !BIND(shared, get_user_data))
		return fail(ENOTSUP, "cannot load libdebuginfod: %s", dlerror());

	/* The first client sets libcurl up, which no fork should interrupt either. */
	errno = 0;
	struct debuginfod_client *first = libdebuginfod.begin();
	if (first == NULL && errno == ENOMEM)
		return fail_memory();
	if (first == NULL)
		return fail(ENOTSUP, "this libdebuginfod is a dummy, built without a client");
	libdebuginfod.end(first);
	loaded = true;
	return 0;
}

int libdebuginfod_load(void)
{
	if (loaded)
		return 0;
	if (half_loaded)
		return fail(ENOTSUP, "cannot load libdebuginfod: this process was forked while its "
				     "parent was loading it");
	SCOPED_LOCK(&loaders_lock);
	if (loaded)
		return 0;

	bool locked = take_fork_lock();
	loading = true;
	int error = load();
	loading = false;
	if (locked)
		pthread_mutex_unlock(&fork_lock);
	return error;
}

static bool is_set(const char *variable)
{
	return variable != NULL && variable[0] != '\0';
}

/* libdebuginfod has no call for this path, but debuginfod-client-config(7) gives the rules. */
void libdebuginfod_cache_path(const char *build_id, const char *kind, char path[PATH_MAX])
{
	const char *chosen = getenv("DEBUGINFOD_CACHE_PATH");
	const char *caches = getenv("XDG_CACHE_HOME");
	const char *home = getenv("HOME") ?: "/";
	snprintf(path, PATH_MAX, "%s/.debuginfod_client_cache", home);

	if (is_set(chosen))
		snprintf(path, PATH_MAX, "%s/%s/%s", chosen, build_id, kind);
	else if (access(path, F_OK) == 0)
		snprintf(path, PATH_MAX, "%s/.debuginfod_client_cache/%s/%s", home, build_id, kind);
	else if (is_set(caches))
		snprintf(path, PATH_MAX, "%s/debuginfod_client/%s/%s", caches, build_id, kind);
	else
		snprintf(path, PATH_MAX, "%s/.cache/debuginfod_client/%s/%s", home, build_id, kind);
}
