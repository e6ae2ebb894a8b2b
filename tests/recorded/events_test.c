/* SPDX-License-Identifier: BSD-2-Clause */
/* Recordings of real processes, from the records that the kernel gives. */
#include <sys/auxv.h>
#include <sys/wait.h>

#include "recorded/recordings.h"

static struct perf_events events;
static struct proc_recording *recording;

static void record(pid_t pid, unsigned flags)
{
	recording = recording_create(PROC_RECORDING_MONOTONIC);
	uint64_t start = monotonic_time();
	perf_events_open(&events, pid, flags);
	REQUIRE_OK(proc_recording_add_process(recording, pid, start));
}

static struct target record_puppet(const char *compiler, unsigned flags)
{
	puppet_build(compiler);
	struct target puppet = puppet_start("./puppet");
	record(puppet.pid, flags);
	return puppet;
}

/* Two libraries that a puppet has loaded in turn, at one address. */
struct succession {
	pid_t pid;
	struct sample alpha;
	struct sample gamma;
	uint64_t before;
	uint64_t with_alpha;
	uint64_t with_gamma;
};

static struct succession load_in_turn(const char *compiler, unsigned flags)
{
	sample_build("alpha", compiler);
	sample_build("gamma", compiler);
	struct target puppet = record_puppet(compiler, flags);
	struct succession seen = { .pid = puppet.pid, .before = monotonic_time() };
	seen.alpha = sample_load(&puppet, "alpha", NULL);
	seen.with_alpha = monotonic_time();
	target_ask_addr(&puppet, "dlclose");
	seen.gamma = sample_load(&puppet, "gamma", NULL);
	seen.with_gamma = monotonic_time();
	REQUIRE_HEX(seen.alpha.hidden, seen.gamma.hidden);
	target_stop(&puppet);
	return seen;
}

static uint64_t generation_at(pid_t pid, uint64_t time)
{
	uint64_t generation;
	REQUIRE_OK(proc_get_generation(handle_at(recording, pid, time), &generation));
	return generation;
}

static void require_each_in_its_time(const struct succession *seen)
{
	sample_require_all(handle_at(recording, seen->pid, seen->with_gamma), seen->gamma);
	sample_require_all(handle_at(recording, seen->pid, seen->with_alpha), seen->alpha);
	uint64_t generation = generation_at(seen->pid, seen->with_alpha);
	REQUIRE_HEX(generation, generation_at(seen->pid, seen->with_alpha + 1));
	ATF_REQUIRE(generation != generation_at(seen->pid, seen->with_gamma));

	struct proc_handle *handle = handle_at(recording, seen->pid, seen->before);
	REQUIRE_HEX(PROC_UNMAPPED, location_of(handle, seen->alpha.hidden).reason);
	ATF_REQUIRE_STREQ(path_here("puppet"), proc_find_object(handle, "a.out")->path);
	require_no_handle(recording, seen->pid, monotonic_time(), ESRCH, "exited");
}

static void require_names_outlast_all(const char *compiler, unsigned flags)
{
	struct succession seen = load_in_turn(compiler, flags);
	perf_events_feed(&events, recording);
	sh("rm puppet libalpha.so libgamma.so");
	require_each_in_its_time(&seen);
	proc_recording_destroy(recording);
}

TEST(names_are_as_of_their_time_by_build_id)
{
	require_names_outlast_all("gcc -Wl,--build-id", WITH_BUILD_IDS);
}

TEST(names_are_as_of_their_time_by_inode)
{
	require_names_outlast_all("gcc -Wl,--build-id=none", WITH_BUILD_IDS);
	require_names_outlast_all("gcc", 0);
}

TEST(each_linker_and_word_size_gets_its_bias)
{
	require_names_outlast_all("gcc -fuse-ld=lld", 0);
	require_names_outlast_all("gcc -fuse-ld=gold", WITH_DATA);
	require_names_outlast_all("gcc -fuse-ld=mold", WITH_DATA);
	require_names_outlast_all("gcc -m32", 0);
}

static struct perf_event_header *kept[256];
static size_t kept_count;

static void keep_record(void *arg, const struct perf_event_header *record)
{
	(void)arg;
	ATF_REQUIRE(kept_count < COUNT(kept));
	kept[kept_count++] = memcpy(malloc(record->size), record, record->size);
}

