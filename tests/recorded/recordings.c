/* SPDX-License-Identifier: BSD-2-Clause */
#include "recorded/recordings.h"

struct proc_recording *recording_create(uint64_t flags)
{
	struct proc_recording_options options = { .size = sizeof(options), .flags = flags };
	struct proc_recording *recording = proc_recording_create(&options);
	ATF_REQUIRE_MSG(recording != NULL, "%s", proc_errmsg());
	return recording;
}

struct proc_handle *handle_at(struct proc_recording *recording, pid_t pid, uint64_t time)
{
	struct proc_handle *handle = proc_recording_at(recording, pid, time);
	ATF_REQUIRE_MSG(handle != NULL, "%s", proc_errmsg());
	return handle;
}

void require_no_handle(struct proc_recording *recording, pid_t pid, uint64_t time, int error,
		       const char *words)
{
	ATF_REQUIRE_ERRNO(error, proc_recording_at(recording, pid, time) == NULL);
	REQUIRE_CONTAINS(proc_errmsg(), words);
}

void add_change(struct proc_recording *recording, struct proc_change change)
{
	change.size = sizeof(change);
	REQUIRE_OK(proc_recording_add(recording, &change));
}

bool is_pinned(const char *text)
{
	return strstr(sh("cat /proc/%d/maps", getpid()), text) != NULL;
}
