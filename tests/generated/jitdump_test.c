/* SPDX-License-Identifier: BSD-2-Clause */
/* Generated code in a live process, named from a jitdump. */
#include "generated/dumps.h"

static struct proc_handle *attach_to(const struct dump *dump)
{
	return attach(dump->process.pid, PATTACH_RDONLY);
}

static void finish(struct proc_handle *handle, struct dump *dump)
{
	proc_free(handle);
	target_stop(&dump->process);
}

TEST(dump_is_the_object_of_the_code_that_it_names)
{
	struct dump dump = dump_start();
	dump_load(&dump, 0x10, 0x20, "_ZN3jit3runEv");
	dump_load(&dump, 0x40, 0x10, "two\n1 1 lines");
	struct proc_handle *handle = attach_to(&dump);
	REQUIRE_NAME(handle, dump.code + 0x2f, "jit::run()");
	REQUIRE_NAME(handle, dump.code + 0x30, "");

	struct proc_location location = location_of(handle, dump.code + 0x18);
	REQUIRE_HEX(dump.code + 0x10, location.start);
	REQUIRE_HEX(0x20, location.size);
	REQUIRE_HEX(PROC_OBJECT_JIT, location.object->flags);
	ATF_REQUIRE_STREQ(dump.path, location.object->path);
	ATF_REQUIRE_STREQ("jitdump", location.object->symbols_from);
	ATF_REQUIRE_STREQ("", dump_problem(handle, &dump));
	REQUIRE_HEX(dump.code + 0x10, addr_of(handle, dump.path, "_ZN3jit3runEv"));
	ATF_REQUIRE_STREQ("2",
			  sh("proctool symbols -p %d %s | wc -l", dump.process.pid, dump.path));
	finish(handle, &dump);
}

TEST(dump_may_be_mapped_and_grow_after_the_attach)
{
	struct dump dump = dump_prepare("");
	dump_load(&dump, 0, 16, "first");
	struct proc_handle *handle = attach_to(&dump);
	REQUIRE_NAME(handle, dump.code, "");
	dump_map(&dump);
	REQUIRE_NAME(handle, dump.code, "first");

	const char *long_name = format("%30000s", "long");
	dump_load(&dump, 0x1000, 100000, long_name);
	dump_load(&dump, 8, 16, "second");
	ATF_REQUIRE_STREQ(long_name, location_of(handle, dump.code + 0x1000).name);
	REQUIRE_NAME(handle, dump.code + 8, "second");
	REQUIRE_NAME(handle, dump.code, "");
	finish(handle, &dump);
}

TEST(deleted_dump_is_read_through_the_descriptor_of_its_writer)
{
	host_become_ordinary();
	struct dump dump = dump_start();
	dump_load(&dump, 0, 16, "unlinked");
	ATF_REQUIRE(unlink(dump.path) == 0);
	struct proc_handle *handle = attach_to(&dump);
	REQUIRE_NAME(handle, dump.code, "unlinked");
	ATF_REQUIRE_STREQ(dump.path, owner_of(handle, dump.code)->path);
	finish(handle, &dump);
}

/* Only a process's own dump names code that has been patched. */
TEST(dump_has_the_pid_that_a_container_knows)
{
	struct dump dump =
		dump_prepare(format("unshare %s --pid --kill-child", geteuid() != 0 ? "-r" : ""));
	dump_map(&dump);
	dump_load(&dump, 0, 16, "contained");
	ATF_REQUIRE(truncate(dump.path, (off_t)dump_size(&dump) - 1) == 0);
	dump_append(&dump, "x", 1);
	REQUIRE_CONTAINS(dump.path, "/jit-1.dump");
	pid_t pid = (pid_t)strtol(sh("pgrep -P %d", dump.process.pid), NULL, 10);
	struct proc_handle *handle = attach(pid, PATTACH_RDONLY);
	REQUIRE_NAME(handle, dump.code, "contained");
	finish(handle, &dump);
}

TEST(record_of_other_code_than_is_in_memory_gives_no_name)
{
	struct dump dump = dump_start();
	dump.fill = 0x90;
	dump_load(&dump, 0, 1000, "freed");
	struct proc_handle *handle = attach_to(&dump);
	REQUIRE_NAME(handle, dump.code, "");
	REQUIRE_NAME(handle, dump.code + 500, "");
	REQUIRE_NAME(handle, dump.code + 999, "");
	finish(handle, &dump);
}

