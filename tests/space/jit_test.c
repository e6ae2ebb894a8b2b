/* SPDX-License-Identifier: BSD-2-Clause */
/* Generated code, named from a perf map. */
#include "environments/deployments.h"

struct jit {
	struct target puppet;
	uint64_t code;
	const char *map;
};

static const char *host_map;

static void remove_host_map(void)
{
	unlink(host_map);
}

/* The format fixes the folder, so this is the one file that a case makes outside its own. */
static const char *claim_host_map(pid_t pid)
{
	host_map = format("/tmp/perf-%d.map", pid);
	ATF_REQUIRE(atexit(remove_host_map) == 0);
	return host_map;
}

static struct jit jit_from(struct target puppet)
{
	struct jit jit = { puppet, trick(&puppet, "make_code", ""), claim_host_map(puppet.pid) };
	remove_host_map();
	return jit;
}

static void append(const char *path, const char *text)
{
	FILE *file = fopen(path, "ae");
	ATF_REQUIRE(file != NULL && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void announce(const struct jit *jit, uint64_t offset, uint64_t size, const char *name)
{
	append(jit->map, format("%" PRIx64 " %" PRIx64 " %s\n", jit->code + offset, size, name));
}

TEST(map_is_the_object_of_the_code_that_it_names)
{
	struct jit jit = jit_from(trickster_start());
	announce(&jit, 0x10, 0x20, "JS:*run /app/main file.js:3:14");
	append(jit.map,
	       format("0x%016" PRIx64 " 0x0000000000000010 int A.b(long)\n", jit.code + 0x40));
	struct proc_handle *handle = attach(jit.puppet.pid, PATTACH_RDONLY);
	REQUIRE_NAME(handle, jit.code + 0x2f, "JS:*run /app/main file.js:3:14");
	REQUIRE_NAME(handle, jit.code + 0x30, "");
	REQUIRE_NAME(handle, jit.code + 0x40, "int A.b(long)");

	struct proc_location location = location_of(handle, jit.code + 0x18);
	REQUIRE_HEX(jit.code + 0x10, location.start);
	REQUIRE_HEX(0x20, location.size);
	REQUIRE_HEX(PROC_UNKNOWN, location.file_offset);
	REQUIRE_HEX(PROC_OBJECT_JIT, location.object->flags);
	ATF_REQUIRE_STREQ(jit.map, location.object->path);
	ATF_REQUIRE_STREQ("perf-map", location.object->symbols_from);

	char path[PATH_MAX];
	ATF_REQUIRE(proc_addr2map(handle, jit.code + 0x10) != NULL);
	ATF_REQUIRE(proc_objname(handle, jit.code + 0x10, path, sizeof(path)) != NULL);
	ATF_REQUIRE_STREQ(jit.map, path);
	finish(handle, &jit.puppet);
}

TEST(map_answers_to_the_name_that_its_addresses_give)
{
	struct jit jit = jit_from(trickster_start());
	announce(&jit, 0x10, 0x20, "generated");
	struct proc_handle *handle = attach(jit.puppet.pid, PATTACH_RDONLY);
	ATF_REQUIRE(proc_find_object(handle, jit.map) == owner_of(handle, jit.code + 0x10));
	REQUIRE_HEX(jit.code + 0x10, addr_of(handle, jit.map, "generated"));
	finish(handle, &jit.puppet);
}

TEST(map_may_appear_and_grow_after_the_attach)
{
	struct jit jit = jit_from(trickster_start());
	struct proc_handle *handle = attach(jit.puppet.pid, PATTACH_RDONLY);
	for (uint64_t i = 0; i < 50; i++) {
		REQUIRE_NAME(handle, jit.code + 16 * i, "");
		announce(&jit, 16 * i, 16, format("f%" PRIu64, i));
		REQUIRE_NAME(handle, jit.code + 16 * i, format("f%" PRIu64, i));
		REQUIRE_NAME(handle, jit.code, "f0");
	}
	jit.code = trick(&jit.puppet, "make_code", "");
	announce(&jit, 0, 16, "in_new_memory");
	REQUIRE_NAME(handle, jit.code, "in_new_memory");
	finish(handle, &jit.puppet);
}

struct line {
	const char *name;
	bool overwritten; /* in part, so that what is left of it may go unnamed */
};

static void require_latest(struct proc_handle *handle, uint64_t addr, const struct line *latest)
{
	if (latest == NULL)
		REQUIRE_NAME(handle, addr, "");
	else if (!latest->overwritten || *name_at(handle, addr) != '\0')
		REQUIRE_NAME(handle, addr, latest->name);
}

TEST(later_line_wins_however_the_lines_overlap)
{
	enum {
		SPAN = 2048,
		LONGEST = 100,
		LINES = 200
	};
	static struct line lines[LINES];
	static struct line *latest[SPAN + LONGEST];
	struct jit jit = jit_from(trickster_start());
	struct proc_handle *handle = attach(jit.puppet.pid, PATTACH_RDONLY);
	uint64_t random = 1;
	for (size_t i = 0; i < LINES; i++) {
		uint64_t start = next_random(&random) % SPAN;
		uint64_t size = 1 + next_random(&random) % LONGEST;
		lines[i].name = format("f%zu", i);
		announce(&jit, start, size, lines[i].name);
		for (size_t offset = start; offset < start + size; offset++) {
			if (latest[offset] != NULL)
				latest[offset]->overwritten = true;
			latest[offset] = &lines[i];
		}
		if (i % 20 != 19)
			continue;
		proc_updatesyms(handle);
		for (size_t offset = 0; offset < SPAN; offset++)
			require_latest(handle, jit.code + offset, latest[offset]);
	}
	finish(handle, &jit.puppet);
}

TEST(half_written_line_waits_for_its_end)
{
	struct jit jit = jit_from(trickster_start());
	announce(&jit, 0, 16, "whole");
	append(jit.map, format("%" PRIx64 " 10 hal", jit.code + 16));
	struct proc_handle *handle = attach(jit.puppet.pid, PATTACH_RDONLY);
	REQUIRE_NAME(handle, jit.code, "whole");
	REQUIRE_NAME(handle, jit.code + 16, "");
	append(jit.map, "f_and_half\n");
	REQUIRE_NAME(handle, jit.code + 16, "half_and_half");
	finish(handle, &jit.puppet);
}

/* Java writes its whole map anew on each request. */
TEST(rewritten_map_replaces_the_old_one)
{
	struct jit jit = jit_from(trickster_start());
	announce(&jit, 0, 16, "old");
	announce(&jit, 16, 16, "gone");
	struct proc_handle *handle = attach(jit.puppet.pid, PATTACH_RDONLY);
	const char *borrowed = location_of(handle, jit.code).name;
	ATF_REQUIRE(truncate(jit.map, 0) == 0);
	announce(&jit, 0, 16, "new, with a name that makes the file longer than it was");
	proc_updatesyms(handle);
	REQUIRE_NAME(handle, jit.code, "new, with a name that makes the file longer than it was");
	REQUIRE_NAME(handle, jit.code + 16, "");
	ATF_REQUIRE_STREQ("old", borrowed);
	finish(handle, &jit.puppet);
}

TEST(names_outlast_the_process_and_its_map)
{
	struct jit jit = jit_from(trickster_start());
	announce(&jit, 0, 16, "early");
	struct proc_handle *handle = attach(jit.puppet.pid, PATTACH_RDONLY);
	target_stop(&jit.puppet);
	remove_host_map();
	proc_updatesyms(handle);
	REQUIRE_NAME(handle, jit.code, "early");
	proc_free(handle);
}

TEST(lines_written_just_before_the_end_are_read_after_it)
{
	struct jit jit = jit_from(trickster_start());
	announce(&jit, 0, 16, "early");
	struct proc_handle *handle = attach(jit.puppet.pid, PATTACH_RDONLY);
	announce(&jit, 16, 16, "late");
	target_stop(&jit.puppet);
	REQUIRE_NAME(handle, jit.code + 16, "late");
	proc_free(handle);
}

FINDING_TEST(code_in_shared_memory_is_named)
{
	struct jit jit = jit_from(trickster_start());
	const uint64_t views[] = { trick(&jit.puppet, "make_shared_code", "0"),
				   trick(&jit.puppet, "make_shared_code", "0x10000") };
	for (size_t i = 0; i < COUNT(views); i++)
		announce(&jit, views[i] - jit.code, 16, format("view%zu", i));
	struct proc_handle *handle = attach(jit.puppet.pid, PATTACH_RDONLY);
	REQUIRE_NAME(handle, views[0], "view0");
	REQUIRE_NAME(handle, views[1], "view1");
	finish(handle, &jit.puppet);
}

TEST(map_left_by_an_earlier_owner_of_the_pid_is_refused)
{
	struct jit jit = jit_from(trickster_start());
	announce(&jit, 0, 16, "stale");
	sh("touch -d '1 hour ago' %s", jit.map);
	struct proc_handle *handle = attach(jit.puppet.pid, PATTACH_RDONLY);
	REQUIRE_NAME(handle, jit.code, "");
	finish(handle, &jit.puppet);
}

TEST(map_cannot_rename_an_elf_object_or_name_unmapped_memory)
{
	struct jit jit = jit_from(trickster_start());
	append(jit.map, "1000 7fffffffffff everything\n");
	struct proc_handle *handle = attach(jit.puppet.pid, PATTACH_RDONLY);
	require_puppet_names(handle, &jit.puppet);
	REQUIRE_NAME(handle, 0x2000, "");
	finish(handle, &jit.puppet);
}

TEST(map_of_the_program_before_an_exec_names_nothing_after_it)
{
	trickster_build();
	struct jit jit = jit_from(puppet_start("setarch -R ./puppet"));
	announce(&jit, 0, 16, "before_the_exec");
	struct proc_handle *handle = attach(jit.puppet.pid, PATTACH_RDONLY);
	REQUIRE_NAME(handle, jit.code, "before_the_exec");
	ATF_REQUIRE_STREQ("ready", target_ask(&jit.puppet, "exec ./puppet"));
	proc_updatesyms(handle);
	REQUIRE_NAME(handle, jit.code, "");
	finish(handle, &jit.puppet);
}

ROOT_TEST(map_must_belong_to_the_targets_user_or_root)
{
	trickster_build();
	struct jit jit = jit_from(puppet_start(
		format("setpriv --reuid=%d --regid=%d --clear-groups ./puppet", NOBODY, NOBODY)));
	announce(&jit, 0, 16, "trusted");
	const uid_t owners[] = { 0, NOBODY, NOBODY - 1 };
	for (size_t i = 0; i < COUNT(owners); i++) {
		ATF_REQUIRE(chown(jit.map, owners[i], NOBODY) == 0);
		host_collect_log();
		struct proc_handle *handle = attach(jit.puppet.pid, PATTACH_RDONLY);
		REQUIRE_NAME(handle, jit.code, owners[i] != NOBODY - 1 ? "trusted" : "");
		REQUIRE_CONTAINS(host_log(), jit.map);
		proc_free(handle);
	}
	target_stop(&jit.puppet);
}

FINDING_TEST(containers_map_goes_by_the_innermost_pid_in_its_own_tmp)
{
	jail_build();
	struct jit jit = { .puppet = container_start("--pid --fork --kill-child") };
	pid_t pid = (pid_t)strtol(sh("pgrep -P %d", jit.puppet.pid), NULL, 10);
	jit.code = trick(&jit.puppet, "make_code", "");
	jit.map = claim_host_map(pid);
	announce(&jit, 0, 32, "from_the_hosts_tmp");
	jit.map = format("jail/tmp/perf-%d.map", pid);
	announce(&jit, 0, 32, "under_the_outer_pid");
	jit.map = "jail/tmp/perf-1.map";
	announce(&jit, 0, 16, "right");

	struct proc_handle *handle = attach(pid, PATTACH_RDONLY);
	REQUIRE_NAME(handle, jit.code, "right");
	REQUIRE_NAME(handle, jit.code + 16, "");
	proc_free(handle);

	const char *const plants[] = { format("ln -s %s", path_here("outside.map")), "mkfifo" };
	sh("cp %s outside.map", jit.map);
	for (size_t i = 0; i < COUNT(plants); i++) {
		sh("rm %s && %s %s", jit.map, plants[i], jit.map);
		handle = attach(pid, PATTACH_RDONLY);
		REQUIRE_NAME(handle, jit.code, "");
		proc_free(handle);
	}
	target_stop(&jit.puppet);
}

TEST(damaged_lines_cost_only_themselves)
{
	struct jit jit = jit_from(trickster_start());
	announce(&jit, 0, 16, "before");
	static const char *const tails[] = { "",
					     " ",
					     " 10",
					     " zz name",
					     " -10 name",
					     "x 10 name",
					     " ffffffffffffffff wraps",
					     " 10000000000000010 huge" };
	for (size_t i = 0; i < COUNT(tails); i++)
		append(jit.map, format("%" PRIx64 "%s\n\n", jit.code + 16, tails[i]));
	append(jit.map, format("10000%012" PRIx64 " 10 huge\n", jit.code + 16));
	sh("head -c 5000 /bin/sh >>%s && echo >>%s", jit.map, jit.map);
	announce(&jit, 32, 16, "after");

	host_cap(64, 20);
	host_collect_log();
	struct proc_handle *handle = attach(jit.puppet.pid, PATTACH_RDONLY);
	REQUIRE_NAME(handle, jit.code, "before");
	REQUIRE_NAME(handle, jit.code + 16, "");
	REQUIRE_NAME(handle, jit.code + 32, "after");
	REQUIRE_CONTAINS(host_log(), "line");
	finish(handle, &jit.puppet);
}

TEST(line_over_64_kib_is_skipped_whole)
{
	struct jit jit = jit_from(trickster_start());
	const char *longest = format("%0*d", 65000, 1);
	announce(&jit, 0, 16, longest);
	/* Wherever the line is cut, the rest looks like a line of its own. */
	announce(&jit, 16, 16, format("%0*" PRIx64 " 10 tail", 300000, jit.code + 32));
	announce(&jit, 48, 16, "after");
	host_cap(64, 20);
	struct proc_handle *handle = attach(jit.puppet.pid, PATTACH_RDONLY);
	ATF_REQUIRE(strcmp(longest, location_of(handle, jit.code).name) == 0);
	REQUIRE_NAME(handle, jit.code + 16, "");
	REQUIRE_NAME(handle, jit.code + 32, "");
	REQUIRE_NAME(handle, jit.code + 48, "after");
	finish(handle, &jit.puppet);
}

TEST(map_over_a_gibibyte_is_not_read_to_its_end)
{
	struct jit jit = jit_from(trickster_start());
	append(jit.map, "");
	ATF_REQUIRE(truncate(jit.map, 1LL << 40) == 0);
	append(jit.map, "\n");
	announce(&jit, 0, 16, "beyond");
	host_cap(64, 20);
	host_collect_log();
	struct proc_handle *handle = attach(jit.puppet.pid, PATTACH_RDONLY);
	for (size_t i = 0; i < 100; i++)
		REQUIRE_NAME(handle, jit.code, "");
	REQUIRE_CONTAINS(host_log(), jit.map);
	require_puppet_names(handle, &jit.puppet);
	finish(handle, &jit.puppet);
}

TEST(function_that_node_compiled_resolves)
{
	struct target node = target_start("node --perf-basic-prof --allow-natives-syntax -e "
					  "'function hotSpot(x) { return x + 1 } "
					  "%%PrepareFunctionForOptimization(hotSpot); hotSpot(1); "
					  "%%OptimizeFunctionOnNextCall(hotSpot); "
					  "console.log(hotSpot(2)); process.stdin.resume()'");
	const char *map = claim_host_map(node.pid);
	target_line(&node);
	/* Optimized code is marked with a star, and in newer versions also with a quote. */
	char *rest = sh("grep -a \"[*]'*hotSpot\" %s | tail -1 | grep .", map);
	uint64_t addr = strtoull(rest, &rest, 16);
	uint64_t size = strtoull(rest, &rest, 16);
	struct proc_handle *handle = attach(node.pid, LAZY);
	REQUIRE_NAME(handle, addr, rest + 1);
	REQUIRE_NAME(handle, addr + size - 1, rest + 1);
	finish(handle, &node);
}

TEST(map_that_is_rotated_gives_way_to_the_new_one)
{
	struct jit jit = jit_from(trickster_start());
	announce(&jit, 0, 0x20, "old");
	struct proc_handle *handle = attach(jit.puppet.pid, PATTACH_RDONLY);
	REQUIRE_NAME(handle, jit.code, "old");

	const char *rotated = format("%s.1", jit.map);
	ATF_REQUIRE(rename(jit.map, rotated) == 0);
	const char *between = name_at(handle, jit.code);
	announce(&jit, 0, 0x20, "new");
	const char *after = name_at(handle, jit.code);
	unlink(rotated);
	ATF_REQUIRE_STREQ("old", between);
	ATF_REQUIRE_STREQ("new", after);
	finish(handle, &jit.puppet);
}

TEST(lines_that_were_never_read_do_not_outlive_an_exec)
{
	trickster_build();
	struct jit jit = jit_from(puppet_start("setarch -R ./puppet"));
	announce(&jit, 0, 0x20, "before_exec");
	struct proc_handle *handle = attach(jit.puppet.pid, PATTACH_RDONLY);

	sh("cp puppet successor-with-a-longer-name");
	target_ask(&jit.puppet, "exec ./successor-with-a-longer-name");
	REQUIRE_HEX(jit.code, trick(&jit.puppet, "make_code", ""));
	proc_updatesyms(handle);
	REQUIRE_NAME(handle, jit.code, "");
	announce(&jit, 0, 0x20, "after_exec");
	REQUIRE_NAME(handle, jit.code, "after_exec");
	finish(handle, &jit.puppet);
}
