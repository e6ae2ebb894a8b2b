/* SPDX-License-Identifier: BSD-2-Clause */
/* A uprobe and a breakpoint at one address: the target lives, and any lost hit is reported. */
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "control/subjects.h"
#include "control/uprobe_counter.h"
#include "support/host.h"

#define CALLS 5

struct scene {
	struct target target;
	struct proc_handle *handle;
	uint64_t addr;
	struct uprobe_counter uprobe;
	bool has_breakpoint;
};

/* Runs one round of calls, and counts the hits. Every other one is stepped at once. */
static unsigned run_round(struct scene *scene)
{
	unsigned hits = 0;
	for (;; hits++) {
		REQUIRE_OK(proc_continue(scene->handle));
		REQUIRE_HEX(PS_STOP, proc_wstatus(scene->handle));
		const lwpstatus_t *status = proc_getlwpstatus(scene->handle);
		if (status->pr_why == PR_SIGNALLED) {
			REQUIRE_HEX(SIGURG, status->pr_what);
			return hits;
		}
		unsigned long pc;
		REQUIRE_OK(proc_regget(scene->handle, REG_PC, &pc));
		proc_bkptregadj(&pc);
		REQUIRE_HEX(scene->addr, pc);
		REQUIRE_OK(proc_bkptexec(scene->handle, 0));
		if (hits % 2 == 0)
			REQUIRE_OK(proc_regget(scene->handle, REG_PC, &pc));
		ATF_REQUIRE(hits % 2 != 0 || pc != scene->addr);
	}
}

static void enter(struct scene *scene, const char *function)
{
	scene->handle = attach(scene->target.pid, 0);
	scene->addr = addr_of(scene->handle, "a.out", function);
	nudge(&scene->target);
}

static void begin(struct scene *scene, const char *function)
{
	*scene = (struct scene){ .target = start("./rounds") };
	enter(scene, function);
}

/* The target starts first, or it would inherit the filter that is meant for the controller. */
static void begin_without_debug_registers(struct scene *scene, const char *function)
{
	*scene = (struct scene){ .target = start("./rounds") };
	host_refuse_syscall_if(SYS_ptrace, 0, PTRACE_POKEUSER, ENOSPC);
	enter(scene, function);
}

static void finish(struct scene *scene)
{
	REQUIRE_OK(proc_detach(scene->handle, 0));
	uprobe_counter_remove(&scene->uprobe);
	kill(scene->target.pid, SIGUSR1);
	REQUIRE_HEX(0, await_status(&scene->target));
}

/*
 * B and b set and delete the breakpoint, and U and u the uprobe. G announces the uprobe, and g
 * takes that back.
 */
static void change(struct scene *scene, char what)
{
	unsigned long saved;
	if (what == 'B')
		REQUIRE_OK(proc_bkptset(scene->handle, scene->addr, &saved));
	else if (what == 'b')
		REQUIRE_OK(proc_bkptdel(scene->handle, scene->addr, 0));
	else if (what == 'G')
		REQUIRE_OK(proc_guard_uprobe(scene->handle, scene->addr));
	else if (what == 'g')
		REQUIRE_OK(proc_unguard_uprobe(scene->handle, scene->addr));
	else if (what == 'U')
		scene->uprobe = uprobe_counter_place(scene->handle, scene->addr);
	else
		uprobe_counter_remove(&scene->uprobe);
	scene->has_breakpoint = what == 'B' || (scene->has_breakpoint && what != 'b');
}

static void require_both_count(const char *function, const char *order)
{
	struct scene scene;
	begin(&scene, function);
	for (const char *what = order; *what != '\0'; what++) {
		change(&scene, *what);
		uint64_t before = uprobe_counter_read(&scene.uprobe);
		unsigned hits = run_round(&scene);
		ATF_REQUIRE_MSG(hits == (scene.has_breakpoint ? CALLS : 0), "%s, %s at %c: %u hits",
				function, order, *what, hits);
		REQUIRE_COUNT(scene.uprobe.count > 0 ? CALLS : 0,
			      uprobe_counter_read(&scene.uprobe) - before);
	}
	REQUIRE_OK(proc_check_breakpoints(scene.handle));
	finish(&scene);
}

/* The kernel emulates a push, runs an addition elsewhere, and may turn a long nop into a call. */
static const char *const functions[] = { "emulated", "added", "padded" };

ROOT_TEST(breakpoint_fires_under_an_earlier_uprobe)
{
	build(CC_64, "rounds");
	for (size_t i = 0; i < COUNT(functions); i++) {
		require_both_count(functions[i], "UBubBb");
		require_both_count(functions[i], "BbUBbBbu");
	}
}

