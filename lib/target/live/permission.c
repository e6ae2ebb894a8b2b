/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/live/permission.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "target/live/proc_memory.h"
#include "target/live/process.h"
#include "target/live/status.h"

#define PTRACE_CAPABILITY ((uint64_t)1 << CAP_SYS_PTRACE)

#define INITIAL_USER_NAMESPACE 0xeffffffd /* its inode number */
#define NO_ID		       UINT32_MAX

/* What /proc shows of a thread to anyone. */
struct credentials {
	struct status status;
	uid_t file_owner;  /* of its files in /proc */
	char uid_map[512]; /* as seen from our user namespace */
};

struct access_check {
	enum access access;
	struct credentials we;
	struct credentials target;
	long yama;	 /* as far as it applies to this access */
	bool in_sandbox; /* we are not in the initial user namespace */
	bool maps_open;
	bool memory_open;
	char *text;
};

PRINTF_LIKE(2, 3) static void append(const struct access_check *check, const char *format, ...)
{
	size_t used = strlen(check->text);
	va_list args;
	va_start(args, format);
	vsnprintf(check->text + used, OBSTACLE_SIZE - used, format, args);
	va_end(args);
}

static bool read_credentials(int folder, struct credentials *credentials)
{
	struct stat file;
	if (fstatat(folder, "status", &file, 0) < 0 ||
	    status_read(folder, &credentials->status) < 0)
		return false;
	credentials->file_owner = file.st_uid;
	process_read_file(folder, "uid_map", credentials->uid_map, sizeof(credentials->uid_map));
	return true;
}

/* The kernel gives the files of an undumpable process to root, so for root this cannot tell. */
static bool looks_undumpable(const struct credentials *credentials)
{
	return credentials->file_owner != credentials->status.uids[ID_EFFECTIVE];
}

static bool all_are(const uint32_t ids[ID_KINDS], uint32_t id)
{
	return ids[ID_REAL] == id && ids[ID_EFFECTIVE] == id && ids[ID_SAVED] == id;
}

/* /proc goes by our file-system ids, and ptrace() by our real ones. */
static uint32_t unmatched_id(const struct access_check *check, const uint32_t ours[ID_KINDS],
			     const uint32_t theirs[ID_KINDS])
{
	if (!all_are(theirs, ours[ID_FILES]))
		return ours[ID_FILES];
	bool by_real = check->access == ACCESS_TRACE;
	return by_real && !all_are(theirs, ours[ID_REAL]) ? ours[ID_REAL] : NO_ID;
}

static bool has_capability(const struct access_check *check)
{
	return (check->we.status.effective_caps & PTRACE_CAPABILITY) != 0;
}

static bool maps_ids_alike(const struct access_check *check)
{
	return strcmp(check->we.uid_map, check->target.uid_map) == 0;
}

/* Adds up the ids of a namespace. Gives UINT64_MAX if one has no number in ours. */
static uint64_t count_ids(const char *uid_map)
{
	uint64_t total = 0;
	for (char *end;; uid_map = end) {
		strtoull(uid_map, &end, 10);
		if (end == uid_map)
			return total;
		if (strtoull(end, &end, 10) == NO_ID)
			return UINT64_MAX;
		total += strtoull(end, &end, 10);
	}
}

/* A namespace within ours has only ids of ours, and our capabilities count there. */
static bool lies_outside(const struct access_check *check)
{
	if (!check->in_sandbox || check->maps_open)
		return false;
	return has_capability(check) ||
	       (!maps_ids_alike(check) &&
		count_ids(check->target.uid_map) > count_ids(check->we.uid_map));
}

/*
 * Whether we have CAP_SYS_PTRACE in the target's user namespace. The owner of a namespace has every
 * capability in it.
 */
static bool is_privileged(const struct access_check *check)
{
	return has_capability(check) || (check->maps_open && !maps_ids_alike(check));
}

/* Whether the target's own user and group would be let in, with no capability. */
static bool admits_its_owner(const struct access_check *check)
{
	const struct status *target = &check->target.status;
	return all_are(target->uids, target->uids[ID_REAL]) && target->uids[ID_REAL] != 0 &&
	       all_are(target->gids, target->gids[ID_REAL]) && target->permitted_caps == 0 &&
	       !looks_undumpable(&check->target) && maps_ids_alike(check) &&
	       check->yama == YAMA_OFF;
}

static void advise_capability(const struct access_check *check)
{
	const struct status *we = &check->we.status;
	append(check, "run with CAP_SYS_PTRACE");
	if ((we->bounding_caps & PTRACE_CAPABILITY) == 0)
		append(check,
		       ", which even root lacks until this container or service is given it");
	else if (we->uids[ID_EFFECTIVE] == 0)
		append(check, ", which even root needs");
}

static bool explain_id(const struct access_check *check, const char *kind,
		       const uint32_t ours[ID_KINDS], const uint32_t theirs[ID_KINDS])
{
	uint32_t our_id = unmatched_id(check, ours, theirs);
	if (our_id == NO_ID)
		return false;
	if (all_are(theirs, theirs[ID_REAL]))
		append(check, "it belongs to %s %" PRIu32 ", and we run as %s %" PRIu32, kind,
		       theirs[ID_REAL], kind, our_id);
	else
		append(check,
		       "it runs set-%s-ID (real %" PRIu32 ", effective %" PRIu32 ", saved %" PRIu32
		       ")",
		       kind, theirs[ID_REAL], theirs[ID_EFFECTIVE], theirs[ID_SAVED]);
	return true;
}

