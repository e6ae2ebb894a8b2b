/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/debuginfod.h"

#include <dlfcn.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"

#define NANOSECONDS UINT64_C(1000000000)

struct client;

typedef int find_function(struct client *, const unsigned char *id, int id_length, char **path);

static struct client_library {
	struct client *(*begin)(void);
	void (*end)(struct client *);
	find_function *find_debuginfo;
	find_function *find_executable;
	void (*set_progressfn)(struct client *, int (*)(struct client *, long done, long total));
	void (*set_user_data)(struct client *, void *);
	void *(*get_user_data)(struct client *);
} library;

struct download {
	const struct search *search;
	const char *label;
};

#define BIND(shared, name)                                                                         \
	((library.name = (__typeof__(library.name))dlsym(shared, "debuginfod_" #name)) != NULL)

/* It stays loaded: the libraries under it do not survive being unloaded. */
static int load_library(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static bool loaded;

	SCOPED_LOCK(&lock);
	if (loaded)
		return 0;

	void *shared = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
	loaded = shared != NULL && BIND(shared, begin) && BIND(shared, end) &&
		 BIND(shared, find_debuginfo) && BIND(shared, find_executable) &&
		 BIND(shared, set_progressfn) && BIND(shared, set_user_data) &&
		 BIND(shared, get_user_data);
	return loaded ? 0 : fail(ENOTSUP, "cannot load libdebuginfod: %s", dlerror());
}

/* It is called at least once a second, also while a server is silent. */
static int on_progress(struct client *client, long done, long total)
{
	const struct download *download = library.get_user_data(client);
	const struct settings *settings = download->search->settings;
	if (settings->progress != NULL &&
	    settings->progress(settings->progress_arg, download->label, (uint64_t)MAX(done, 0),
			       (uint64_t)MAX(total, 0)) != 0)
		return 1;
	return clock_now() >= download->search->deadline;
}

static int download_file(const struct download *download, const char *build_id,
			 enum build_part part, char **path)
{
	struct client *client = library.begin();
	if (client == NULL)
		return fail_memory();

	struct download state = *download;
	library.set_user_data(client, &state);
	library.set_progressfn(client, on_progress);
	find_function *find =
		part == BUILD_DEBUG_FILE ? library.find_debuginfo : library.find_executable;
	int fd = find(client, (const unsigned char *)build_id, 0, path);
	library.end(client);
	return fd;
}

int debuginfod_fetch(struct search *search, const char *build_id, const char *label,
		     enum build_part part, struct image **image)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	if (urls == NULL || urls[0] == '\0')
		return fail(ENOENT, "debuginfod is on, but DEBUGINFOD_URLS names no server");

	int error = load_library();
	if (error < 0)
		return error;
	if (search->deadline == 0)
		search->deadline = clock_now() + search->settings->debuginfod_seconds * NANOSECONDS;

	AUTO_FREE char *path = NULL;
	AUTO_CLOSE int fd = -ETIMEDOUT;
	if (clock_now() < search->deadline)
		fd = download_file(&(struct download){ search, label }, build_id, part, &path);
	if (fd >= 0)
		return image_open(fd, path, image);
	if (clock_now() >= search->deadline)
		return fail(ETIMEDOUT, "debuginfod: the time limit of %u s has run out",
			    search->settings->debuginfod_seconds);
	errno = -fd;
	return fail_errno("debuginfod has not delivered %s", build_id);
}
