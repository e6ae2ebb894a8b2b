/* SPDX-License-Identifier: BSD-2-Clause */
/* The tables and formats of proctool profile, for samples that are rare or too many to take. */
#include "commands/profile/formats.h"
#include "profile/busy.h"

#include <sys/stat.h>

struct scene {
	struct proc_recording *recording;
	struct profile profile;
	char *path;
	struct stat file;
	uint64_t heavy, light,
		outer; /* in the file, where gcc's linker has them at their addresses */
};

static void scene_init(struct scene *scene)
{
	sh("gcc -O2 -D_GNU_SOURCE -fPIE -pie -pthread -o busy \"$FIXTURES/profile/busy.c\"");
	*scene = (struct scene){ .recording = proc_recording_create(NULL),
				 .path = sh("realpath busy"),
				 .heavy = nm_value("busy", "heavy"),
				 .light = nm_value("busy", "light"),
				 .outer = nm_value("busy", "outer") };
	ATF_REQUIRE(scene->recording != NULL && stat("busy", &scene->file) == 0);
	profile_init(&scene->profile, false);
}

static void scene_deinit(struct scene *scene)
{
	proc_recording_destroy(scene->recording);
	profile_deinit(&scene->profile);
}

static uint64_t base_of(pid_t pid)
{
	return 0x550000000000 + ((uint64_t)pid << 24);
}

/* Each process has the program at another address. Its pid is also the time of its life. */
static struct proc_sample start_process(struct scene *scene, pid_t pid)
{
	struct proc_change change = { .size = sizeof(change),
				      .kind = PROC_CHANGE_EXEC,
				      .pid = pid,
				      .time = pid,
				      .name = "busy" };
	REQUIRE_OK(proc_recording_add(scene->recording, &change));
	change.kind = PROC_CHANGE_MMAP;
	change.name = scene->path;
	change.addr = base_of(pid) + 0x1000;
	change.file_offset = change.length = 0x1000;
	change.flags = MA_READ | MA_EXEC | MA_COW;
	change.device = scene->file.st_dev;
	change.inode = scene->file.st_ino;
	REQUIRE_OK(proc_recording_add(scene->recording, &change));

	struct proc_handle *handle = proc_recording_at(scene->recording, pid, pid);
	ATF_REQUIRE_MSG(handle != NULL, "%s", proc_errmsg());
	return (struct proc_sample){
		.pid = pid, .tid = pid, .thread_name = "busy", .period = 1000000, .handle = handle
	};
}

static void end_process(struct scene *scene, pid_t pid)
{
	const struct proc_change exit = {
		.size = sizeof(exit), .kind = PROC_CHANGE_EXIT, .pid = pid, .time = pid
	};
	REQUIRE_OK(proc_recording_add(scene->recording, &exit));
	if (pid % 100 == 0)
		REQUIRE_OK(proc_recording_forget(scene->recording, pid + 1));
}

static void add_heavy(struct scene *scene, struct proc_sample sample)
{
	const struct proc_addr frames[] = { { base_of(sample.pid) + scene->heavy, false },
					    { base_of(sample.pid) + scene->outer + 1, true } };
	sample.frames = frames;
	sample.frame_count = COUNT(frames);
	profile_add(&scene->profile, &sample);
}

static char *written(const struct scene *scene, profile_write_f *write, const char *filter)
{
	FILE *stream = fopen("written", "we");
	ATF_REQUIRE(stream != NULL);
	write(&scene->profile, stream);
	ATF_REQUIRE_EQ(0, fclose(stream));
	return sh("%s written", filter);
}

static size_t item_count(const struct profile *profile)
{
	return profile->strings.count + profile->objects.count + profile->mappings.count +
	       profile->functions.count + profile->lines.count + profile->locations.count +
	       profile->frames.count + profile->threads.count + profile->rows.count;
}

TEST(more_processes_with_one_stack_take_no_more_memory)
{
	struct scene scene;
	scene_init(&scene);
	size_t halfway = 0;
	for (pid_t pid = 1; pid <= 3000; pid++) {
		add_heavy(&scene, start_process(&scene, pid));
		end_process(&scene, pid);
		halfway = pid == 1500 ? item_count(&scene.profile) : halfway;
	}
	ATF_REQUIRE_EQ(halfway, item_count(&scene.profile));
	ATF_REQUIRE_STREQ("busy;outer;heavy 3000", written(&scene, folded_write, "cat"));
	REQUIRE_CONTAINS(written(&scene, pprof_write, "HOME=$PWD go tool pprof -top"),
			 "of 3s total");
	scene_deinit(&scene);
}

