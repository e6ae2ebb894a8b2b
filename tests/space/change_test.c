/* SPDX-License-Identifier: BSD-2-Clause */
/* Processes and files that change, or end, under a handle. */
#include <linux/sched.h>
#include <poll.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "environments/deployments.h"

static void require_names_after_the_end(int flags)
{
	proc_set_cache_limit(0);
	sample_build("alpha", "gcc");
	split_debug("libalpha.so", "alpha.debug");
	sh("objcopy --add-gnu-debuglink=alpha.debug libalpha.so");
	struct target puppet = trickster_start();
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	uint64_t own = target_ask_addr(&puppet, "own puppet_static");
	struct proc_handle *handle = attach(puppet.pid, flags);
	target_stop(&puppet);
	sh("rm puppet libalpha.so alpha.debug");

	proc_updatesyms(handle);
	REQUIRE_NAME(handle, 0x1000, "");
	ATF_REQUIRE(proc_name2map(handle, "libabsent") == NULL);
	sample_require_all(handle, alpha);
	REQUIRE_NAME(handle, own, "puppet_static");
	ATF_REQUIRE_STREQ(path_here("puppet"), proc_addr2map(handle, own)->pr_mapname);
	char byte;
	REQUIRE_HEX(-1, proc_read(handle, &byte, 1, own));
	REQUIRE_OK(proc_detach(handle, 0));
}

FINDING_TEST(names_outlast_the_process_and_its_files)
{
	require_names_after_the_end(PATTACH_RDONLY);
}

FINDING_TEST(lazy_names_outlast_the_process_and_its_files)
{
	require_names_after_the_end(LAZY);
}

TEST(zombie_does_not_empty_the_tables)
{
	struct target puppet = trickster_start();
	uint64_t addr = target_ask_addr(&puppet, "own main");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	kill(puppet.pid, SIGKILL);
	siginfo_t info;
	ATF_REQUIRE(waitid(P_PID, puppet.pid, &info, WEXITED | WNOWAIT) == 0);
	proc_updatesyms(handle);
	REQUIRE_NAME(handle, addr, "main");
	finish(handle, &puppet);
}

TEST(death_during_a_refresh_does_not_cut_the_tables_short)
{
	trickster_build();
	for (unsigned round = 0; round < 10; round++) {
		struct target puppet = puppet_start("./puppet");
		trick(&puppet, "make_mappings", "4000");
		uint64_t addr = target_ask_addr(&puppet, "own getpid");
		struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
		struct target killer = target_start("kill -KILL %d", puppet.pid);
		while (waitpid(puppet.pid, NULL, WNOHANG) == 0)
			proc_updatesyms(handle);
		REQUIRE_NAME(handle, addr, "getpid");
		fclose(puppet.input);
		fclose(puppet.output);
		finish(handle, &killer);
	}
}

ROOT_TEST(new_owner_of_the_pid_is_never_read)
{
	struct target puppet = trickster_start();
	uint64_t addr = target_ask_addr(&puppet, "own main");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	target_stop(&puppet);

	/* The heir is a copy of this program, so it has this program's addresses. */
	struct clone_args args = { .exit_signal = SIGCHLD,
				   .set_tid = (uintptr_t)&puppet.pid,
				   .set_tid_size = 1 };
	pid_t heir = (pid_t)syscall(SYS_clone3, &args, sizeof(args));
	if (heir == 0)
		_exit(pause());
	REQUIRE_HEX(puppet.pid, heir);

	char byte;
	REQUIRE_HEX(-1, proc_read(handle, &byte, 1, (uintptr_t)&args));
	proc_updatesyms(handle);
	REQUIRE_NAME(handle, (uintptr_t)require_names_after_the_end, "");
	REQUIRE_NAME(handle, addr, "main");
	proc_free(handle);
	kill(heir, SIGKILL);
	waitpid(heir, NULL, 0);
}

TEST(dlopen_is_noticed_by_address_and_by_name)
{
	sample_build("alpha", "gcc");
	sample_build("bravo", "gcc");
	struct target puppet = trickster_start();
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	ATF_REQUIRE(proc_name2map(handle, "libbravo") == NULL);
	REQUIRE_NAME(handle, sample_load(&puppet, "alpha", NULL).hidden, "alpha_hidden");
	struct sample bravo = sample_load(&puppet, "bravo", NULL);
	REQUIRE_HEX(bravo.hidden, addr_of(handle, "libbravo", "bravo_hidden"));
	finish(handle, &puppet);
}

