/* SPDX-License-Identifier: BSD-2-Clause */
/* Walks from the caller's own registers and memory, as a profiler makes them. */
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "support/host.h"
#include "unwind/stacks.h"

static struct proc_regs regs;
static unsigned char bytes[128 * 1024];

/* Copies the stack from `regs.sp` up. */
static struct proc_unwind_options copy_stack(struct proc_handle *handle)
{
	int size = proc_read(handle, bytes, sizeof(bytes), regs.sp);
	ATF_REQUIRE_MSG(size > 0, "%s", proc_errmsg());
	return (struct proc_unwind_options){ .size = sizeof(struct proc_unwind_options),
					     .regs = &regs,
					     .stack = bytes,
					     .stack_size = (size_t)size,
					     .stack_addr = regs.sp };
}

struct sample {
	struct proc_handle *handle; /* read-only, of a process that is gone */
	struct proc_unwind_options options;
	struct stack expected; /* from proc_unwind(), while the process was there */
};

static struct sample take_sample(const char *command)
{
	struct target target = start_asleep(command);
	struct proc_handle *controlling = attach(target.pid, 0);
	REQUIRE_OK(proc_get_regs(controlling, 0, &regs));
	struct sample sample = { attach(target.pid, PATTACH_RDONLY), copy_stack(controlling),
				 walk(controlling, 0) };
	REQUIRE_CONTAINS(sample.expected.names, CALLERS);
	proc_free(controlling);
	target_stop(&target);
	return sample;
}

static void require_start_of(const struct stack *whole, const struct proc_addr *frames,
			     size_t count)
{
	ATF_REQUIRE(count <= whole->count);
	for (size_t i = 0; i < count; i++)
		REQUIRE_HEX(whole->frames[i].addr, frames[i].addr);
}

static void require_expected_stack(const struct sample *sample)
{
	struct stack stack = walk_with(sample->handle, &sample->options);
	ATF_REQUIRE_STREQ(sample->expected.names, stack.names);
	require_start_of(&sample->expected, stack.frames, stack.count);
	ATF_REQUIRE_EQ(sample->expected.end, stack.end);
}

TEST(a_copy_is_walked_after_the_process_has_exited)
{
	static const char *const compilers[] = { "gcc", "gcc -m32" };
	for (size_t i = 0; i < COUNT(compilers); i++) {
		build_nest(compilers[i]);
		struct sample sample = take_sample("./nest signal");
		ATF_REQUIRE_EQ(PROC_STACK_COMPLETE, sample.expected.end);
		require_expected_stack(&sample);
		proc_free(sample.handle);
	}
}

/* A copy of the program has no cached rules, so the trampoline's code must come from the file. */
TEST(a_copy_needs_no_code_and_no_process)
{
	build_nest("musl-gcc -static -fno-omit-frame-pointer");
	sh("objcopy --strip-debug nest && cp nest twin");
	struct sample sample = take_sample("./nest null");
	proc_free(sample.handle);
	sample.handle = proc_open_file("twin", NULL);
	require_expected_stack(&sample);
	proc_free(sample.handle);
}

static void require_cut_copies_incomplete(const char *compiler, const char *command)
{
	build_nest(compiler);
	struct sample sample = take_sample(command);
	struct stack cut = { 0 };
	sample.options.stack_size = 0;
	for (; cut.count < sample.expected.count; sample.options.stack_size += 3) {
		ATF_REQUIRE(sample.options.stack_size == 0 || cut.end == PROC_STACK_UNREADABLE);
		cut.count = (size_t)proc_unwind_opts(sample.handle, &sample.options, cut.frames,
						     MAX_FRAMES, &cut.end);
		require_start_of(&sample.expected, cut.frames, cut.count);
	}
	ATF_REQUIRE_EQ(PROC_STACK_COMPLETE, cut.end);
	proc_free(sample.handle);
}

TEST(a_copy_that_ends_early_is_never_complete)
{
	require_cut_copies_incomplete("gcc", "./nest signal");
	require_cut_copies_incomplete("gcc -m32", "./nest signal");
	require_cut_copies_incomplete("gcc -fno-asynchronous-unwind-tables -fno-omit-frame-pointer",
				      "./nest plain");
}

/* Serves the part [start, end) of `bytes`, and refuses a request that reaches outside it. */
struct strict_reader {
	size_t start;
	size_t end;
};

static ssize_t read_strictly(void *arg, uint64_t addr, void *buffer, size_t size)
{
	const struct strict_reader *reader = arg;
	uint64_t offset = addr - regs.sp;
	if (offset < reader->start || offset > reader->end || size > reader->end - offset)
		return -1;
	memcpy(buffer, bytes + offset, size);
	return (ssize_t)size;
}