TEST(forked_child_has_only_the_code_that_it_inherited)
{
	struct dump dump = dump_start();
	dump_load(&dump, 0x100, 16, "inherited");
	pid_t child = (pid_t)target_ask_addr(&dump.process, "fork");
	target_ask_addr(&dump.process, "call");
	struct proc_handle *parent = attach_to(&dump);
	struct proc_handle *handle = attach(child, PATTACH_RDONLY);
	REQUIRE_NAME(parent, dump.code, "only_trampoline");
	REQUIRE_NAME(handle, dump.code, "");
	REQUIRE_NAME(handle, dump.code + 0x100, "inherited");
	proc_free(parent);
	finish(handle, &dump);
}

TEST(dump_does_not_outlive_an_exec)
{
	struct dump dump = dump_prepare("setarch -R");
	dump_map(&dump);
	dump_load(&dump, 0, 16, "before_exec");
	struct proc_handle *handle = attach_to(&dump);
	REQUIRE_NAME(handle, dump.code, "before_exec");
	target_ask(&dump.process, "exec");
	REQUIRE_HEX(dump.code, target_ask_addr(&dump.process, "code"));
	proc_updatesyms(handle);
	REQUIRE_NAME(handle, dump.code, "");
	finish(handle, &dump);
}

TEST(perf_map_names_what_the_dump_lacks)
{
	struct dump dump = dump_start();
	dump_load(&dump, 0, 16, "dumped");
	const char *map = format("/tmp/perf-%d.map", dump.process.pid);
	sh("printf '%" PRIx64 " 10 dumped\\n%" PRIx64 " 10 unflushed\\n' >%s", dump.code,
	   dump.code + 16, map);
	struct proc_handle *handle = attach_to(&dump);
	unlink(map);
	ATF_REQUIRE_STREQ(dump.path, owner_of(handle, dump.code)->path);
	ATF_REQUIRE_STREQ(map, owner_of(handle, dump.code + 16)->path);
	REQUIRE_NAME(handle, dump.code + 16, "unflushed");
	finish(handle, &dump);
}

TEST(lines_go_with_their_function_when_it_moves)
{
	struct dump dump = dump_start();
	const struct dump_line lines[] = { { 4, 10, 1, "a.src", 0 },
					   { 8, 11, 2, "\xff", 0 },
					   { 12, 0, 0, "a.src", 0 },
					   { 16, 5, 0, "b.src", 0 } };
	dump_lines(&dump, 0, lines, COUNT(lines));
	dump_load(&dump, 0, 32, "moving");
	dump_load(&dump, 32, 32, "without_lines");
	dump.time++;
	dump_move(&dump, 0, 0x100, 32);
	dump.time++;
	dump_move(&dump, 0x100, 0x110, 32);
	struct proc_handle *handle = attach_to(&dump);
	REQUIRE_NAME(handle, dump.code + 4, "");
	REQUIRE_NAME(handle, dump.code + 0x104, "");
	ATF_REQUIRE_STREQ("", source_at(handle, dump.code + 36));
	ATF_REQUIRE_STREQ("", source_at(handle, dump.code + 0x113));
	ATF_REQUIRE_STREQ("a.src:10:0", source_at(handle, dump.code + 0x117));
	ATF_REQUIRE_STREQ("a.src:11:0", source_at(handle, dump.code + 0x118));
	ATF_REQUIRE_STREQ("", source_at(handle, dump.code + 0x11c));
	ATF_REQUIRE_STREQ("b.src:5:0", source_at(handle, dump.code + 0x12f));
	finish(handle, &dump);
}

TEST(lines_of_v8_are_shifted_and_may_have_garbage_for_a_file)
{
	struct dump dump = dump_start();
	dump_restart(&dump, V8_PADDING, 0);
	const struct dump_line lines[] = { { 64, 3, 1, "\xcd\xc7\2\0\0\0\0\0x", 9 },
					   { 72, 4, 7, "\xcd\xc7\2\0\0\0\0\0x", 9 } };
	const char *names[] = { "JS:*get f /a b/c.js:3:1", "LazyCompile:*f /a b/c.js:3",
				"JS:^baseline /a b/c.js:3:1" };
	for (size_t i = 0; i < COUNT(names); i++) {
		dump_lines(&dump, 128 * i, lines, COUNT(lines));
		dump_load(&dump, 128 * i, 128, names[i]);
	}
	struct proc_handle *handle = attach_to(&dump);
	ATF_REQUIRE_STREQ("/a b/c.js:3:1", source_at(handle, dump.code + 7));
	ATF_REQUIRE_STREQ("/a b/c.js:4:7", source_at(handle, dump.code + 8));
	ATF_REQUIRE_STREQ("/a b/c.js:4:7", source_at(handle, dump.code + 128 + 8));
	ATF_REQUIRE_STREQ("", source_at(handle, dump.code + 256 + 8));
	finish(handle, &dump);
}

