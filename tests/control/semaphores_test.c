/* SPDX-License-Identifier: BSD-2-Clause */
/* A semaphore is raised only in the target, and only while it is traced. */
#include "control/subjects.h"

static void require_values(struct target *target, const char *expected)
{
	const char *values = target_ask(target, "show");
	ATF_REQUIRE_STREQ(expected, values);
}

TEST_BOTH(semaphore_is_lowered_in_children_and_at_the_detach)
{
	build(cc, "semaphore");
	struct target target = start("./semaphore");
	struct proc_handle *handle = attach(target.pid, PATTACH_NOSTOP);
	uint64_t addr = addr_of(handle, "a.out", "semaphore");
	REQUIRE_FAILS(proc_lower_semaphore(handle, addr), -1, ENOENT, "raised no semaphore");
	REQUIRE_FAILS(proc_raise_semaphore(handle, 16), -1, EFAULT, "nothing is mapped");
	REQUIRE_FAILS(proc_raise_semaphore(handle, addr_of(handle, "a.out", "main")), -1, EFAULT,
		      "not writable");

	for (int i = 0; i < 3; i++)
		REQUIRE_OK(proc_raise_semaphore(handle, addr));
	require_values(&target, "4 1");
	REQUIRE_OK(proc_lower_semaphore(handle, addr));
	require_values(&target, "3 1");
	REQUIRE_OK(proc_detach(handle, 0));
	require_values(&target, "1 1");
	target_stop(&target);
}

TEST(semaphore_is_lowered_when_the_host_is_killed)
{
	build(CC_64, "semaphore");
	struct target target = start("env ADMIT_ANY_TRACER=1 ./semaphore");
	pid_t host = fork();
	if (host == 0) {
		struct proc_handle *handle = attach(target.pid, 0);
		REQUIRE_OK(proc_raise_semaphore(handle, addr_of(handle, "a.out", "semaphore")));
		raise(SIGKILL);
	}
	int status;
	REQUIRE_HEX(host, waitpid(host, &status, 0));
	REQUIRE_HEX(SIGKILL, status);
	require_values(&target, "1 1");
	target_stop(&target);
}

TEST(semaphore_is_forgotten_at_a_dlclose_or_an_exec)
{
	puppet_build(CC_64);
	struct target puppet = puppet_start("./puppet");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_NOSTOP);
	target_ask_addr(&puppet, "dlopen %s", build_plugin(CC_64, "probed", 1));
	uint64_t in_library = target_ask_addr(&puppet, "dlsym origin");
	uint64_t in_program = target_ask_addr(&puppet, "own puppet_data");
	REQUIRE_OK(proc_raise_semaphore(handle, in_library));
	REQUIRE_OK(proc_raise_semaphore(handle, in_program));

	target_ask_addr(&puppet, "dlclose");
	REQUIRE_FAILS(proc_lower_semaphore(handle, in_library), -1, ENOENT, "raised no");
	fputs("exec ./puppet\n", puppet.input);
	fflush(puppet.input);
	REQUIRE_HEX(PS_STOP, proc_wstatus(handle));
	REQUIRE_FAILS(proc_lower_semaphore(handle, in_program), -1, ENOENT, "raised no");
	proc_free(handle);
	target_stop(&puppet);
}