TEST(records_may_come_backwards_between_questions)
{
	struct succession seen = load_in_turn("gcc", WITH_DATA);
	perf_events_drain(&events, keep_record, NULL);
	while (kept_count > 0) {
		struct perf_event_header *last = kept[--kept_count];
		REQUIRE_HEX(1, proc_recording_add_perf(recording, &events.attr, last, last->size));
		free(last);
		handle_at(recording, seen.pid, seen.with_gamma);
	}
	require_each_in_its_time(&seen);
	proc_recording_destroy(recording);
}

TEST(a_build_id_flag_that_was_meant_for_another_event_is_ignored)
{
	struct succession seen = load_in_turn("gcc", 0);
	perf_events_drain(&events, keep_record, NULL);
	for (size_t i = 0; i < kept_count; i++) {
		struct perf_event_header *one = kept[i];
		if (one->type == PERF_RECORD_MMAP2)
			one->misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		REQUIRE_HEX(1, proc_recording_add_perf(recording, &events.attr, one, one->size));
	}
	require_each_in_its_time(&seen);
	proc_recording_destroy(recording);
}

static void require_refused(int result, const char *words)
{
	ATF_REQUIRE_ERRNO(EINVAL, result == -1);
	REQUIRE_CONTAINS(proc_errmsg(), words);
}

TEST(damaged_records_are_refused)
{
	load_in_turn("gcc", 0);
	perf_events_drain(&events, keep_record, NULL);
	struct perf_event_attr timeless = events.attr;
	timeless.sample_id_all = 0;
	for (size_t i = 0; i < kept_count; i++) {
		struct perf_event_header *one = kept[i];
		require_refused(proc_recording_add_perf(recording, &timeless, one, one->size),
				"sample_id_all");
		require_refused(
			proc_recording_add_perf(recording, &events.attr, one, one->size - 1U),
			"were given");
		one->size = 40;
		require_refused(proc_recording_add_perf(recording, &events.attr, one, one->size),
				"damaged");
		one->type = PERF_RECORD_SAMPLE;
		REQUIRE_OK(proc_recording_add_perf(recording, &events.attr, one, one->size));
	}
	ATF_REQUIRE(kept_count > 2);
	proc_recording_destroy(recording);
}

/* Files' times come from a clock that ticks every 10 ms at the least. */
static void replace_before_the_event_is_added(const char *command, unsigned flags, const char *why)
{
	struct succession seen = load_in_turn("gcc -Wl,--build-id", flags);
	const char *build_id = readelf_build_id("libalpha.so");
	uint64_t vaddr = nm_vaddr("libalpha.so", "alpha_hidden");
	sh("sleep 0.05; %s", command);
	perf_events_feed(&events, recording);

	struct proc_handle *handle = handle_at(recording, seen.pid, seen.with_alpha);
	struct proc_location found = location_of(handle, seen.alpha.hidden);
	REQUIRE_HEX(PROC_UNREADABLE, found.reason);
	REQUIRE_HEX(vaddr, found.file_offset);
	ATF_REQUIRE_STREQ(path_here("libalpha.so"), found.object->path);
	REQUIRE_CONTAINS(found.object->problem, why);
	if (flags & WITH_BUILD_IDS)
		ATF_REQUIRE_STREQ(build_id, found.object->build_id);
	sample_require_all(handle_at(recording, seen.pid, seen.with_gamma), seen.gamma);
	proc_recording_destroy(recording);
}

TEST(a_replaced_file_gives_no_names)
{
	replace_before_the_event_is_added("cp libgamma.so libalpha.so", WITH_BUILD_IDS,
					  "another build ID");
	replace_before_the_event_is_added("cp -p libgamma.so libalpha.so", 0, "has changed since");
	replace_before_the_event_is_added("rm libalpha.so; cp -p libgamma.so libalpha.so", 0,
					  "libalpha.so");
	replace_before_the_event_is_added("rm libalpha.so", 0, "No such file");
	replace_before_the_event_is_added("rm libalpha.so; mkfifo libalpha.so", WITH_BUILD_IDS,
					  "not a regular file");
}

TEST(an_odd_path_is_taken_as_it_is)
{
	sample_build("alpha", "gcc");
	sh("mkdir 'a\nb' && mv libalpha.so 'a\nb/lib (deleted)' && ln -s a*b/lib* libalpha.so");
	struct target puppet = record_puppet("gcc", 0);
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	uint64_t time = monotonic_time();
	target_stop(&puppet);
	perf_events_feed(&events, recording);
	struct proc_handle *handle = handle_at(recording, puppet.pid, time);
	REQUIRE_NAME(handle, alpha.hidden, "alpha_hidden");
	ATF_REQUIRE_STREQ(path_here("a\nb/lib (deleted)"), owner_of(handle, alpha.hidden)->path);
	REQUIRE_HEX(0, owner_of(handle, alpha.hidden)->flags & PROC_OBJECT_DELETED);
	proc_recording_destroy(recording);
}

