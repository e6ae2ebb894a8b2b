/* SPDX-License-Identifier: BSD-2-Clause */
/* A recording, while memory or descriptors run short. */
#include "fault_injection/scene.h"

static struct sample sample;
static struct proc_recording *recording;

static int add(struct proc_change change)
{
	change.size = sizeof(change);
	change.pid = 1;
	return proc_recording_add(recording, &change);
}

/* A retry adds the same changes again, which comes to the same. */
static int record_a_fork(void)
{
	if (recording == NULL && (recording = proc_recording_create(NULL)) == NULL)
		return -1;
	if (add((struct proc_change){ .time = 30, .addr = 0x1000, .length = 0x1000 }) != 0 ||
	    proc_recording_at(recording, 1, 30) == NULL ||
	    add((struct proc_change){
		    .kind = PROC_CHANGE_FORK, .time = 20, .parent_pid = puppet.pid }) != 0 ||
	    proc_recording_add_process(recording, puppet.pid, 10) != 0 ||
	    proc_recording_forget(recording, 10) != 0)
		return -1;
	handle = proc_recording_at(recording, 1, 30);
	return handle != NULL ? say_name_at(sample.hidden + 1) : -1;
}

static void close_recording(void)
{
	proc_recording_destroy(recording);
	recording = NULL;
}

TEST(a_recording_follows_a_fork)
{
	scene_start();
	sample_build("one", "gcc");
	sample = sample_load(&puppet, "one", NULL);
	sweep((struct sweep){ .work = record_a_fork,
			      .truths = TRUTHS("one_hidden+1"),
			      .after = close_recording });
}