TEST(library_loaded_where_anonymous_memory_was_is_noticed)
{
	sample_build("alpha", "gcc -Wl,-z,max-page-size=0x10000");
	struct target puppet = trickster_start();
	uint64_t block = trick(&puppet, "make_code", "");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	trick(&puppet, "drop_code", format("%" PRIu64, block));
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	ATF_REQUIRE(alpha.hidden - block < 1 << 20);
	sample_require_all(handle, alpha);
	finish(handle, &puppet);
}

static void require_replacement_is_seen(const char *swap, const char *path)
{
	sample_build("alpha", "gcc -Wl,--build-id=none");
	sample_build("bravo", "gcc -Wl,--build-id=none");
	struct target puppet = trickster_start();
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	sample_require_all(handle, alpha);

	target_ask_addr(&puppet, "dlclose");
	sh("%s", swap);
	struct sample bravo = sample_load(&puppet, "bravo", path);
	REQUIRE_HEX(alpha.hidden, bravo.hidden);
	proc_updatesyms(handle);
	sample_require_all(handle, bravo);

	target_ask_addr(&puppet, "dlclose");
	proc_updatesyms(handle);
	REQUIRE_NAME(handle, bravo.hidden, "");
	ATF_REQUIRE(proc_name2map(handle, path + strlen("./")) == NULL);
	finish(handle, &puppet);
}

TEST(library_loaded_where_another_was_has_its_own_names)
{
	require_replacement_is_seen("true", "./libbravo.so");
}

FINDING_TEST(plugin_rebuilt_in_place_and_reloaded_has_its_new_names)
{
	require_replacement_is_seen("cp libbravo.so libalpha.so", "./libalpha.so");
}

TEST(exec_renews_names_at_the_same_addresses)
{
	puppet_build("gcc -no-pie");
	sh("objcopy --redefine-sym puppet_static=after_exec puppet second");
	struct target puppet = puppet_start("./puppet");
	uint64_t addr = target_ask_addr(&puppet, "own puppet_static");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	REQUIRE_NAME(handle, addr, "puppet_static");
	ATF_REQUIRE_STREQ("ready", target_ask(&puppet, "exec ./second"));
	proc_updatesyms(handle);
	REQUIRE_NAME(handle, addr, "after_exec");
	ATF_REQUIRE_STREQ("second", proc_find_object(handle, "a.out")->name);
	char byte;
	REQUIRE_HEX(1, proc_read(handle, &byte, 1, addr));
	finish(handle, &puppet);
}

TEST(exec_may_change_the_word_size)
{
	puppet_build("gcc -m32");
	sh("mv puppet narrow");
	struct target puppet = trickster_start();
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	ATF_REQUIRE_STREQ("ready", target_ask(&puppet, "exec ./narrow"));
	require_puppet_names(handle, &puppet);
	REQUIRE_HEX(PR_MODEL_ILP32, proc_getmodel(handle));
	finish(handle, &puppet);
}

/* A churning library may be absent or unreadable, but any names are its own and in place. */
static void require_whole_or_absent(struct proc_handle *handle, const char *name, uint64_t vaddr)
{
	const struct proc_object *object = proc_find_object(handle, format("lib%s.so", name));
	if (object == NULL || object->problem != NULL)
		return;
	REQUIRE_HEX(object->addr, object->bias);
	struct proc_location location = location_of(handle, object->addr + vaddr);
	if (location.object == object && location.name != NULL)
		ATF_REQUIRE_STREQ(format("%s_hidden", name), location.name);
}

FINDING_TEST(attach_during_a_dlopen_loop_sees_every_steady_object)
{
	sample_build("alpha", "gcc");
	sample_build("one", "gcc");
	sample_build("two", "gcc");
	uint64_t vaddr = nm_vaddr("libone.so", "one_hidden");
	struct target puppet = trickster_start();
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	trick(&puppet, "start_churning", "");
	for (size_t i = 0; i < 150; i++) {
		struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
		sample_require_all(handle, alpha);
		REQUIRE_HEX(1, count_objects(handle, "libc.so.6"));
		require_whole_or_absent(handle, "one", vaddr);
		require_whole_or_absent(handle, "two", vaddr);
		proc_free(handle);
	}
	target_stop(&puppet);
}

