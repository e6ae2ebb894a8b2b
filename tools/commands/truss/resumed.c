/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/truss/resumed.h"

#include <string.h>

struct interrupted_call {
	pid_t tid;
	const struct call *call;
	uint64_t args[PROC_MAX_ARGS];
};

void resumed_deinit(struct resumed *resumed)
{
	free(resumed->calls);
}

/* There is room for one call more. */
static void add_thread(struct resumed *resumed, const struct catalog *catalog,
		       struct proc_handle *handle, pid_t tid)
{
	struct proc_thread_syscall found;
	if (proc_get_thread_syscall(handle, tid, &found, sizeof(found)) != 1 || found.name == NULL)
		return;

	struct interrupted_call *interrupted = &resumed->calls[resumed->count];
	interrupted->tid = tid;
	interrupted->call = catalog_find_name(catalog, found.abi,
					      found.resumes != NULL ? found.resumes : found.name);
	memcpy(interrupted->args, found.args, sizeof(found.args));
	resumed->count += interrupted->call != NULL;
}

void resumed_add_process(struct resumed *resumed, const struct catalog *catalog,
			 struct proc_handle *handle)
{
	ssize_t count = proc_threads(handle, NULL, 0);
	if (count <= 0)
		return;
	AUTO_FREE pid_t *tids = must(calloc((size_t)count, sizeof(*tids)));
	proc_threads(handle, tids, (size_t)count);

	resumed->calls = must(reallocarray(resumed->calls, resumed->count + (size_t)count,
					   sizeof(*resumed->calls)));
	for (ssize_t i = 0; i < count && tids[i] != 0; i++)
		add_thread(resumed, catalog, handle, tids[i]);
}

/* A restart leaves the registers as they were, which tells it from that of a later call. */
static bool is_restart_of(const struct interrupted_call *interrupted,
			  const struct proc_record *record)
{
	if (interrupted->tid != record->tid)
		return false;
	for (size_t i = 0; i < record->value_count && i < PROC_MAX_ARGS; i++)
		if (interrupted->args[i] != record->values[i]->bits)
			return false;
	return true;
}

const struct call *resumed_find(const struct resumed *resumed, const struct proc_record *record)
{
	for (size_t i = 0; i < resumed->count; i++)
		if (is_restart_of(&resumed->calls[i], record))
			return resumed->calls[i].call;
	return NULL;
}
