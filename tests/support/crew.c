/* SPDX-License-Identifier: BSD-2-Clause */
#include "support/crew.h"

#include <signal.h>

#include "support/cores.h"

struct crew crew;

void crew_build(const char *compiler, const char *flags)
{
	sh("%s -D_GNU_SOURCE -pthread -o crew \"$FIXTURES/target/crew.c\" %s", compiler, flags);
}

void crew_build_library(const char *compiler, const char *name)
{
	sh("%s -shared -fPIC -o lib%s.so \"$FIXTURES/target/local.c\"", compiler, name);
}

void crew_start(const char *command)
{
	crew.process = core_start(command);
	for (size_t i = 0; i < CREW_SIZE; i++)
		crew.tids[i] = (pid_t)crew_ask(i, "tid");
}

uint64_t crew_ask(size_t thread, const char *command)
{
	uint64_t answer = target_ask_addr(&crew.process, "%zu %s", thread, command);

	/* The main thread may still be waiting for the other, and crew_settle() would be misled. */
	if (thread != 0)
		target_ask_addr(&crew.process, "0 tid");
	return answer;
}

void crew_settle(void)
{
	sh("while grep -q '^State:.[^S]' /proc/%d/task/*/status; do :; done", crew.process.pid);
}

void crew_check_alive(crew_check_f *check)
{
	crew_settle();
	struct proc_handle *handle = attach(crew.process.pid, 0);
	check(handle, CREW_ALIVE);
	REQUIRE_OK(proc_detach(handle, 0));
	crew_settle();
}

static void check_core(const char *path, crew_check_f *check, enum crew_form form)
{
	struct proc_handle *handle = proc_open_core(path, NULL);
	ATF_REQUIRE_MSG(handle != NULL, "%s", proc_errmsg());
	check(handle, form);
	proc_free(handle);
}

void crew_check_to_death(crew_check_f *check)
{
	crew_check_alive(check);
	bool by_kernel = core_by_death(&crew.process, SIGABRT, "dump");
	check_core("dump", check, by_kernel ? CREW_BY_KERNEL : CREW_BY_GDB);
}

void crew_check_every_form(crew_check_f *check)
{
	core_by_gcore(crew.process.pid, "by-gcore");
	check_core("by-gcore", check, CREW_BY_GDB);
	crew_check_to_death(check);
}