struct swap {
	struct target *puppet;
	struct sample bravo;
};

/* libc is looked for after the maps and the link map were read, and before later libraries. */
static void swap_when_logged(void *arg, const char *line)
{
	struct swap *swap = arg;
	if (swap->bravo.name != NULL || strstr(line, "libc.so.6") == NULL)
		return;
	target_ask_addr(swap->puppet, "dlclose");
	swap->bravo = sample_load(swap->puppet, "bravo", NULL);
}

FINDING_TEST(library_replaced_during_the_attach_gets_no_names_of_its_successor)
{
	sample_build("alpha", "gcc");
	sample_build("bravo", "gcc");
	struct target puppet = trickster_start();
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	struct swap swap = { .puppet = &puppet };
	proc_set_log(swap_when_logged, &swap);
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	REQUIRE_HEX(alpha.exported, swap.bravo.exported);

	ATF_REQUIRE(proc_find_object(handle, "libalpha.so") == NULL);
	sample_require_all(handle, swap.bravo);
	ATF_REQUIRE_STREQ("libbravo.so", owner_of(handle, swap.bravo.hidden)->name);
	finish(handle, &puppet);
}

FINDING_TEST(process_outlives_its_main_thread)
{
	sample_build("alpha", "gcc");
	struct target puppet = trickster_start();
	struct proc_handle *before = attach(puppet.pid, PATTACH_RDONLY);
	const char *request = trick_request(&puppet, "end_main_thread", "");
	ATF_REQUIRE_STREQ("ready", target_ask(&puppet, "%s", request));
	sh("until grep -q '^State:.Z' /proc/%d/status; do :; done", puppet.pid);
	struct sample alpha = sample_load(&puppet, "alpha", NULL);

	struct proc_handle *handles[] = { before, attach(puppet.pid, PATTACH_RDONLY) };
	for (size_t i = 0; i < COUNT(handles); i++) {
		sample_require_all(handles[i], alpha);
		require_puppet_names(handles[i], &puppet);
		char byte;
		REQUIRE_HEX(1, proc_read(handles[i], &byte, 1, alpha.hidden));
		REQUIRE_HEX(PS_RUN, proc_state(handles[i]));
		proc_free(handles[i]);
	}
	target_stop(&puppet);
}

static int require_not_bravo(void *arg, const struct proc_symbol *symbol)
{
	(void)arg;
	ATF_REQUIRE_MSG(strstr(symbol->name, "bravo") == NULL, "saw %s", symbol->name);
	return 0;
}

/* The puppet itself would fault if it touched the library, so it is asked nothing about it. */
static void require_after_change(const char *change,
				 void (*check)(struct proc_handle *, struct sample))
{
	proc_set_cache_limit(0);
	sample_build("alpha", "gcc");
	sample_build("bravo", "gcc");
	trickster_build();
	const int modes[] = { LAZY, PATTACH_RDONLY };
	for (size_t i = 0; i < COUNT(modes); i++) {
		sh("rm -f lib.so other && cp libalpha.so lib.so");
		struct target puppet = puppet_start("./puppet");
		struct sample alpha = sample_load(&puppet, "alpha", "./lib.so");
		uint64_t own = target_ask_addr(&puppet, "own main");
		struct proc_handle *handle = attach(puppet.pid, modes[i]);
		const struct proc_object *object = proc_find_object(handle, "lib.so");
		sh("%s", change);
		for (size_t repeat = 0; repeat < 8; repeat++)
			check(handle, alpha);
		proc_visit_symbols(handle, object, PROC_AS_STORED, require_not_bravo, NULL);
		proc_visit_symbols(handle, object, PROC_BY_ADDR, require_not_bravo, NULL);
		proc_updatesyms(handle);
		REQUIRE_NAME(handle, own, "main");
		finish(handle, &puppet);
	}
}

FINDING_TEST(truncated_file_gives_no_wrong_name)
{
	require_after_change("truncate -s 0 lib.so", sample_require_nothing_wrong);
}

TEST(file_cut_in_the_middle_gives_no_wrong_name)
{
	require_after_change("truncate -s -2500 lib.so", sample_require_nothing_wrong);
}

