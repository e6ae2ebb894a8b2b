/* SPDX-License-Identifier: BSD-2-Clause */
/* The kinds of mappings, through the library and through proctool objects --maps. */
#include <signal.h>

#include "support/cores.h"
#include "support/crew.h"
#include "tools/run.h"

static struct place {
	size_t thread;
	const char *command;
	enum proc_mapping_kind kind;
	uint64_t addr;
} places[] = {
	{ 0, "stack", PROC_MAPPING_STACK, 0 },
	{ 1, "stack", PROC_MAPPING_STACK, 0 },
	{ 2, "stack", PROC_MAPPING_STACK, 0 },
	{ 0, "copy small", PROC_MAPPING_HEAP, 0 },
	{ 0, "map private", PROC_MAPPING_ANONYMOUS, 0 },
	{ 0, "map shared", PROC_MAPPING_SHARED, 0 },
	{ 0, "map private file", PROC_MAPPING_FILE, 0 },
	{ 0, "map shared file", PROC_MAPPING_SHARED, 0 },
};

static void start(const char *compiler)
{
	sh("head -c 4096 /dev/zero >data");
	crew_build(compiler, "");
	crew_start("./crew");
	for (size_t i = 0; i < COUNT(places); i++)
		places[i].addr = crew_ask(places[i].thread, places[i].command);
	crew_settle();
	export_pid(crew.process.pid);
}

static struct proc_mapping mapping_at(struct proc_handle *handle, uint64_t addr)
{
	struct proc_mapping mapping = { .size = sizeof(mapping) };
	REQUIRE_OK(proc_get_mapping(handle, addr, &mapping));
	return mapping;
}

struct walk {
	struct proc_handle *handle;
	uint64_t end;
};

static int compare_with_lookup(void *arg, const struct proc_mapping *mapping, const char *name)
{
	struct walk *walk = arg;
	ATF_REQUIRE(mapping->addr >= walk->end && mapping->length > 0);
	walk->end = mapping->addr + mapping->length;
	struct proc_mapping found = mapping_at(walk->handle, walk->end - 1);
	ATF_REQUIRE_MSG(found.addr == mapping->addr && found.length == mapping->length &&
				found.kind == mapping->kind && found.object == mapping->object,
			"%s differs", name);
	if (mapping->object != NULL)
		ATF_REQUIRE_STREQ(mapping->object->path, name);
	return 0;
}

static void check_kinds(struct proc_handle *handle, enum crew_form form)
{
	for (const struct place *at = places; at < places + COUNT(places); at++) {
		bool is_unknown = form != CREW_ALIVE && strstr(at->command, "file") != NULL;
		struct proc_mapping mapping = mapping_at(handle, at->addr);
		ATF_REQUIRE_MSG(mapping.kind ==
					(is_unknown ? PROC_MAPPING_FILE_OR_SHARED : at->kind),
				"%s is of kind %d in form %d", at->command, mapping.kind, form);
		ATF_REQUIRE_EQ(at->kind == PROC_MAPPING_STACK ? crew.tids[at->thread] : 0,
			       mapping.tid);
	}
	uint64_t vdso_addr;
	REQUIRE_OK(proc_get_auxval(handle, AT_SYSINFO_EHDR, &vdso_addr));
	ATF_REQUIRE_EQ(PROC_MAPPING_KERNEL, mapping_at(handle, vdso_addr).kind);
	ATF_REQUIRE_EQ(PROC_MAPPING_FILE,
		       mapping_at(handle, addr_of(handle, "a.out", "crew_global")).kind);

	struct walk walk = { .handle = handle };
	REQUIRE_OK(proc_visit_mappings(handle, compare_with_lookup, &walk));
	ATF_REQUIRE(walk.end > places[0].addr);
}

TEST(kinds_alive_and_in_cores)
{
	start("gcc");
	struct proc_handle *reader = attach(crew.process.pid, PATTACH_RDONLY);
	check_kinds(reader, CREW_ALIVE);
	proc_free(reader);
	crew_check_every_form(check_kinds);
}

TEST(kinds_in_a_static_program_of_32_bits)
{
	start("gcc -m32 -static");
	crew_check_to_death(check_kinds);
}