ROOT_TEST(breakpoint_fires_under_a_later_uprobe_that_is_announced)
{
	build(CC_64, "rounds");
	require_both_count("added", "BGUguGUb");
	require_both_count("emulated", "GUBbBgu");
	require_both_count("added", "GBUbBgubB");
}

/* The lost hits can be noticed only when the removal of the uprobe takes our trap along. */
ROOT_TEST(breakpoint_under_a_later_uprobe_is_reported_and_repaired)
{
	build(CC_64, "rounds");
	for (size_t i = 0; i < COUNT(functions); i++) {
		struct scene scene;
		begin(&scene, functions[i]);
		change(&scene, 'B');
		change(&scene, 'U');
		run_round(&scene);
		REQUIRE_COUNT(CALLS, uprobe_counter_read(&scene.uprobe));
		change(&scene, 'u');
		REQUIRE_FAILS(proc_check_breakpoints(scene.handle), -1, EIO, "uprobe");
		REQUIRE_COUNT(CALLS, run_round(&scene));

		change(&scene, 'b');
		change(&scene, 'B');
		change(&scene, 'U');
		run_round(&scene);
		change(&scene, 'b');
		REQUIRE_COUNT(0, run_round(&scene));
		finish(&scene);
	}
}

/* This is libdtrace's order at the breakpoint that it waits for. */
ROOT_TEST(uprobe_may_come_and_go_while_a_thread_stands_at_the_hit)
{
	build(CC_64, "rounds");
	static const char *const orders[] = { "bUB", "bU", "U", "Uu", "Ub", "bUBu", "bUuB" };
	for (size_t i = 0; i < COUNT(orders); i++) {
		struct scene scene;
		begin(&scene, functions[i % COUNT(functions)]);
		change(&scene, 'B');
		run_to_breakpoint(scene.handle, scene.addr);
		for (const char *what = orders[i]; *what != '\0'; what++)
			change(&scene, *what);
		REQUIRE_OK(proc_bkptexec(scene.handle, 0));
		unsigned long pc;
		REQUIRE_OK(proc_regget(scene.handle, REG_PC, &pc));
		ATF_REQUIRE(pc != scene.addr);
		run_round(&scene);
		finish(&scene);
	}
}

ROOT_TEST(breakpoint_under_a_uprobe_is_refused_without_a_debug_register)
{
	build(CC_64, "rounds");
	struct scene scene;
	begin_without_debug_registers(&scene, "added");
	change(&scene, 'U');
	unsigned long saved;
	REQUIRE_FAILS(proc_bkptset(scene.handle, scene.addr, &saved), -1, EBUSY, "uprobe");
	REQUIRE_COUNT(0, run_round(&scene));
	REQUIRE_COUNT(CALLS, uprobe_counter_read(&scene.uprobe));
	finish(&scene);
}

TEST(announced_uprobe_refuses_a_trap_until_it_is_taken_back)
{
	build(CC_64, "rounds");
	struct scene scene;
	begin_without_debug_registers(&scene, "added");
	change(&scene, 'G');
	unsigned long saved;
	REQUIRE_FAILS(proc_bkptset(scene.handle, scene.addr, &saved), -1, EBUSY, "uprobe");
	change(&scene, 'g');
	REQUIRE_FAILS(proc_unguard_uprobe(scene.handle, scene.addr), -1, ENOENT, "announced");
	change(&scene, 'B');
	REQUIRE_COUNT(CALLS, run_round(&scene));
	finish(&scene);
}

/* The loader is a private copy, since a uprobe on a file slows every process that maps it. */
static void require_dlopen_is_seen(bool uprobe_first)
{
	sh("cp \"$(readelf -l /bin/sh | sed -n 's/.*interpreter: \\(.*\\)]/\\1/p')\" ld.so");
	puppet_build(format(CC_64 " -Wl,--dynamic-linker=%s", sh("realpath ld.so")));
	char *path = build_plugin(CC_64, "late", 1);
	struct target puppet = puppet_start("./puppet");
	struct proc_handle *handle = attach(puppet.pid, 0);
	uint64_t hook = addr_of(handle, "ld.so", "_dl_debug_state");
	struct uprobe_counter uprobe;
	if (uprobe_first)
		uprobe = uprobe_counter_place(handle, hook);
	break_at(handle, "libc", "abort");
	REQUIRE_OK(proc_continue(handle));
	target_ask_addr(&puppet, "heap");
	if (!uprobe_first)
		uprobe = uprobe_counter_place(handle, hook);

	target_ask_addr(&puppet, "dlopen %s", path);
	uint64_t addr = target_ask_addr(&puppet, "dlsym late");
	REQUIRE_COUNT(2, uprobe_counter_read(&uprobe));
	ATF_REQUIRE_STREQ("late", name_at(handle, addr));
	target_ask_addr(&puppet, "dlclose");
	ATF_REQUIRE_STREQ("", name_at(handle, addr));
	uprobe_counter_remove(&uprobe);
	proc_free(handle);
	target_stop(&puppet);
}

