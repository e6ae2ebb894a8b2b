/* SPDX-License-Identifier: BSD-2-Clause */
/* The programs in docs/examples, and through one of them, the kernel's view of a site. */
#include "probe/sites.h"

#include <sys/wait.h>

/* Returns the sum of the kernel's counts over three calls of run(). */
static long count_calls(struct target *puppet, const char *probe)
{
	uint64_t run = target_ask_addr(puppet, "dlsym run");
	struct target counter = target_start("./count %d '%s'", puppet->pid, probe);
	long sites = strtol(target_line(&counter) + strlen("counting at "), NULL, 10);
	for (int i = 0; i < 3; i++)
		target_ask_addr(puppet, "call %" PRIx64, run);

	long calls = strtol(target_ask(&counter, "stop"), NULL, 10);
	while (--sites > 0)
		calls += strtol(target_line(&counter), NULL, 10);
	int status;
	ATF_REQUIRE(waitpid(counter.pid, &status, 0) == counter.pid && status == 0);
	fclose(counter.input);
	fclose(counter.output);
	return calls;
}

#define REQUIRE_CALLS(expected, puppet, probe)                                                     \
	REQUIRE_HEX(expected, (uint64_t)count_calls(puppet, probe))

ROOT_TEST(uprobe_counts_each_call_however_it_was_linked)
{
	static const char *const builds[] = { "gcc -pie", "gcc -no-pie", "clang -fuse-ld=lld",
					      "gcc -m32" };
	example_build("count");
	for (size_t i = 0; i < COUNT(builds); i++) {
		puppet_build(format("%s -O2 -rdynamic " FIXTURE("clones.c"), builds[i]));
		struct target puppet = puppet_start("./puppet");
		REQUIRE_CALLS(30, &puppet, "a.out:hot");
		target_stop(&puppet);
	}
}

ROOT_TEST(uprobe_counts_each_call_whatever_the_optimizer_did)
{
	example_build("count");
	puppet_build("gcc -g -O2 -rdynamic " FIXTURE("clones.c"));
	struct target puppet = puppet_start("./puppet");
	REQUIRE_CALLS(30, &puppet, "a.out:scaled");
	REQUIRE_CALLS(30, &puppet, "a.out:folded");
	REQUIRE_CALLS(30, &puppet, "a.out:split");
	REQUIRE_CALLS(30, &puppet, "a.out:source_name");
}

ROOT_TEST(uprobe_counts_each_malloc_once)
{
	example_build("count");
	puppet_build("gcc -rdynamic " FIXTURE("allocate.c"));
	struct target puppet = puppet_start("./puppet");
	REQUIRE_CALLS(300, &puppet, "malloc");
	REQUIRE_CALLS(300, &puppet, "libc:*_malloc@*");
}

ROOT_TEST(uprobe_counts_calls_of_an_indirect_function)
{
	example_build("count");
	sh("gcc -fPIC -shared -o libi.so " FIXTURE("indirect.c"));
	puppet_build("gcc -rdynamic -Wl,-z,now,--no-as-needed ./libi.so -DCALLEE=chosen " FIXTURE(
		"caller.c"));
	struct target puppet = puppet_start("./puppet");
	REQUIRE_CALLS(3, &puppet, "libi:chosen");
}

ROOT_TEST(uprobe_reaches_into_another_mount_namespace)
{
	example_build("count");
	puppet_build("gcc -O2 -rdynamic " FIXTURE("clones.c"));
	sh("mkdir box && cp puppet box/puppet");
	struct target puppet = puppet_start(
		"unshare -m sh -c 'mount -t tmpfs none box && cp puppet box && exec box/puppet'");
	REQUIRE_CALLS(30, &puppet, "a.out:hot");
}

ROOT_TEST(uprobe_raises_a_usdt_semaphore)
{
	example_build("count");
	puppet_build("gcc -O2 -rdynamic " FIXTURE("marks.c"));
	struct target puppet = puppet_start("./puppet");
	REQUIRE_CALLS(3, &puppet, "usdt:shop:sale");

	/* It started at 10, and grew only while the probe was on. */
	REQUIRE_HEX(13, target_ask_addr(&puppet, "call %s", target_ask(&puppet, "dlsym run")));
}

TEST(counter_explains_a_bad_probe)
{
	example_build("count");
	puppet_build("gcc");
	struct target puppet = puppet_start("./puppet");
	REQUIRE_CONTAINS(sh("! ./count %d a.out:mian 2>&1", puppet.pid), "did you mean main");
}
