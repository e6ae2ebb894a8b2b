/* SPDX-License-Identifier: BSD-2-Clause */
/* Each refusal names its cause, and each remedy that it names is then tried. */
#include <sched.h>
#include <sys/mount.h>
#include <sys/wait.h>

#include "environments/users.h"

#define YAMA_SCOPE "/proc/sys/kernel/yama/ptrace_scope"

static char *require_refusal(const char *who, const char *cause)
{
	const char *command = format("%s ./proctool stack -p $PID", who);
	require_failure(1, cause, command);
	return sh("! %s 2>&1", command);
}

/* Both kinds of handle, which the kernel checks apart. */
static char *require_refusals(const char *who, const char *cause)
{
	require_failure(1, cause, format("%s ./proctool objects -p $PID", who));
	return require_refusal(who, cause);
}

static void require_admission(const char *who)
{
	REQUIRE_CONTAINS(sh("%s ./proctool stack -p $PID", who), "sleeper`doze");
}

static void require_only_capability_helps(const char *who, const char *cause)
{
	REQUIRE_CONTAINS(require_refusals(who, cause), "; run with CAP_SYS_PTRACE");
	require_admission(format("%s" WITH(sys_ptrace), who));
}

static void make_mounts_private(void)
{
	ATF_REQUIRE(unshare(CLONE_NEWNS) == 0);
	ATF_REQUIRE(mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
}

/* The setting is the whole machine's, so only its file is changed, and only for this case. */
static void show_yama_scope(int scope)
{
	make_mounts_private();
	ATF_REQUIRE(mount("none", "/proc/sys/kernel", "tmpfs", 0, NULL) == 0);
	sh("mkdir -m 755 /proc/sys/kernel/yama && echo %d >" YAMA_SCOPE " && chmod 644 " YAMA_SCOPE,
	   scope);
}

static void build_filter(void)
{
	sh("gcc -o no_ptrace \"$FIXTURES/environments/no_ptrace.c\"");
}

ROOT_TEST(another_user_and_group_are_named)
{
	prepare_programs("");
	show_yama_scope(0);
	struct target target = start_ready(AS(61002, 61003) "./sleeper");
	const char *remedies = "; run as user 61002 and group 61003, or run with CAP_SYS_PTRACE";
	REQUIRE_CONTAINS(require_refusals(STRANGER, "belongs to user 61002"), remedies);
	REQUIRE_CONTAINS(require_refusals(OWNER, "belongs to group 61003"), remedies);
	require_admission(AS(61002, 61003));
	require_admission(CAPABLE);
	target_stop(&target);
}

ROOT_TEST(changed_ids_are_named)
{
	prepare_programs("");
	struct target target = start_ready(
		"setpriv --ruid 61002 --euid 61003 --regid 61002 --clear-groups ./sleeper");
	require_only_capability_helps(OWNER, "set-user-ID (real 61002, effective 61003");
	target_stop(&target);

	target = start_ready(
		"setpriv --reuid 61002 --rgid 61002 --egid 61003 --clear-groups ./sleeper");
	require_only_capability_helps(OWNER, "set-group-ID (real 61002, effective 61003");
	target_stop(&target);
}

ROOT_TEST(undumpable_target_is_closed_to_its_owner_too)
{
	prepare_programs("");
	struct target target = start_ready(OWNER "./sleeper undumpable");
	require_only_capability_helps(OWNER, "it is undumpable");
	require_only_capability_helps(STRANGER, "we run as user 61001; run with");
	target_stop(&target);
}

ROOT_TEST(target_with_more_capabilities_is_named)
{
	prepare_programs("");
	struct target target = start_ready(OWNER WITH(net_raw) "./sleeper");
	require_only_capability_helps(OWNER, "capabilities that we lack (0x2000)");
	target_stop(&target);
}

ROOT_TEST(root_is_told_that_it_lacks_the_capability)
{
	prepare_programs("");
	struct target target = start_ready(OWNER "./sleeper");
	REQUIRE_CONTAINS(require_refusals("setpriv --bounding-set -sys_ptrace",
					  "belongs to user 61002, and we run as user 0"),
			 "CAP_SYS_PTRACE, which even root lacks");
	require_admission("");
	target_stop(&target);
}

ROOT_TEST(target_outside_our_user_namespace_is_named)
{
	prepare_programs("");
	struct target target = start_ready(OWNER "./sleeper");
	require_refusals(OWNER "unshare --map-root-user", "run outside that namespace");
	require_refusals(OWNER "unshare --map-current-user", "run outside that namespace");
	require_admission(OWNER);
	target_stop(&target);

	target = start_ready(OWNER "unshare --map-current-user ./sleeper");
	require_refusals(OWNER "unshare --map-current-user", "run outside that namespace");
	require_admission(OWNER);
	target_stop(&target);
}

ROOT_TEST(target_in_another_users_namespace_is_named)
{
	prepare_programs("");
	struct target target =
		target_start("unshare --user --keep-caps sh -c 'echo; read -r mapped; "
			     "exec " AS(0, 0) "./sleeper'");
	target_line(&target);
	export_pid(target.pid);
	sh("for map in uid_map gid_map; do echo 0 61002 1 >/proc/$PID/$map; done");
	REQUIRE_CONTAINS(target_ask(&target, "mapped"), "ready");
	require_only_capability_helps(OWNER, "user namespace that another user made");
	target_stop(&target);
}

ROOT_TEST(hidden_process_is_not_said_to_have_exited)
{
	prepare_programs("");
	make_mounts_private();
	struct target target = start_ready(OWNER "./sleeper");
	for (int mode = 1; mode <= 4; mode *= 2) {
		sh("mount -t proc -o hidepid=%d proc /proc", mode);
		require_only_capability_helps(STRANGER, "hidepid");
	}
	target_stop(&target);
	require_refusals(STRANGER, "no such process");
}

ROOT_TEST(zombie_is_no_matter_of_permission)
{
	prepare_programs("");
	struct target target = start_ready(OWNER "./sleeper");
	siginfo_t info;
	ATF_REQUIRE(kill(target.pid, SIGKILL) == 0);
	ATF_REQUIRE(waitid(P_PID, (id_t)target.pid, &info, WEXITED | WNOWAIT) == 0);
	require_refusals(STRANGER, format("a zombie until process %d waits", getpid()));
	target_stop(&target);
}

ROOT_TEST(exited_leader_does_not_speak_for_its_process)
{
	prepare_programs("");
	show_yama_scope(0);
	struct target target = start_ready(OWNER "./sleeper leaderless");
	require_refusals(STRANGER, "run as user 61002 and group 61002");
	require_admission(OWNER);
	require_admission(CAPABLE);
	target_stop(&target);
}

TEST(seccomp_filter_is_named_however_it_refuses)
{
	prepare_programs("");
	build_filter();
	struct target target = start_ready("./sleeper");
	const int errors[] = { EPERM, ENOSYS, 0 };
	for (size_t i = 0; i < COUNT(errors); i++) {
		const char *who = format("./no_ptrace %d", errors[i]);
		const char *cause = "our seccomp filter forbids ptrace()";
		ATF_REQUIRE(strstr(require_refusal(who, cause), "besides") == NULL);
		require_failure(1, cause, format("%s ./proctool trace main -- ./sleeper", who));
	}
	require_admission("");
	target_stop(&target);
}

ROOT_TEST(all_causes_are_told_at_once)
{
	prepare_programs("");
	build_filter();
	struct target target = start_ready(OWNER "./sleeper");
	struct proc_handle *handle = attach(target.pid, PATTACH_NOSTOP);
	const char *message = require_refusal(STRANGER "./no_ptrace 1", "seccomp");
	REQUIRE_CONTAINS(message, "besides, it belongs to user 61002");
	REQUIRE_CONTAINS(message, "besides, it is already traced by process");
	proc_free(handle);
	target_stop(&target);
}

ROOT_TEST(yama_rules_out_the_remedies_that_it_would_defeat)
{
	prepare_programs("");
	struct target target = start_ready(OWNER "./sleeper");
	show_yama_scope(2);
	require_refusal(STRANGER, "we run as user 61001; run with CAP_SYS_PTRACE");
	show_yama_scope(3);
	const char *message = require_refusal(STRANGER, "ptrace_scope is 3; only a reboot");
	ATF_REQUIRE(strstr(message, "CAP_SYS_PTRACE") == NULL);
	target_stop(&target);
}

/* This one takes the kernel as it is: with Yama at 1 or 2, or else with nothing in the way. */
ROOT_TEST(stranger_of_the_same_user_is_refused_by_yama_alone)
{
	prepare_programs("");
	struct target target = start_ready(OWNER "./sleeper private");
	const char *scope = sh("cat " YAMA_SCOPE " 2>/dev/null || echo 0");
	if (strcmp(scope, "0") == 0)
		require_admission(OWNER);
	else
		require_refusal(OWNER, format("ptrace_scope is %s; set it to 0 with sysctl, or run "
					      "with CAP_SYS_PTRACE",
					      scope));
	require_admission(OWNER WITH(sys_ptrace));
	target_stop(&target);
}
