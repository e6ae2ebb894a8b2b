/* SPDX-License-Identifier: BSD-2-Clause */
/* Asking about threads, strings and kinds of mappings, while memory or descriptors run short. */
#include <signal.h>

#include "fault_injection/scene.h"
#include "support/cores.h"
#include "support/crew.h"

static int say_string(void *arg, const char *string)
{
	(void)arg;
	return say("%s\n", string);
}

static int say_kind(void *arg, const struct proc_mapping *mapping, const char *name)
{
	(void)arg;
	(void)name;
	if (mapping->kind == PROC_MAPPING_HEAP)
		return say("heap\n");
	return mapping->kind == PROC_MAPPING_STACK ? say("stack of %d\n", mapping->tid) : 0;
}

static int say_lists(void)
{
	if (proc_visit_args(handle, say_string, NULL) != 0 ||
	    proc_visit_env(handle, PROC_ENV_INITIAL, say_string, NULL) != 0 ||
	    proc_visit_env(handle, PROC_ENV_CURRENT, say_string, NULL) != 0)
		return -1;
	return proc_visit_mappings(handle, say_kind, NULL);
}

static int look_at_process(void)
{
	char name[PROC_THREAD_NAME_MAX];
	if (say_lists() != 0 || proc_get_thread_name(handle, puppet.pid, name, sizeof(name)) != 0)
		return -1;
	return say("named %s\n", name);
}

static int look_at_core(void)
{
	GElf_Sym sym;
	if (say_lists() != 0 ||
	    proc_name2tls(handle, crew.tids[1], "libloaded", "local_variable", &sym) != 0)
		return -1;
	return say("%#" PRIx64 "\n", sym.st_value);
}

static void open_dump(void)
{
	handle = proc_open_core("dump", &(struct proc_options){ .size = sizeof(struct proc_options),
								.flags = PATTACH_LAZY });
	ATF_REQUIRE_MSG(handle != NULL, "%s", proc_errmsg());
}

static void open_process(void)
{
	handle = attach(puppet.pid, LAZY);
}

TEST(live_process)
{
	scene_start();
	sweep((struct sweep){ look_at_process,
			      TRUTHS("./puppet", "FIXTURES=", "heap", "named puppet"), open_process,
			      scene_close, scene_require_unharmed });
}

TEST(core_file)
{
	crew_build_library("gcc", "loaded");
	crew_build("gcc", "-DLOADS");
	crew_start("env -i OLD=1 ./crew one");
	crew_ask(0, "putenv NEW=2");
	crew_ask(0, "open ./libloaded.so");
	uint64_t addr = crew_ask(1, "use");
	crew_settle();
	core_by_death(&crew.process, SIGABRT, "dump");
	scene_hold_libc();
	sweep((struct sweep){ .work = look_at_core,
			      .truths = TRUTHS("one", "OLD=1", "NEW=2", "heap",
					       format("stack of %d", crew.tids[2]),
					       format("%#" PRIx64, addr)),
			      .before = open_dump,
			      .after = scene_close });
}
