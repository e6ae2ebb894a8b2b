/* SPDX-License-Identifier: BSD-2-Clause */
/* proc_unwind() on real stacks, sound and damaged. */
#include <signal.h>
#include <sys/wait.h>

#include "support/host.h"
#include "unwind/stacks.h"

static struct stack stack_of(const char *command)
{
	struct target target = start_asleep(command);
	struct proc_handle *handle = attach(target.pid, 0);
	struct stack stack = walk(handle, target.pid);
	proc_free(handle);
	target_stop(&target);
	return stack;
}

static void require_complete(const char *command, const char *pattern)
{
	struct stack stack = stack_of(command);
	ATF_REQUIRE_MATCH(pattern, stack.names);
	ATF_REQUIRE_EQ_MSG(PROC_STACK_COMPLETE, stack.end, "%d after%s", stack.end, stack.names);
}

TEST(stacks_need_no_frame_pointers)
{
	static const char *const compilers[] = {
		"gcc",
		"gcc -no-pie",
		"gcc -static",
		"gcc -m32",
		"gcc -m32 -static",
		"clang -fuse-ld=lld",
		"gcc -fuse-ld=mold",
		"gcc -g -gz -fno-asynchronous-unwind-tables",
	};
	for (size_t i = 0; i < COUNT(compilers); i++) {
		build_nest(format("%s -fomit-frame-pointer", compilers[i]));
		require_complete("./nest plain", " rest" CALLERS ".*_start $");
	}
}

TEST(section_headers_are_not_needed)
{
	build_nest("gcc -rdynamic");
	sh("llvm-objcopy --strip-sections nest");
	require_complete("./nest plain", " rest" CALLERS);
}

TEST(signal_frames_are_crossed)
{
	static const char *const compilers[] = { "gcc", "gcc -m32", "gcc -static" };
	for (size_t i = 0; i < COUNT(compilers); i++) {
		build_nest(compilers[i]);
		require_complete("./nest signal", " rest handler .*" CALLERS);
		require_complete("./nest altstack", " rest handler .*" CALLERS);
	}
}

TEST(a_call_through_a_null_pointer_keeps_its_callers)
{
	build_nest("gcc");
	struct stack stack = stack_of("./nest null");
	ATF_REQUIRE_MATCH(" rest handler [^ ]* [?]" CALLERS, stack.names);

	/* Neither the trampoline nor the interrupted code is reached by a return from a call. */
	size_t null = 0;
	while (stack.frames[null].addr != 0)
		null++;
	ATF_REQUIRE(!stack.frames[0].is_return);
	ATF_REQUIRE(stack.frames[null - 2].is_return);
	ATF_REQUIRE(!stack.frames[null - 1].is_return);
	ATF_REQUIRE(!stack.frames[null].is_return);
	ATF_REQUIRE(stack.frames[null + 1].is_return);
}

/* Runs a new nest up to a function's first instruction. */
static struct proc_handle *run_to(const char *what, const char *object, const char *function)
{
	char *const argv[] = { format("./nest"), format("%s", what), NULL };
	struct proc_handle *handle;
	unsigned long saved;
	REQUIRE_OK(proc_create(argv[0], argv, NULL, NULL, NULL, &handle));
	REQUIRE_OK(proc_bkptset(handle, addr_of(handle, object, function), &saved));
	do {
		REQUIRE_OK(proc_continue(handle));
		ATF_REQUIRE_EQ(PS_STOP, proc_wstatus(handle));
	} while (proc_getlwpstatus(handle)->pr_why != PR_FAULTED);
	return handle;
}