TEST(a_lost_file_is_found_by_its_build_id)
{
	struct succession seen = load_in_turn("gcc -g -Wl,--build-id", WITH_BUILD_IDS);
	const char *id = readelf_build_id("libalpha.so");
	sh("mkdir -p debug/.build-id/%.2s && objcopy --only-keep-debug libalpha.so "
	   "debug/.build-id/%.2s/%s.debug && rm libalpha.so",
	   id, id, id + 2);
	proc_recording_destroy(recording);

	struct proc_options files = { .size = sizeof(files),
				      .debug_dirs = (const char *[]){ "debug", NULL } };
	struct proc_recording_options options = { sizeof(options), PROC_RECORDING_ELSEWHERE,
						  &files };
	recording = proc_recording_create(&options);
	perf_events_feed(&events, recording);
	struct proc_handle *handle = handle_at(recording, seen.pid, seen.with_alpha);
	REQUIRE_NAME(handle, seen.alpha.hidden, "alpha_hidden");
	struct proc_source source;
	REQUIRE_HEX(1, proc_addr2source(handle, (struct proc_addr){ seen.alpha.hidden, false },
					&source, 1, sizeof(source)));
	REQUIRE_CONTAINS(source.file, "sample.c");
	proc_recording_destroy(recording);
}

TEST(an_inode_means_nothing_on_another_machine)
{
	struct succession seen = load_in_turn("gcc", 0);
	proc_recording_destroy(recording);
	recording = recording_create(PROC_RECORDING_ELSEWHERE);
	perf_events_feed(&events, recording);
	struct proc_handle *handle = handle_at(recording, seen.pid, seen.with_alpha);
	REQUIRE_NAME(handle, seen.alpha.hidden, "");
	REQUIRE_CONTAINS(owner_of(handle, seen.alpha.hidden)->problem, "another machine");
	proc_recording_destroy(recording);
}

static uint64_t exec_again(struct target *puppet)
{
	ATF_REQUIRE_STREQ("ready", target_ask(puppet, "exec ./puppet"));
	return monotonic_time();
}

TEST(data_is_named_if_its_events_are_given)
{
	struct target puppet = record_puppet("gcc", WITH_DATA);
	uint64_t time = exec_again(&puppet);
	uint64_t data = target_ask_addr(&puppet, "own puppet_data");
	uint64_t bss = target_ask_addr(&puppet, "own puppet_bss_end");
	target_stop(&puppet);
	perf_events_feed(&events, recording);
	REQUIRE_NAME(handle_at(recording, puppet.pid, time), data, "puppet_data");
	REQUIRE_NAME(handle_at(recording, puppet.pid, time), bss, "puppet_bss");
	proc_recording_destroy(recording);
}

static void require_vdso(const char *compiler, const char *symbol)
{
	struct target puppet = record_puppet(compiler, WITH_BUILD_IDS);
	uint64_t time = exec_again(&puppet);
	struct proc_handle *live = attach(puppet.pid, PATTACH_RDONLY);
	uint64_t addr = addr_of(live, "[vdso]", symbol);
	ATF_REQUIRE(addr - maps_start(puppet.pid, "[vdso]") < 0x10000);
	target_stop(&puppet);

	perf_events_feed(&events, recording);
	struct proc_handle *handle = handle_at(recording, puppet.pid, time);
	REQUIRE_NAME(handle, addr, name_at(live, addr));
	REQUIRE_HEX(proc_getmodel(live), proc_getmodel(handle));
	proc_free(live);
	proc_recording_destroy(recording);
}

TEST(the_vdso_has_names_after_the_exit)
{
	require_vdso("gcc", "__vdso_clock_gettime");
	require_vdso("gcc -m32", "__kernel_vsyscall");
}

TEST(objects_are_shared_with_live_handles)
{
	sample_build("alpha", "gcc");
	struct target puppet = record_puppet("gcc", WITH_BUILD_IDS);
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	perf_events_feed(&events, recording);
	struct proc_handle *live = attach(puppet.pid, PATTACH_RDONLY);
	struct proc_handle *recorded = handle_at(recording, puppet.pid, monotonic_time());
	ATF_REQUIRE(location_of(live, alpha.hidden).name != NULL);
	ATF_REQUIRE(location_of(live, alpha.hidden).name ==
		    location_of(recorded, alpha.hidden).name);
	proc_free(live);
	proc_recording_destroy(recording);
}

