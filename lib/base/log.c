/* SPDX-License-Identifier: BSD-2-Clause */
#include "base/log.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/fork.h"
#include "base/text.h"

struct destination {
	log_sink *sink;
	void *arg;
};

static pthread_once_t once = PTHREAD_ONCE_INIT;

/*
 * Guarded by the global lock. A change is written to the entry that is not current, and then
 * `current` flips, so that a forked child never sees half of a change.
 */
static struct destination destinations[2];
static atomic_bool current;

void log_to_stderr(void *arg, const char *line)
{
	(void)arg;
	dprintf(STDERR_FILENO, "libproc: %s\n", line);
}

static void read_environment(void)
{
	const char *value = secure_getenv("LIBPROC_DEBUG");
	if (value != NULL && value[0] != '\0' && strcmp(value, "0") != 0)
		destinations[current].sink = log_to_stderr;
}

void log_set_sink(log_sink *sink, void *arg)
{
	pthread_once(&once, read_environment);
	SCOPED_GLOBAL_LOCK();
	destinations[!current] = (struct destination){ sink, arg };
	current = !current;
}

static struct destination get_destination(void)
{
	pthread_once(&once, read_environment);
	SCOPED_GLOBAL_LOCK();
	return destinations[current];
}

void log_line(const char *format, ...)
{
	struct destination to = get_destination();
	if (to.sink == NULL)
		return;

	char draft[PATH_MAX];
	va_list args;
	va_start(args, format);
	vsnprintf(draft, sizeof(draft), format, args);
	va_end(args);

	char line[PATH_MAX];
	text_escape(line, sizeof(line), draft);
	to.sink(to.arg, line);
}