TEST(stack_of_a_running_thread_is_found)
{
	start("gcc");
	crew_ask(1, "spin");
	struct proc_handle *handle = attach(crew.process.pid, PATTACH_RDONLY);
	struct proc_mapping mapping = mapping_at(handle, places[1].addr);
	ATF_REQUIRE_EQ(PROC_MAPPING_STACK, mapping.kind);
	ATF_REQUIRE_EQ(crew.tids[1], mapping.tid);
	proc_free(handle);
	ATF_REQUIRE_STREQ("", sh("proctool objects --maps -p $PID 2>&1 >/dev/null"));
	target_stop(&crew.process);
}

TEST(proctool_tells_of_a_stack_that_was_not_found)
{
	start("musl-gcc");
	crew_ask(1, "spin");
	REQUIRE_CONTAINS(sh("proctool objects --maps -p $PID 2>&1 >/dev/null"),
			 "the stacks of 1 of 3 threads were not found");
	target_stop(&crew.process);
}

static int stop_at(void *addr, const struct proc_mapping *mapping, const char *name)
{
	(void)name;
	return mapping->addr == *(uint64_t *)addr ? 5 : 0;
}

TEST(walk_sees_a_new_mapping_and_ends_on_request)
{
	start("gcc");
	struct proc_handle *handle = attach(crew.process.pid, PATTACH_RDONLY);
	uint64_t addr = crew_ask(0, "map shared");
	ATF_REQUIRE_EQ(5, proc_visit_mappings(handle, stop_at, &addr));
	ATF_REQUIRE_ERRNO(EINVAL, proc_visit_mappings(handle, NULL, NULL) == -1);
	target_stop(&crew.process);
	ATF_REQUIRE_ERRNO(ESRCH, proc_visit_mappings(handle, stop_at, &addr) == -1);
	proc_free(handle);
}

#define KIND_OF(addr) format("select(.address == \"%#" PRIx64 "\") | \"\\(.kind) \\(.path)\"", addr)

TEST(proctool_lists_each_line_of_the_kernel)
{
	start("gcc");
	const char *lines = query("proctool objects --maps --json -p $PID",
				  "\"\\(.address) \\(.permissions)\"");
	sh("echo '%s' >listed && ! sed -E 's/^0*([^-]*)-\\S* (...).*/0x\\1 \\2/' /proc/$PID/maps | "
	   "grep -vxFf listed >&2",
	   lines);
	REQUIRE_PRINTS(query("proctool objects --maps --json -p $PID", KIND_OF(places[7].addr)),
		       "echo shared \"$(pwd -P)/data\"");

	const char *text = sh("proctool objects --maps -p $PID");
	REQUIRE_CONTAINS(text, format("stack        [stack] (thread %d)\n", crew.tids[0]));
	REQUIRE_CONTAINS(text, format("stack        (thread %d)\n", crew.tids[2]));
	REQUIRE_CONTAINS(text, format("0x%016" PRIx64 "          4K  rw-            -  anonymous\n",
				      places[4].addr));

	core_by_death(&crew.process, SIGABRT, "dump");
	REQUIRE_PRINTS(
		query("proctool objects --maps --json --core dump", "select(.tid) | .tid"),
		"proctool objects --maps --core dump | sed -n 's/.*(thread \\(.*\\))/\\1/p'");
	REQUIRE_CONTAINS(sh("proctool objects --maps --core dump"),
			 format("(thread %d)", crew.tids[1]));
	REQUIRE_PRINTS(query("proctool objects --maps --json --core dump", KIND_OF(places[7].addr)),
		       "echo 'file|shared' \"$(pwd -P)/data\"");
	require_failure(2, "--maps needs a process", "proctool objects --maps -f crew");
}

TEST(core_that_has_lost_its_notes_still_has_mappings)
{
	start("gcc");
	core_by_gcore(crew.process.pid, "dump");
	sh("truncate -s $(($(readelf -lW dump | awk '$1 == \"NOTE\" { print $2 }'))) dump");
	REQUIRE_PRINTS(query("proctool objects --maps --json --core dump 2>/dev/null",
			     "select(.kind == \"stack\") | .path, .tid"),
		       "echo '[stack]'; echo null");
}

TEST(path_cannot_write_to_the_terminal)
{
	crew_build("gcc", "");
	sh("mv crew 'a\033[2Jb'");
	crew_start("./a*b");
	export_pid(crew.process.pid);
	ATF_REQUIRE(strchr(sh("proctool objects --maps -p $PID"), '\033') == NULL);
	REQUIRE_CONTAINS(query("proctool objects --maps --json -p $PID", ".path"), "/a\033[2Jb\n");
}