TEST(a_breakpoint_at_an_entry_loses_no_caller)
{
	build_nest("gcc -fno-omit-frame-pointer");
	struct proc_handle *handle = run_to("plain", "a.out", "inner");
	struct stack stack = walk(handle, 0);
	REQUIRE_HEX(addr_of(handle, "a.out", "inner"), stack.frames[0].addr);
	ATF_REQUIRE_MATCH("^" CALLERS, stack.names);
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

TEST(the_vdso_is_crossed)
{
	build_nest("gcc");
	struct proc_handle *handle = run_to("clock", "linux-vdso", "__vdso_clock_gettime");
	ATF_REQUIRE_MATCH("^ clock_gettime clock_gettime" CALLERS, walk(handle, 0).names);
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

TEST(code_generated_since_the_attach_is_crossed_by_its_frame_pointer)
{
	build_nest("gcc");
	struct proc_handle *handle = run_to("jit", "a.out", "rest");
	struct stack stack = walk(handle, 0);
	ATF_REQUIRE_MATCH("^ rest [?] generate" CALLERS, stack.names);
	ATF_REQUIRE_EQ(PROC_STACK_COMPLETE, stack.end);
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

/* A read-only handle reads with pread(), which the kernel counts. */
TEST(generated_code_is_not_read_again_for_each_frame)
{
	build_nest("gcc");
	struct proc_handle *handle = run_to("deep-jit", "a.out", "rest");
	struct proc_handle *reader = attach(proc_getpid(handle), PATTACH_RDONLY);
	struct proc_regs regs;
	REQUIRE_OK(proc_get_regs(handle, 0, &regs));
	struct proc_unwind_options options = { .size = sizeof(options), .regs = &regs };
	struct stack stack = walk_with(reader, &options);
	ATF_REQUIRE(stack.count > 200 && stack.end == PROC_STACK_COMPLETE);

	long before = host_figure("/proc/self/io", "syscr:");
	REQUIRE_HEX(stack.count,
		    proc_unwind_opts(reader, &options, stack.frames, MAX_FRAMES, NULL));
	ATF_REQUIRE(host_figure("/proc/self/io", "syscr:") - before < 30);
	proc_free(reader);
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

TEST(a_trampoline_without_unwind_data_is_crossed)
{
	build_nest("musl-gcc -static");
	sh("objcopy --strip-debug nest");
	struct proc_handle *handle = run_to("null", "a.out", "rest");
	ATF_REQUIRE_MATCH("^ rest handler [^ ]* [?]" CALLERS, walk(handle, 0).names);
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

TEST(a_trampoline_with_a_breakpoint_is_crossed)
{
	build_nest("musl-gcc -static");
	sh("objcopy --strip-debug nest");
	struct proc_handle *handle = run_to("null", "a.out", "rest");
	unsigned long saved;
	REQUIRE_OK(proc_bkptset(handle, walk(handle, 0).frames[2].addr, &saved));
	ATF_REQUIRE_MATCH("^ rest handler [^ ]* [?]" CALLERS, walk(handle, 0).names);
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

/* A sample can fall on any instruction of a trampoline. Its last one is the system call. */
TEST(a_thread_inside_a_trampoline_keeps_the_interrupted_frame)
{
	build_nest("musl-gcc -static");
	sh("objcopy --strip-debug nest");
	struct proc_handle *handle = run_to("null", "a.out", "rest");
	struct proc_frame frames[3];
	ATF_REQUIRE_EQ(3, proc_unwind_frames(handle, NULL, frames, 3, sizeof(*frames), NULL));
	frames[2].regs.pc += 7;
	struct proc_unwind_options options = { .size = sizeof(options), .regs = &frames[2].regs };
	ATF_REQUIRE_MATCH("^ [^ ]* [?]" CALLERS, walk_with(handle, &options).names);
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

/* Runs a new nest up to the start of a system call. */
static struct proc_handle *run_to_syscall(const char *what, const char *name)
{
	struct proc_handle *handle = run_to(what, "a.out", "outer");
	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_SYSENTRY));
	const lwpstatus_t *status;
	do {
		REQUIRE_OK(proc_continue(handle));
		ATF_REQUIRE_EQ(PS_STOP, proc_wstatus(handle));
		status = proc_getlwpstatus(handle);
	} while (status->pr_why != PR_SYSENTRY ||
		 strncmp(proc_syscall_name(handle, status->pr_what), name, strlen(name)) != 0);
	return handle;
}

TEST(a_thread_inside_clone_keeps_its_callers)
{
	static const char *const compilers[] = { "gcc", "gcc -m32" };
	static const char *const ways[] = { "thread", "clone" };
	for (size_t i = 0; i < COUNT(compilers); i++) {
		build_nest(compilers[i]);
		for (size_t way = 0; way < COUNT(ways); way++) {
			struct proc_handle *handle = run_to_syscall(ways[way], "clone");
			struct stack stack = walk(handle, 0);
			ATF_REQUIRE_MATCH("^ .* *(pthread_create|clone)" CALLERS, stack.names);
			ATF_REQUIRE_EQ(PROC_STACK_COMPLETE, stack.end);
			REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
		}
	}
}

TEST(each_thread_has_its_own_stack)
{
	build_nest("gcc");
	struct target target = start_asleep("./nest thread");
	struct proc_handle *handle = attach(target.pid, 0);
	pid_t tids[2];
	ATF_REQUIRE_EQ(2, proc_threads(handle, tids, 2));
	struct stack worker = walk(handle, tids[tids[0] == target.pid]);
	REQUIRE_CONTAINS(worker.names, " rest worker ");
	ATF_REQUIRE_EQ(PROC_STACK_COMPLETE, worker.end);
	REQUIRE_CONTAINS(walk(handle, target.pid).names, CALLERS);
	proc_free(handle);
	target_stop(&target);
}

TEST(a_deleted_program_still_unwinds)
{
	build_nest("gcc");
	struct target target = start_asleep("./nest plain");
	build_nest("gcc -m32");
	struct proc_handle *handle = attach(target.pid, 0);
	REQUIRE_CONTAINS(walk(handle, 0).names, " rest" CALLERS);
	proc_free(handle);
	target_stop(&target);
}

/* pause() keeps no frame pointer, so to follow that would skip its caller. */
static void require_no_guess_in_changed_libc(bool was_partly_read)
{
	sh("rm -f libc.so.6 && cp $(gcc -print-file-name=libc.so.6) .");
	struct target target = start_asleep("env LD_LIBRARY_PATH=. ./nest plain");
	struct proc_handle *handle = attach(target.pid, 0);
	struct proc_addr frames[MAX_FRAMES];
	struct proc_regs regs = { .pc = addr_of(handle, "libc.so.6", "abort") };
	struct proc_unwind_options options = { .size = sizeof(options), .regs = &regs };
	if (was_partly_read)
		ATF_REQUIRE_EQ(1, proc_unwind_opts(handle, &options, frames, 1, NULL));

	sh("touch -d yesterday libc.so.6");
	enum proc_stack_end end;
	REQUIRE_HEX(1, proc_unwind(handle, 0, frames, MAX_FRAMES, &end));
	ATF_REQUIRE_EQ(PROC_STACK_NO_RULE, end);

	proc_updatesyms(handle);
	REQUIRE_CONTAINS(walk(handle, 0).names, " rest" CALLERS);
	proc_free(handle);
	target_stop(&target);
}

TEST(a_file_that_has_changed_ends_the_walk_until_it_is_read_again)
{
	build_nest("gcc -fno-omit-frame-pointer");
	require_no_guess_in_changed_libc(true);
	require_no_guess_in_changed_libc(false);
}

ROOT_TEST(a_program_in_a_container_unwinds)
{
	build_nest("gcc");
	sh("mkdir box && cp /bin/true box/nest");
	require_complete(
		"unshare -m sh -c 'mount -t tmpfs none box && cp nest box && exec box/nest'",
		" rest" CALLERS);
}

static void require_end(const char *command, const char *last, enum proc_stack_end end)
{
	struct stack stack = stack_of(command);
	ATF_REQUIRE_MATCH(last, stack.names);
	ATF_REQUIRE_EQ_MSG(end, stack.end, "%d after%s", stack.end, stack.names);
}

TEST(a_damaged_stack_ends_with_a_reason)
{
	build_nest("gcc -fno-omit-frame-pointer");
	require_end("./nest bad-return", " rest smash $", PROC_STACK_DAMAGED);
	require_end("./nest bad-frame", " rest smash inner $", PROC_STACK_UNREADABLE);
	require_end("./nest loop", " rest smash inner $", PROC_STACK_DAMAGED);
}

TEST(code_without_rules_is_crossed_by_its_epilogue)
{
	build_nest("gcc -fno-asynchronous-unwind-tables");
	require_end("./nest plain", " rest" CALLERS, PROC_STACK_COMPLETE);
}

/* Its functions return through a retpoline, so their epilogues tell nothing either. */
#define GCC_WITHOUT_RULES                                                                          \
	"gcc -fno-asynchronous-unwind-tables -fcf-protection=none -mfunction-return=thunk-inline"

/* Walks from the first byte of inner(), which goes by `name`, with neither rules nor %rbp.
 * middle() loses its name, and with that its entry. */
static struct stack walk_without_rules(const char *name, const char *edits)
{
	build_nest(GCC_WITHOUT_RULES);
	sh("objcopy -N middle --redefine-sym inner=%s %s nest", name, edits);
	struct proc_handle *handle = run_to("plain", "a.out", name);
	struct proc_regs regs;
	REQUIRE_OK(proc_get_regs(handle, 0, &regs));
	regs.dwarf[6] = 0;
	REQUIRE_OK(proc_set_regs(handle, 0, &regs));
	struct stack stack = walk(handle, 0);
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
	return stack;
}

TEST(code_without_rules_or_a_frame_pointer_ends_with_a_reason)
{
	struct stack stack = walk_without_rules("inner", "");
	ATF_REQUIRE_STREQ(" inner ? ", stack.names); /* an entry needs no rule */
	ATF_REQUIRE_EQ(PROC_STACK_NO_RULE, stack.end);
}

/* glibc 2.43 leaves such a value in %rbp when it calls main(). */
TEST(register_that_points_at_zeros_does_not_complete_a_stack)
{
	build_nest(GCC_WITHOUT_RULES);
	sh("objcopy -N middle nest");
	struct proc_handle *handle = run_to("plain", "a.out", "inner");
	struct proc_regs regs;
	REQUIRE_OK(proc_get_regs(handle, 0, &regs));
	const uint64_t zeros[2] = { 0 };
	regs.dwarf[6] = regs.sp + 64;
	REQUIRE_HEX(sizeof(zeros), proc_write(handle, zeros, sizeof(zeros), regs.dwarf[6]));
	REQUIRE_OK(proc_set_regs(handle, 0, &regs));
	struct stack stack = walk(handle, 0);
	ATF_REQUIRE_STREQ(" inner ? ", stack.names);
	ATF_REQUIRE_EQ(PROC_STACK_NO_RULE, stack.end);
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

TEST(only_a_cold_part_starts_without_a_call)
{
	ATF_REQUIRE_STREQ(" inner.cold ", walk_without_rules("inner.cold", "").names);
	ATF_REQUIRE_STREQ(" inner.cold.1 ", walk_without_rules("inner.cold.1", "").names);
	ATF_REQUIRE_STREQ(" main.coldStart ? ", walk_without_rules("main.coldStart", "").names);

	const char *go = "--add-section .go.buildinfo=nest --redefine-sym outer=w.isra.0";
	ATF_REQUIRE_STREQ(" pkg.cold ? ", walk_without_rules("pkg.cold", go).names);
	ATF_REQUIRE_STREQ(" w.isra.0.cold ", walk_without_rules("w.isra.0.cold", go).names);
}

/* Adds a rule to those of middle(), which keeps a frame pointer too. */
static void require_complete_despite(const char *rule, const char *flags)
{
	sh("gcc -O1 -D_GNU_SOURCE -fno-omit-frame-pointer %s -S -o - $FIXTURES/unwind/nest.c | "
	   "sed '/^middle:/,/ret/s/^.call/%s; &/' > nest.s && "
	   "grep -q '%s' nest.s && rm -f nest && gcc %s -pthread -o nest nest.s",
	   flags, rule, rule, flags);
	require_complete("./nest plain", " rest" CALLERS);
}

TEST(rules_for_an_absurd_register_are_ignored)
{
	require_complete_despite(".cfi_undefined 0x8000000", "");
	require_complete_despite(".cfi_undefined 0x8000000", "-g -fno-asynchronous-unwind-tables");
}

TEST(the_frame_pointer_replaces_damaged_unwind_data)
{
	require_complete_despite(".cfi_escape 0x0b",
				 ""); /* restores a state that was never saved */
	require_complete_despite(".cfi_def_cfa 200, 8", "");
}

TEST(a_stack_is_truncated_only_if_there_is_more)
{
	static struct proc_addr frames[6000];
	build_nest("gcc");
	struct target target = start_asleep("./nest deep");
	struct proc_handle *handle = attach(target.pid, 0);
	enum proc_stack_end end;
	ssize_t count = proc_unwind(handle, 0, frames, COUNT(frames), &end);
	ATF_REQUIRE(count > 5000 && end == PROC_STACK_COMPLETE);
	ATF_REQUIRE_EQ(count, proc_unwind(handle, 0, frames, (size_t)count, &end));
	ATF_REQUIRE_EQ(PROC_STACK_COMPLETE, end);
	ATF_REQUIRE_EQ(count - 1, proc_unwind(handle, 0, frames, (size_t)count - 1, &end));
	ATF_REQUIRE_EQ(PROC_STACK_TRUNCATED, end);
	ATF_REQUIRE_EQ(0, proc_unwind(handle, 0, NULL, 0, NULL));
	proc_free(handle);
	target_stop(&target);
}

TEST(only_a_stopped_thread_can_be_walked)
{
	build_nest("gcc");
	struct target target = start_asleep("./nest plain");
	struct proc_addr frame;
	ATF_REQUIRE_ERRNO(EINVAL, proc_unwind(NULL, 0, &frame, 1, NULL) == -1);

	struct proc_handle *handle = attach(target.pid, PATTACH_RDONLY);
	ATF_REQUIRE_EQ(-1, proc_unwind(handle, 0, &frame, 1, NULL));
	proc_free(handle);

	handle = attach(target.pid, 0);
	ATF_REQUIRE_ERRNO(ESRCH, proc_unwind(handle, getpid(), &frame, 1, NULL) == -1);
	REQUIRE_OK(proc_continue(handle));
	ATF_REQUIRE_EQ(-1, proc_unwind(handle, 0, &frame, 1, NULL));
	proc_free(handle);
	target_stop(&target);
}

/* The target stays in a group stop throughout, so both walkers see the same stacks. */
static void require_addresses_of_eu_stack(const char *command, size_t least_frames)
{
	struct target target = start_asleep(command);
	kill(target.pid, SIGSTOP);
	ATF_REQUIRE_EQ(target.pid, waitpid(target.pid, NULL, WUNTRACED));
	sh("eu-stack -q -n 0 -p %d > stacks", target.pid);

	struct proc_handle *handle = attach(target.pid, 0);
	pid_t tids[64];
	ssize_t count = proc_threads(handle, tids, COUNT(tids));
	ATF_REQUIRE(count > 1 && count <= (ssize_t)COUNT(tids));
	ATF_REQUIRE(walk(handle, target.pid).count >= least_frames);

	for (const pid_t *tid = tids; tid < tids + count; tid++) {
		struct stack stack = walk(handle, *tid);
		char *addrs = format("%s", "");
		for (size_t i = 0; i < stack.count; i++)
			addrs = format("%s0x%016" PRIx64 " ", addrs, stack.frames[i].addr);
		ATF_REQUIRE_STREQ(sh("awk '/^TID/ { ours = $2 == \"%d:\"; next } "
				     "ours { printf \"%%s \", $2 }' stacks",
				     *tid),
				  addrs);
		ATF_REQUIRE_EQ(PROC_STACK_COMPLETE, stack.end);
	}
	proc_free(handle);
	target_stop(&target);
}

TEST(python_agrees_with_eu_stack)
{
	require_addresses_of_eu_stack("/usr/bin/python3 $FIXTURES/unwind/sleeper.py", 10);
}

TEST(node_agrees_with_eu_stack_through_generated_code)
{
	require_addresses_of_eu_stack("node $FIXTURES/unwind/sleeper.js", 25);
}

TEST(idle_threads_of_go_end_in_its_scheduler)
{
	sh("echo 'package main; import \"time\"; func main() { println(\"ready\"); "
	   "time.Sleep(time.Hour) }' > idle.go && "
	   "GOCACHE=$PWD/cache GOPROXY=off GOTOOLCHAIN=local go build idle.go");
	struct target target = start_asleep("./idle 2>&1");
	const char *ends = sh("proctool stack -p %d | grep -A1 runtime.mcall", target.pid);
	ATF_REQUIRE_MSG(strstr(ends, "incomplete") == NULL && strstr(ends, "mstart") == NULL, "%s",
			ends);
	target_stop(&target);
}
