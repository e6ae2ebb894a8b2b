/* SPDX-License-Identifier: BSD-2-Clause */
/* No probe is lost or misplaced without a warning. */
#include "trace/tracing.h"

static void build_steps(const char *flags)
{
	sh("gcc -D_GNU_SOURCE -o steps \"$FIXTURES/trace/steps.c\" %s", flags);
}

static void build_library(const char *file, const char *function, const char *flags)
{
	sh("echo 'int %s(int x) { return x + 1; }' | gcc -shared -fPIC %s -o %s -xc -", function,
	   flags, file);
}

static void build_auditor(const char *file, const char *flags)
{
	sh("gcc -D_GNU_SOURCE -shared -fPIC %s -o %s \"$FIXTURES/trace/auditor.c\"", flags, file);
}

/* Counts by uprobes if they are available, and by breakpoints. Neither may give a warning. */
static void require_counts(const char *expected, const char *arguments)
{
	for (int ptrace = 0; ptrace <= 1; ptrace++) {
		trace(0, format("-c %s %s", ptrace ? "--ptrace" : "", arguments));
		REQUIRE_RECORDS(expected);
		REQUIRE_PRINTS("", "sed '/waiting for/d' stderr");
	}
}

TEST(vdso_keeps_its_probes_across_a_dlopen)
{
	build_library("libone.so", "one", "");
	build_steps("");
	require_counts("gettimeofday*3",
		       "libc:gettimeofday -- ./steps clock +./libone.so clock clock");
	build_steps("-Wl,-z,now");
	require_counts("gettimeofday*2",
		       "'[vdso]:gettimeofday' -- ./steps clock +./libone.so clock");
}

TEST(vdso_is_the_same_object_with_a_breakpoint_in_it)
{
	puppet_build("gcc");
	struct target puppet = puppet_start("./puppet");
	struct proc_handle *handle = attach(puppet.pid, 0);
	const struct proc_object *vdso = proc_find_object(handle, "[vdso]");
	unsigned long saved;
	REQUIRE_OK(proc_bkptset(handle, addr_of(handle, "[vdso]", "__vdso_time"), &saved));
	proc_updatesyms(handle);
	ATF_REQUIRE(vdso != NULL && vdso == proc_find_object(handle, "[vdso]"));
	proc_free(handle);
	target_stop(&puppet);
}

TEST(library_keeps_its_probes_whatever_becomes_of_its_file)
{
	static const char *const changes[] = { "touch libone.so", "rm libone.so",
					       "mv libone.so libother.so",
					       "mv libone.so libother.so; touch libother.so",
					       "cp libtwo.so new; mv new libone.so" };
	build_library("libtwo.so", "two", "");
	build_library("original", "one", "");
	build_steps("");
	for (size_t i = 0; i < 2 * COUNT(changes); i++) {
		sh("rm -f libone.so && cp original libone.so && touch -d yesterday libone.so");
		trace(0, format("-c %s libone:one -- ./steps +./libone.so one '!%s' +./libtwo.so "
				"+./libone.so one one",
				i % 2 ? "--ptrace" : "", changes[i / 2]));
		REQUIRE_RECORDS("one*3");
		REQUIRE_PRINTS("", "sed '/waiting for/d; /not followed/d' stderr");
	}
}

static void build_audited(const char *flags)
{
	build_auditor("first.so", "");
	build_auditor("second.so", "");
	build_auditor("refused.so", "-DVERSION=0");
	build_library("libone.so", "one", "");
	build_steps(format("-Wl,--no-as-needed $PWD/libone.so %s", flags));
}

TEST(auditors_hide_no_library_of_the_program)
{
	build_audited("-Wl,--audit=$PWD/first.so:$PWD/second.so");
	require_counts("one*2", "libone:one -- ./steps one one");
	REQUIRE_PRINTS("", "cat stderr");
	require_counts("one*2", "one -- /lib64/ld-linux-x86-64.so.2 ./steps one one");
	REQUIRE_PRINTS("", "cat stderr");
	require_counts("one*1", "one -- env LD_AUDIT=./refused.so ./steps one");
	require_failure(1, "did you mean one", "proctool trace libone:onw -- ./steps");
}