TEST(a_reader_serves_what_the_copy_lacks)
{
	build_nest("gcc");
	struct sample sample = take_sample("./nest signal");
	struct strict_reader reader = { .end = sample.options.stack_size };
	sample.options.read = read_strictly;
	sample.options.read_arg = &reader;
	for (; reader.start < 300; reader.start += 13) {
		sample.options.stack = reader.start > 0 ? bytes : NULL;
		sample.options.stack_size = reader.start;
		require_expected_stack(&sample);
	}
	proc_free(sample.handle);
}

TEST(registers_alone_read_the_stack_through_a_read_only_handle)
{
	build_nest("gcc");
	struct target target = start_asleep("./nest plain");
	struct proc_handle *handle = attach(target.pid, 0);
	REQUIRE_OK(proc_get_regs(handle, 0, &regs));
	proc_free(handle);

	handle = attach(target.pid, PATTACH_RDONLY);
	struct proc_unwind_options options = { .size = sizeof(options), .regs = &regs };
	REQUIRE_CONTAINS(walk_with(handle, &options).names, " rest" CALLERS);
	target_stop(&target);
	struct proc_addr frames[4];
	ATF_REQUIRE_ERRNO(ESRCH, proc_unwind_opts(handle, &options, frames, 4, NULL) == -1);
	proc_free(handle);
}

TEST(a_pc_in_unknown_code_does_not_complete_a_stack)
{
	build_nest("gcc");
	struct sample sample = take_sample("./nest plain");
	regs.pc = 0x1000;
	memset(bytes, 0, sizeof(bytes));
	ATF_REQUIRE_EQ(PROC_STACK_DAMAGED, walk_with(sample.handle, &sample.options).end);
	proc_free(sample.handle);
}

TEST(a_warm_walk_makes_no_system_call)
{
	build_nest("gcc -fno-asynchronous-unwind-tables -fno-omit-frame-pointer");
	struct sample sample = take_sample("./nest plain");
	pid_t child = fork();
	if (child == 0) {
		struct proc_addr frames[MAX_FRAMES];
		host_forbid_syscalls();
		ssize_t count =
			proc_unwind_opts(sample.handle, &sample.options, frames, MAX_FRAMES, NULL);
		syscall(SYS_exit_group, count != (ssize_t)sample.expected.count);
	}
	int status;
	ATF_REQUIRE_EQ(child, waitpid(child, &status, 0));
	REQUIRE_HEX(0, status);
	proc_free(sample.handle);
}

TEST(bad_options_are_refused)
{
	struct proc_handle *handle = attach(getpid(), PATTACH_RDONLY);
	const struct proc_unwind_options bad[] = {
		{ .regs = &regs },
		{ .size = sizeof(*bad), .regs = &regs, .stack_size = 8 },
		{ .size = sizeof(*bad),
		  .regs = &regs,
		  .stack = bytes,
		  .stack_size = 16,
		  .stack_addr = UINT64_MAX - 8 },
	};
	struct proc_addr frame;
	for (size_t i = 0; i < COUNT(bad); i++)
		ATF_REQUIRE_ERRNO(EINVAL, proc_unwind_opts(handle, &bad[i], &frame, 1, NULL) == -1);
	proc_free(handle);
}

static void fetch_regs(pid_t pid)
{
	struct user_regs_struct user;
	ATF_REQUIRE_EQ(0, ptrace(PTRACE_GETREGS, pid, NULL, &user));
	regs = (struct proc_regs){ .pc = user.rip,
				   .sp = user.rsp,
				   .known = 0xffff,
				   .dwarf = { user.rax, user.rdx, user.rcx, user.rbx, user.rsi,
					      user.rdi, user.rbp, user.rsp, user.r8, user.r9,
					      user.r10, user.r11, user.r12, user.r13, user.r14,
					      user.r15 } };
}

static int await_stop(pid_t pid)
{
	int status;
	ATF_REQUIRE(waitpid(pid, &status, 0) == pid && WIFSTOPPED(status));
	return WSTOPSIG(status);
}

TEST(a_copy_is_complete_in_prologues_epilogues_stubs_and_the_vdso)
{
	sh("gcc -O2 -Wl,-z,lazy -o stepped $FIXTURES/unwind/stepped.c");
	struct target target = target_start("./stepped");
	ATF_REQUIRE_EQ(SIGSTOP, await_stop(target.pid));
	struct proc_handle *handle = attach(target.pid, PATTACH_RDONLY);
	size_t steps = 0;
	do {
		fetch_regs(target.pid);
		struct proc_unwind_options options = copy_stack(handle);
		struct stack stack = walk_with(handle, &options);
		ATF_REQUIRE_MSG(stack.end == PROC_STACK_COMPLETE &&
					strstr(stack.names, " calls main ") != NULL,
				"%d after%s", stack.end, stack.names);
		ATF_REQUIRE_EQ(0, ptrace(PTRACE_SINGLESTEP, target.pid, NULL, NULL));
	} while (await_stop(target.pid) == SIGTRAP && ++steps < 20000);
	ATF_REQUIRE(steps > 500);
	proc_free(handle);
	target_stop(&target);
}