FINDING_TEST(overwritten_file_gives_no_wrong_name)
{
	require_after_change("cp libbravo.so lib.so", sample_require_nothing_wrong);
}

TEST(overwritten_and_then_deleted_file_gives_no_wrong_name)
{
	require_after_change("cp libbravo.so lib.so && rm lib.so", sample_require_nothing_wrong);
}

TEST(file_that_is_only_renamed_or_relinked_keeps_its_names)
{
	require_after_change("chmod 700 lib.so && ln lib.so other", sample_require_all);
	require_after_change("mv lib.so other && cp libbravo.so lib.so", sample_require_all);
}

static void require_all_after_a_refresh(struct proc_handle *handle, struct sample sample)
{
	sample_require_nothing_wrong(handle, sample);
	proc_updatesyms(handle);
	sample_require_all(handle, sample);
}

FINDING_TEST(touched_file_has_its_names_again_after_a_refresh)
{
	require_after_change("touch lib.so", require_all_after_a_refresh);
}

TEST(overwritten_debug_file_gives_no_wrong_name)
{
	sample_build("alpha", "gcc");
	sample_build("bravo", "gcc");
	split_debug("libalpha.so", "alpha.debug");
	split_debug("libbravo.so", "bravo.debug");
	sh("objcopy --add-gnu-debuglink=alpha.debug libalpha.so");
	struct target puppet = trickster_start();
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	struct proc_handle *handle = attach(puppet.pid, LAZY);
	sh("cp bravo.debug alpha.debug");
	sample_require_nothing_wrong(handle, alpha);
	proc_updatesyms(handle);
	sample_require_exported(handle, alpha);
	finish(handle, &puppet);
}

FINDING_TEST(file_truncated_before_the_attach_spoils_no_other)
{
	sample_build("alpha", "gcc");
	struct target puppet = trickster_start();
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	sh("truncate -s 0 libalpha.so");
	host_collect_log();
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	require_puppet_names(handle, &puppet);
	REQUIRE_HEX(PROC_UNREADABLE, location_of(handle, alpha.hidden).reason);
	require_explained(owner_of(handle, alpha.hidden));
	finish(handle, &puppet);
}

static void await_stop(pid_t pid)
{
	int status;
	ATF_REQUIRE(waitpid(pid, &status, 0) == pid && WIFSTOPPED(status));
}

TEST(handle_opened_at_any_system_call_of_a_dlopen_finds_the_library)
{
	sample_build("alpha", "gcc");
	struct target puppet = trickster_start();
	ATF_REQUIRE(ptrace(PTRACE_SEIZE, puppet.pid, 0, 0) == 0);
	ATF_REQUIRE(ptrace(PTRACE_INTERRUPT, puppet.pid, 0, 0) == 0);
	await_stop(puppet.pid);
	fputs("dlopen ./libalpha.so\n", puppet.input);
	fflush(puppet.input);

	struct proc_handle *handles[200];
	size_t count = 0;
	while (poll(&(struct pollfd){ fileno(puppet.output), POLLIN, 0 }, 1, 0) == 0) {
		ATF_REQUIRE(count < COUNT(handles));
		handles[count++] = attach(puppet.pid, LAZY);
		ATF_REQUIRE(ptrace(PTRACE_SYSCALL, puppet.pid, 0, 0) == 0);
		await_stop(puppet.pid);
	}
	ATF_REQUIRE(count > 10 && ptrace(PTRACE_DETACH, puppet.pid, 0, 0) == 0);
	target_line(&puppet);

	struct sample alpha = sample_find(&puppet, "alpha");
	while (count > 0) {
		REQUIRE_NAME(handles[--count], alpha.hidden, "alpha_hidden");
		proc_free(handles[count]);
	}
	target_stop(&puppet);
}

TEST(library_loaded_since_beats_a_longer_name_that_starts_alike)
{
	sample_build("alphabet", "gcc");
	sample_build("alpha", "gcc");
	struct target puppet = trickster_start();
	sample_load(&puppet, "alphabet", NULL);
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	ATF_REQUIRE_STREQ("libalphabet.so", proc_find_object(handle, "libalpha")->name);
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	REQUIRE_HEX(alpha.exported, addr_of(handle, "libalpha", "alpha_exported"));

	errno = 0;
	proc_updatesyms(handle);
	ATF_REQUIRE_EQ(0, errno);
	finish(handle, &puppet);
}