static bool explain_credentials(const struct access_check *check)
{
	const struct status *we = &check->we.status;
	const struct status *target = &check->target.status;
	if (explain_id(check, "user", we->uids, target->uids) ||
	    explain_id(check, "group", we->gids, target->gids))
		return true;
	if (check->maps_open)
		return false;

	uint64_t surplus = target->permitted_caps & ~we->effective_caps;
	if (looks_undumpable(&check->target) && maps_ids_alike(check))
		append(check,
		       "it is undumpable, by its own prctl(), a change of its credentials, or "
		       "an unreadable program file");
	else if (!maps_ids_alike(check))
		append(check, "it is in a user namespace that another user made");
	else if (surplus != 0)
		append(check, "it has capabilities that we lack (%#" PRIx64 ")", surplus);
	else if (target->uids[ID_EFFECTIVE] == 0 && !check->in_sandbox)
		append(check, "it is undumpable, unless a security module hides it");
	else
		return false;
	return true;
}

static void advise_credentials(const struct access_check *check)
{
	const struct status *target = &check->target.status;
	append(check, "; ");
	if (admits_its_owner(check))
		append(check, "run as user %" PRIu32 " and group %" PRIu32 ", or ",
		       target->uids[ID_REAL], target->gids[ID_REAL]);
	advise_capability(check);
}

/* Yama's scope 1 opens the memory only to an ancestor, or to a process named by PR_SET_PTRACER. */
static bool explain_yama(const struct access_check *check)
{
	if (check->yama == YAMA_OFF || (check->yama == YAMA_DESCENDANTS && check->memory_open))
		return false;
	append(check, "Yama admits only %s, as kernel.yama.ptrace_scope is %ld; ",
	       check->yama == YAMA_DESCENDANTS ? "its ancestors" : "the privileged", check->yama);
	append(check, "set it to 0 with sysctl, or ");
	advise_capability(check);
	return true;
}

/* With the capability, only process_vm_readv() leads into another user's memory. */
static bool explain_filter(const struct access_check *check)
{
	if (check->access != ACCESS_MEMORY || !check->maps_open || !check->we.status.has_seccomp)
		return false;
	append(check, "its memory file is another user's, and our seccomp filter forbids "
		      "process_vm_readv(); allow that call, or add CAP_DAC_READ_SEARCH");
	return true;
}

/* Names one cause. If there are several, the one that no remedy for the others would remove. */
static bool explain(const struct access_check *check)
{
	if (check->yama >= YAMA_NOBODY) {
		append(check,
		       "Yama admits nobody, as kernel.yama.ptrace_scope is %ld; only a reboot can "
		       "lower it",
		       check->yama);
		return true;
	}
	if (!lies_outside(check) && is_privileged(check))
		return explain_filter(check);
	if (!lies_outside(check) && explain_credentials(check)) {
		advise_credentials(check);
		return true;
	}
	if (check->in_sandbox && !check->maps_open) {
		append(check, "it lies outside our user namespace, where no capability of ours "
			      "counts; run outside that namespace");
		return true;
	}
	return explain_yama(check);
}

long permission_yama_scope(void)
{
	char text[16];
	process_read_file(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", text, sizeof(text));
	return strtol(text, NULL, 10);
}

static void test_access(struct access_check *check, int folder, pid_t tid)
{
	char first;
	struct stat namespace;
	CLEANUP(proc_memory_deinit) struct proc_memory memory;
	check->memory_open = proc_memory_init(&memory, folder, tid) == 0;
	check->maps_open = readlinkat(folder, "root", &first, 1) >= 0;
	check->in_sandbox = stat("/proc/thread-self/ns/user", &namespace) == 0 &&
			    namespace.st_ino != INITIAL_USER_NAMESPACE;
}

bool permission_find_obstacle(pid_t tid, enum access access, char text[OBSTACLE_SIZE])
{
	text[0] = '\0';
	struct access_check check = { .access = access,
				      .yama = access != ACCESS_MAPS ? permission_yama_scope()
								    : YAMA_OFF,
				      .text = text };
	AUTO_CLOSE int ours = open("/proc/thread-self", O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int theirs = process_open_folder(tid);
	if (!read_credentials(ours, &check.we))
		return false;
	if (read_credentials(theirs, &check.target)) {
		test_access(&check, theirs, tid);
		return explain(&check);
	}
	if (!process_is_hidden(tid))
		return false;

	append(&check,
	       "/proc hides it, being mounted with hidepid, as it is another user's or more "
	       "privileged; ");
	advise_capability(&check);
	return true;
}

const char *permission_fallback_reason(void)
{
	return "its credentials allow it, so a security module such as SELinux, AppArmor or "
	       "Landlock must forbid it; see the kernel's log, and change that policy";
}

int permission_fail(pid_t pid, pid_t tid, enum access access)
{
	char obstacle[OBSTACLE_SIZE];
	bool found = permission_find_obstacle(tid, access, obstacle);
	return fail(EPERM, "no permission to read %sprocess %d: %s",
		    access == ACCESS_MEMORY ? "the memory of " : "", pid,
		    found ? obstacle : permission_fallback_reason());
}
