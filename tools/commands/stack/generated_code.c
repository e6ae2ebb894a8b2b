/* SPDX-License-Identifier: BSD-2-Clause */
/* Only a runtime knows the names of the code that it generates. It lists them in a perf map. */
#include "commands/stack/threads.h"

#include <fnmatch.h>

/* A runtime is known by the name of one of its objects. The more telling come first. */
static const struct {
	const char *object;
	const char *advice;
} runtimes[] = {
	{ "libjvm.so", "run 'jcmd PID Compiler.perfmap' (from Java 17) and try again; for whole "
		       "stacks, start java with -XX:+PreserveFramePointer" },
	{ "libcoreclr.so", "start .NET with DOTNET_PerfMapEnabled=1" },
	{ "libnode.so*", "start node with --perf-basic-prof" },
	{ "node*", "start node with --perf-basic-prof" },
	{ "deno", "start deno with --v8-flags=--perf-basic-prof" },
	{ "beam.smp", "start erl with +JPperf true" },
	{ "mono*", "start mono with --jitmap" },
	{ "libruby*", "start ruby with --yjit-perf (from 3.3)" },
	{ "ruby*", "start ruby with --yjit-perf (from 3.3)" },
	{ "python3*", "start python with -X perf (from 3.12)" },
};

static int match_object(void *arg, const struct proc_object *object)
{
	const char *const *pattern = arg;
	return fnmatch(*pattern, object->name, 0) == 0;
}

static const char *advice_for(struct proc_handle *handle)
{
	for (size_t i = 0; i < ARRAY_LEN(runtimes); i++) {
		const char *pattern = runtimes[i].object;
		if (proc_visit_objects(handle, match_object, &pattern) > 0)
			return runtimes[i].advice;
	}
	return "have its runtime write /tmp/perf-PID.map, as it would for perf";
}

static bool is_executable(struct proc_handle *handle, uint64_t addr)
{
	const prmap_t *mapping = proc_addr2map(handle, addr);
	return mapping != NULL && (mapping->pr_mflags & MA_EXEC) != 0;
}

static int complain_of_problem(void *arg, const struct proc_object *object)
{
	(void)arg;
	if (!(object->flags & PROC_OBJECT_JIT) || object->problem == NULL)
		return 0;
	complain("some frames are in generated code that %s does not name: %s", object->name,
		 object->problem);
	return 1;
}

void threads_explain_generated_code(const struct threads *threads, struct proc_handle *handle)
{
	for (size_t i = 0; i < threads->frame_count; i++) {
		if (threads->locations[i].reason == PROC_UNMAPPED &&
		    is_executable(handle, threads->frames[i].addr)) {
			if (proc_visit_objects(handle, complain_of_problem, NULL) <= 0)
				complain("some frames are in generated code that no perf map or "
					 "jitdump names; %s",
					 advice_for(handle));
			return;
		}
	}
}