TEST(each_format_has_each_mark)
{
	struct scene scene;
	scene_init(&scene);
	struct proc_sample sample = start_process(&scene, 1);
	for (int end = PROC_STACK_COMPLETE; end <= PROC_STACK_GUESSED; end++) {
		sample.stack_end = end;
		add_heavy(&scene, sample);
	}
	const struct proc_addr hidden = { 0xffffffff81000000, false };
	sample.stack_end = PROC_STACK_UNREADABLE;
	sample.kernel_frames = &hidden;
	sample.kernel_frame_count = 1;
	profile_add(&scene.profile, &sample);
	profile_add_lost(&scene.profile, 3);

	ATF_REQUIRE_STREQ("[lost] 3\n"
			  "busy;[guessed];outer;heavy 1\n"
			  "busy;[incomplete];outer;heavy 2\n"
			  "busy;[no user stack];[kernel]_[k] 1\n"
			  "busy;[truncated];outer;heavy 1\n"
			  "busy;[unreadable];outer;heavy 1\n"
			  "busy;outer;heavy 1",
			  written(&scene, folded_write, "cat"));
	const char *graph = written(&scene, flame_graph_write, "cat");
	const char *table = written(&scene, hottest_write, "cat");
	const char *top = written(&scene, pprof_write, "HOME=$PWD go tool pprof -top");
	static const char *const shares[][2] = {
		{ "lost", "30" },      { "guessed", "10" },    { "incomplete", "20" },
		{ "truncated", "10" }, { "unreadable", "10" }, { "no user stack", "10" }
	};
	for (size_t i = 0; i < COUNT(shares); i++) {
		const char *mark = shares[i][0];
		const char *share = shares[i][1];
		ATF_REQUIRE_MATCH(format(">.%s.\n[0-9] samples?, %s.00%%", mark, share), graph);
		ATF_REQUIRE_MATCH(format(" %s.0%% +[0-9] +.%s.", share, mark), table);
		ATF_REQUIRE_MATCH(format(" %s.00%% +.%s.", share, mark), top);
	}
	scene_deinit(&scene);
}

/* Each sample has a stack of its own, which spells its number in binary. */
TEST(flame_graph_of_many_stacks_stays_small_and_says_so)
{
	struct scene scene;
	scene_init(&scene);
	struct proc_addr frames[16];
	struct proc_sample sample = start_process(&scene, 1);
	sample.frames = frames;
	sample.frame_count = COUNT(frames);
	for (unsigned number = 0; number < 1U << COUNT(frames); number++) {
		for (size_t i = 0; i < COUNT(frames); i++)
			frames[i] = (struct proc_addr){
				base_of(1) + (number >> i & 1 ? scene.heavy : scene.light), false
			};
		profile_add(&scene.profile, &sample);
	}
	ATF_REQUIRE_STREQ("65536", written(&scene, folded_write, "grep -c ' 1$'"));
	ATF_REQUIRE_STREQ("8192", written(&scene, flame_graph_write, "grep -c '<title>'"));
	sh("grep -q 'fewer than 9 samples are not drawn' written && [ $(wc -c <written) -lt "
	   "2000000 ]");

	/* A recursion counts once towards a function's total. */
	ATF_REQUIRE_MATCH(" 50.0% +100.0% +32768 +busy +heavy",
			  written(&scene, hottest_write, "cat"));
	scene_deinit(&scene);
}

TEST(profile_without_samples_is_a_valid_file)
{
	struct scene scene;
	scene_init(&scene);
	ATF_REQUIRE_STREQ("", written(&scene, folded_write, "cat"));
	REQUIRE_CONTAINS(written(&scene, pprof_write, "HOME=$PWD go tool pprof -raw"),
			 "samples/count");
	written(&scene, flame_graph_write, "cat >graph.svg");
	REQUIRE_CONTAINS(sh("node \"$FIXTURES/profile/browser.js\" graph.svg text:figures"),
			 "0 samples");
	scene_deinit(&scene);
}