ROOT_TEST(uprobe_on_the_hook_hides_no_library)
{
	require_dlopen_is_seen(true);
	require_dlopen_is_seen(false);
	host_refuse_syscall_if(SYS_ptrace, 0, PTRACE_POKEUSER, ENOSPC);
	require_dlopen_is_seen(true);
}

/* The library watches mmap() for second mappings, as soon as the client has any breakpoint. */
ROOT_TEST(uprobe_on_mmap_does_not_meet_the_librarys_own_breakpoint)
{
	build(CC_64 " -static", "copier");
	struct scene scene = { .target = start("./copier wait map pause map pause map") };
	scene.handle = attach(scene.target.pid, 0);
	break_at(scene.handle, "a.out", "increment");
	scene.addr = addr_of(scene.handle, "a.out", "mmap");
	nudge(&scene.target);
	change(&scene, 'U');
	REQUIRE_COUNT(0, run_round(&scene));
	change(&scene, 'B');
	REQUIRE_COUNT(1, run_round(&scene));
	REQUIRE_OK(proc_detach(scene.handle, 0));
	REQUIRE_HEX(0, await_status(&scene.target));
	REQUIRE_COUNT(3, uprobe_counter_read(&scene.uprobe));
}

ROOT_TEST(all_four_registers_are_the_clients_if_it_needs_them)
{
	build(CC_64, "rounds");
	struct scene scene;
	begin(&scene, "added");
	break_at(scene.handle, "libc", "abort");
	for (size_t i = 0; i < COUNT(functions); i++) {
		scene.addr = addr_of(scene.handle, "a.out", functions[i]);
		change(&scene, 'U');
		change(&scene, 'B');
	}
	struct tally tally = { 0 };
	while (tally.signals[SIGURG] == 0)
		ATF_REQUIRE(run_one(scene.handle, &tally));
	ATF_REQUIRE(tally.hits >= COUNT(functions) * CALLS);
	finish(&scene);
}

/*
 * Runs the copier up to a pause, with some changes at polynomial(). Then it calls that once more.
 */
static void require_copier_counts(const char *changes, const char *script, unsigned hits,
				  unsigned uprobe_hits)
{
	struct scene scene = { .target = start(format("./copier %s pause call", script)) };
	scene.handle = attach(scene.target.pid, 0);
	scene.addr = addr_of(scene.handle, "a.out", "polynomial");
	nudge(&scene.target);
	for (const char *what = changes; *what != '\0'; what++)
		change(&scene, *what);
	unsigned seen = run_round(&scene);
	ATF_REQUIRE_MSG(seen == hits, "%s, %s: %u hits", changes, script, seen);
	REQUIRE_COUNT(uprobe_hits, uprobe_counter_read(&scene.uprobe));
	REQUIRE_OK(proc_check_breakpoints(scene.handle));
	REQUIRE_OK(proc_detach(scene.handle, 0));
	REQUIRE_HEX(0, await_status(&scene.target));
	uprobe_counter_remove(&scene.uprobe);
}

ROOT_TEST(announced_uprobe_stops_a_copy_of_its_code)
{
	build(CC_64, "copier");
	require_copier_counts("GU", "wait call copy call copy", 10, 10);
	require_copier_counts("GU", "wait call move call", 10, 10);
	require_copier_counts("GU", "wait move call map original call", 20, 0);
}

ROOT_TEST(announced_uprobe_stops_a_mapping_that_the_kernel_leaves_out)
{
	build(CC_64, "copier");
	require_copier_counts("GU", "wait map call", 0, 10);
	require_copier_counts("GU", "wait shared call", 10, 0);
	require_copier_counts("GU", "shared wait call", 10, 0);
	require_copier_counts("GUBb", "shared wait call", 10, 0);
	require_copier_counts("GUg", "shared wait call", 0, 0);
}

ROOT_TEST(breakpoint_in_a_second_mapping_makes_way_for_a_uprobe_too)
{
	build(CC_64, "copier");
	require_copier_counts("BGU", "map wait call", 10, 10);
	require_copier_counts("GBU", "map wait call", 10, 10);
}