struct report {
	pid_t pid;
	pid_t tid;
	uint64_t time;
	uint64_t addr;
};

static struct report parse_report(char *line)
{
	struct report report = { .pid = (pid_t)strtol(line, &line, 16) };
	report.tid = (pid_t)strtol(line, &line, 16);
	report.time = strtoull(line, &line, 16);
	report.addr = strtoull(line, &line, 16);
	return report;
}

static const struct proc_object *require_survivor(struct report report)
{
	struct proc_handle *handle = handle_at(recording, report.pid, report.time);
	char name[PROC_THREAD_NAME_MAX];
	REQUIRE_OK(proc_get_thread_name(handle, report.tid, name, sizeof(name)));
	ATF_REQUIRE_STREQ("survivor", name);
	REQUIRE_NAME(handle, report.addr, "report");
	REQUIRE_HEX(report.pid, proc_getpid(handle));
	return owner_of(handle, report.addr);
}

TEST(threads_forks_and_execs_are_followed)
{
	puppet_build("gcc -static");
	sh("gcc -D_GNU_SOURCE -pthread -o family \"$FIXTURES/recorded/family.c\"");
	struct target family = puppet_start("./family ./puppet");
	record(family.pid, WITH_BUILD_IDS);
	struct report parent = parse_report(target_ask(&family, "go"));
	struct report child = parse_report(target_line(&family));
	ATF_REQUIRE_STREQ("ready", target_line(&family));
	uint64_t main_addr = target_ask_addr(&family, "own main");
	uint64_t after_exec = monotonic_time();
	fclose(family.input);
	REQUIRE_HEX(family.pid, waitpid(family.pid, NULL, 0));
	perf_events_feed(&events, recording);

	ATF_REQUIRE(require_survivor(parent) == require_survivor(child));
	pid_t tids[4];
	REQUIRE_HEX(1, proc_threads(handle_at(recording, parent.pid, after_exec), tids, 4));
	REQUIRE_HEX(parent.tid, tids[0]);

	struct proc_handle *handle = handle_at(recording, child.pid, after_exec);
	REQUIRE_NAME(handle, main_addr, "main");
	REQUIRE_NAME(handle, child.addr, "");
	require_no_handle(recording, child.pid, parent.time, ESRCH, "no process");
	require_no_handle(recording, parent.tid, parent.time, ESRCH, "no process");
	require_no_handle(recording, parent.pid, monotonic_time(), ESRCH, "exited");
	proc_recording_destroy(recording);
}

/* The puppet's root has the only copy of the library, and the shell stays there after it. */
ROOT_TEST(a_containers_files_are_found_after_their_process_has_gone)
{
	puppet_build("gcc");
	sample_build("alpha", "gcc -Wl,--build-id=none");
	sh("mkdir inside");
	struct target shell = puppet_start("unshare -m sh -c 'mount -t tmpfs none inside && "
					   "mv libalpha.so inside && echo ready && read go && "
					   "./puppet; echo gone; read end'");
	record(shell.pid, WITH_BUILD_IDS);
	ATF_REQUIRE_STREQ("ready", target_ask(&shell, "go"));
	struct sample alpha = sample_load(&shell, "alpha", "./inside/libalpha.so");
	pid_t pid = (pid_t)strtol(sh("pgrep -P %d", shell.pid), NULL, 10);
	uint64_t time = monotonic_time();
	ATF_REQUIRE_STREQ("gone", target_ask(&shell, "exec /bin/true"));

	perf_events_feed(&events, recording);
	sample_require_all(handle_at(recording, pid, time), alpha);
	proc_recording_destroy(recording);
}

TEST(a_perf_map_outlasts_its_process)
{
	struct target puppet = record_puppet("gcc", 0);
	const char *path = format("/tmp/perf-%d.map", puppet.pid);
	uint64_t time = monotonic_time();
	add_change(recording, (struct proc_change){ .kind = PROC_CHANGE_MMAP,
						    .pid = puppet.pid,
						    .time = time,
						    .name = "//anon",
						    .addr = 0x10000,
						    .length = 0x1000,
						    .flags = MA_READ | MA_EXEC | MA_COW });
	sh("echo '10000 20 generated' >%s", path);
	target_stop(&puppet);
	perf_events_feed(&events, recording);
	const char *name = name_at(handle_at(recording, puppet.pid, time), 0x10010);
	unlink(path);
	ATF_REQUIRE_STREQ("generated", name);
	proc_recording_destroy(recording);
}