TEST(libc_means_the_programs_copy_and_not_an_auditors)
{
	build_audited("-Wl,--audit=$PWD/first.so:$PWD/second.so");
	require_counts("getppid*1", "libc:getppid -- ./steps getppid");
	require_counts("getppid*3", "'lib[c]:getppid' -- ./steps getppid");
	require_counts("la_version*1", "second:la_version -- ./steps");
}

/* A + for each RD_ADD, and a = for each RD_CONSISTENT. Each glibc begins in its own way. */
static void require_loader_events(char *const *argv)
{
	char *envp[] = { "LD_AUDIT=./first.so:./second.so", NULL };
	struct proc_handle *handle;
	rd_notify_t hook;
	unsigned long saved;
	REQUIRE_OK(proc_create(argv[0], argv, envp, NULL, NULL, &handle));
	REQUIRE_OK(rd_event_addr(proc_rdagent(handle), RD_PREINIT, &hook));
	REQUIRE_OK(proc_bkptset(handle, hook.u.bptaddr, &saved));

	const char *events = "";
	while (proc_continue(handle) == 0 && proc_wstatus(handle) == PS_STOP) {
		rd_event_msg_t message;
		REQUIRE_OK(rd_event_getmsg(proc_rdagent(handle), &message));
		ATF_REQUIRE(message.type != RD_PREINIT || proc_name2map(handle, "libone") != NULL);
		events = format("%s%c%s", events, "?=+-"[message.u.state],
				message.type == RD_PREINIT ? "preinit" : "");
		REQUIRE_OK(proc_bkptexec(handle, saved));
	}
	proc_free(handle);
	/* glibc 2.41 reports a consistent state once more before it loads each auditor. */
	ATF_REQUIRE_MATCH("[+]==?[+]=[+]=preinit", events);
	ATF_REQUIRE_STREQ("preinit", strpbrk(events, "p?"));
}

TEST(preinit_comes_after_the_auditors_and_the_programs_libraries)
{
	build_audited("");
	require_loader_events((char *[]){ "./steps", NULL });
	require_loader_events((char *[]){ "/lib64/ld-linux-x86-64.so.2", "./steps", NULL });
}

static void build_namesakes(void)
{
	build_library("libzoo.so", "zoo_step", "");
	build_library("libz.so", "z_step", "");
	build_steps("-Wl,--no-as-needed $PWD/libzoo.so");
}

TEST(module_matched_by_a_prefix_gets_a_warning)
{
	build_namesakes();
	trace(0, "-c 'libz:*step' -- ./steps zoo_step");
	REQUIRE_RECORDS("zoo_step*1");
	REQUIRE_CONTAINS(sh("cat stderr"), "takes libzoo.so by a mere prefix");
	require_counts("zoo_step*1", "'libzoo:*step' -- ./steps zoo_step");
}

TEST(module_with_the_full_name_takes_over_from_a_prefix)
{
	build_namesakes();
	const char *steps = "./steps zoo_step +./libz.so z_step +./libzoo.so zoo_step";
	static const char *const modes[] = { "-c", "-c --ptrace", "-c -s" };
	for (size_t i = 0; i < COUNT(modes); i++) {
		trace(0, format("%s 'libz:*step' -- %s", modes[i], steps));
		REQUIRE_RECORDS("z_step*1");
		REQUIRE_CONTAINS(sh("cat stderr"), "now means libz.so");
	}
	trace(0, format("'libz:*step' -- %s", steps));
	REQUIRE_RECORDS("zoo_step(0x1) z_step(0x1)");
	trace(0, format("-c 'libz:*step' zoo_step -- %s", steps));
	REQUIRE_RECORDS("zoo_step*2 z_step*1");
	require_counts("z_step*1", format("libz:z_step -- %s", steps));
}

TEST(second_module_of_a_name_is_left_out_with_a_warning)
{
	build_library("libone.so", "one", "");
	build_steps("");
	trace(0, "-c libone:one -- ./steps +./libone.so one =./libone.so one");
	REQUIRE_RECORDS("one*1");
	REQUIRE_CONTAINS(sh("cat stderr"), "leaves out a second module of that name");
	require_counts("one*2", "'libon[e]:one' -- ./steps +./libone.so one =./libone.so one");
}

TEST(object_without_names_gets_a_warning)
{
	sh("echo 'int main(void) { return 0; }' | gcc -static -s -o bare -xc -");
	trace(0, "-c main -- env ./bare");
	REQUIRE_CONTAINS(sh("cat stderr"), "sites in bare may be missed: it has no symbol table");
}