/* The later function is told of by the lines that come first, once their address is whole. */
TEST(dump_that_is_cut_anywhere_says_so_and_names_only_whole_records)
{
	struct dump dump = dump_start();
	dump_load(&dump, 0, 16, "old");
	size_t old_end = dump_size(&dump);
	dump_lines(&dump, 0, &(struct dump_line){ 0, 7, 0, "new.src", 0 }, 1);
	size_t lines_end = dump_size(&dump);
	dump_load(&dump, 0, 16, "new");
	size_t end = dump_size(&dump);
	char bytes[512];
	FILE *file = fopen(dump.path, "re");
	ATF_REQUIRE(file != NULL && fread(bytes, 1, sizeof(bytes), file) == end &&
		    fclose(file) == 0);

	ATF_REQUIRE(truncate(dump.path, 0) == 0);
	struct proc_handle *handle = attach_to(&dump);
	for (size_t size = 0; size < end; dump_append(&dump, &bytes[size++], 1)) {
		REQUIRE_NAME(handle, dump.code,
			     size >= old_end && size < old_end + 24 ? "old" : "");
		if (size != DUMP_HEADER_SIZE && size != old_end && size != lines_end)
			REQUIRE_CONTAINS(dump_problem(handle, &dump), "cut short");
	}
	REQUIRE_NAME(handle, dump.code, "new");
	ATF_REQUIRE_STREQ("new.src:7:0", source_at(handle, dump.code));
	ATF_REQUIRE_STREQ("", dump_problem(handle, &dump));
	finish(handle, &dump);
}

TEST(dump_that_is_written_anew_is_read_again)
{
	struct dump dump = dump_start();
	dump_load(&dump, 0, 16, "first");
	struct proc_handle *handle = attach_to(&dump);
	REQUIRE_NAME(handle, dump.code, "first");
	dump_restart(&dump, 0, 0);
	dump_load(&dump, 16, 16, "other");
	dump_load(&dump, 32, 16, "more");
	REQUIRE_NAME(handle, dump.code, "");
	REQUIRE_NAME(handle, dump.code + 16, "other");
	finish(handle, &dump);
}

TEST(file_of_garbage_is_refused_with_a_reason)
{
	struct dump dump = dump_start();
	dump_load(&dump, 0, 16, "before_the_hole");
	ATF_REQUIRE(truncate(dump.path, (off_t)64 << 30) == 0);
	host_collect_log();
	struct proc_handle *handle = attach_to(&dump);
	REQUIRE_NAME(handle, dump.code, "");
	REQUIRE_CONTAINS(dump_problem(handle, &dump), "is damaged");

	sh("seq 100 >%s", dump.path);
	REQUIRE_CONTAINS(dump_problem(handle, &dump), "does not start as a jitdump");
	REQUIRE_CONTAINS(host_log(), dump_problem(handle, &dump));
	finish(handle, &dump);
}

/* The perf map, which node also writes, tells where the function is. */
TEST(function_that_node_compiled_has_its_name_and_lines)
{
	sh("cat >script.js <<'END'\n"
	   "\n\nfunction hotSpot(x) {\n"
	   "  return x.a +\n"
	   "    x.b }\n"
	   "for (const f of [hotSpot, ...Array(40).fill().map((_, i) => Function('x', 'x.c' + "
	   "i))]) {\n"
	   "  %%PrepareFunctionForOptimization(f); f({ a: 1, b: 2 });\n"
	   "  %%OptimizeFunctionOnNextCall(f); f({ a: 1, b: 2 }) }\n"
	   "console.log('ready'); process.stdin.resume()\n"
	   "END");
	struct target node =
		target_start("node --perf-prof --perf-basic-prof --allow-natives-syntax script.js");
	target_line(&node);
	sh("mv /tmp/perf-%d.map map", node.pid);
	char *rest = sh("grep -a \"[*]'*hotSpot\" map | tail -1 | grep .");
	uint64_t addr = strtoull(rest, &rest, 16);
	uint64_t size = strtoull(rest, &rest, 16);

	struct proc_handle *handle = attach(node.pid, LAZY);
	const char *prefix = format("%s:", path_here("script.js"));
	unsigned lines = 0;
	for (uint64_t offset = 0; offset < size; offset++) {
		REQUIRE_NAME(handle, addr + offset, rest + 1);
		const char *source = source_at(handle, addr + offset);
		ATF_REQUIRE_MSG(*source == '\0' || strstr(source, prefix) == source, "%s", source);
		if (*source != '\0')
			lines |= 1u << strtoul(source + strlen(prefix), NULL, 10);
	}
	REQUIRE_HEX(1 << 3 | 1 << 4 | 1 << 5, lines);
	proc_free(handle);
	target_stop(&node);
}