TEST(ifunc_choice_that_cannot_be_probed_fails_the_trace)
{
	sh("gcc -shared -fPIC -Wl,-z,now -o libgen.so \"$FIXTURES/trace/generating.c\"");
	build_steps("");
	trace(1, "-c libgen:generated -- ./steps +./libgen.so generated");
	REQUIRE_CONTAINS(sh("cat stderr"), "chose code that is in no object");
	trace(9, "-c libgen:generated -- ./steps +./libgen.so generated missing");
	REQUIRE_CONTAINS(sh("cat stderr"), "the trace is incomplete");
}

static void build_pointers(const char *qualifier)
{
	sh("gcc -shared -fPIC -o libi.so \"$FIXTURES/probe/indirect.c\"");
	sh("gcc -shared -fPIC -DQUALIFIER=%s -o libp.so \"$FIXTURES/probe/pointers.c\" "
	   "$PWD/libi.so",
	   qualifier);
}

TEST(indirect_function_is_counted_through_a_table_of_pointers)
{
	static const char *const qualifiers[] = { "", "const" };
	for (size_t i = 0; i < COUNT(qualifiers); i++) {
		build_pointers(qualifiers[i]);
		build_steps("");
		require_counts("chosen*2", "libi:chosen -- ./steps +./libp.so run run");
		build_steps("-Wl,--no-as-needed $PWD/libp.so");
		require_counts("chosen*2", "libi:chosen -- ./steps run run");
	}
}

/* Attaches to a command that runs the script `wait`, and returns the tracer's warnings. */
static char *warnings_on_attach(const char *command)
{
	sh("echo 'echo ready; until grep -q TracerPid:.[1-9] /proc/$1/status; do sleep 0.01; done' "
	   ">wait");
	struct target target = start_server(command);
	trace(0, format("-c libi:chosen -p %d", target.pid));
	ATF_REQUIRE_EQ(0, await_exit(&target));
	return sh("sed '/-f /d; /no probe was hit/d' stderr");
}

TEST(ifunc_choice_that_may_have_been_made_before_the_attach_gets_a_warning)
{
	const char *warning = "may be missed for libi.so`chosen";
	build_pointers("");
	build_steps("");
	REQUIRE_CONTAINS(warnings_on_attach("./steps +./libi.so chosen '!sh wait $PPID'"), warning);
	REQUIRE_CONTAINS(warnings_on_attach("env LD_PRELOAD=./libp.so sh -c 'sh wait $$; :'"),
			 warning);

	/* Neither a variable nor dlsym() can have given this shell a pointer. */
	const char *said = warnings_on_attach("env LD_PRELOAD=./libi.so sh -c 'sh wait $$; :'");
	ATF_REQUIRE_STREQ("", said);
}

/* Root can read any process, until it loses the capability. */
static char *trace_unprivileged(const char *arguments)
{
	return sh("LSAN_OPTIONS=detect_leaks=0 %s proctool trace -c %s 2>&1; echo status $?",
		  geteuid() == 0 ? "setpriv --bounding-set -all" : "", arguments);
}

TEST(target_that_can_no_longer_be_read_fails_the_trace)
{
	build_library("libone.so", "one", "");
	build_steps("");
	const char *said = trace_unprivileged("one getppid -- ./steps hide +./libone.so one");
	REQUIRE_CONTAINS(said, "events will be missing: no permission to read process");
	REQUIRE_CONTAINS(said, "undumpable");
	REQUIRE_CONTAINS(said, "the trace is incomplete\nstatus 1");

	sh("chmod 111 steps");
	said = trace_unprivileged("libc:getppid -- env ./steps getppid");
	REQUIRE_CONTAINS(said, "the trace is incomplete\nstatus 1");
}

TEST(loader_without_a_hook_gets_a_warning)
{
	sh("LC_ALL=C sed s/_dl_debug_state/_dl_debug_stale/g /lib/ld-musl-x86_64.so.1 >loader && "
	   "chmod +x loader && echo 'int main(void) { return 0; }' | "
	   "musl-gcc -Wl,--dynamic-linker=$PWD/loader -o program -xc -");
	trace(0, "-c a.out:main -- ./program");
	REQUIRE_RECORDS("main*1");
	REQUIRE_CONTAINS(sh("cat stderr"), "may be missed: ");
}
