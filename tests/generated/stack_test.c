/* SPDX-License-Identifier: BSD-2-Clause */
/* Walks through generated code, by what a jitdump tells of it. */
#include "generated/dumps.h"

#define MAX_FRAMES 32

static void require_whole(struct proc_handle *handle, const struct proc_unwind_options *options,
			  const char *expected)
{
	struct proc_addr frames[MAX_FRAMES];
	enum proc_stack_end end;
	ssize_t count = proc_unwind_opts(handle, options, frames, MAX_FRAMES, &end);
	const char *names = "";
	for (ssize_t i = 0; i < count; i++)
		names = format("%s %s", names,
			       name_at(handle, frames[i].addr - frames[i].is_return));
	REQUIRE_CONTAINS(names, expected);
	REQUIRE_HEX(PROC_STACK_COMPLETE, end);
}

/* Walks in memory, and then in a copy of the stack once the process is gone. */
static void require_crossed(const char *command, const char *expected)
{
	struct dump dump = dump_start();
	pid_t pid = dump.process.pid;
	target_ask_addr(&dump.process, "%s", command);
	struct proc_handle *live = attach(pid, 0);
	struct proc_unwind_options options = { .size = sizeof(options), .tid = pid };
	require_whole(live, &options, expected);

	static char stack[16384];
	struct proc_frame top;
	enum proc_stack_end end;
	ATF_REQUIRE(proc_unwind_frames(live, &options, &top, 1, sizeof(top), &end) == 1);
	int size = proc_read(live, stack, sizeof(stack), top.regs.sp);
	ATF_REQUIRE(size > 0);
	proc_free(live);

	struct proc_recording *recording = recording_of(pid, PROC_RECORDING_MONOTONIC);
	target_stop(&dump.process);
	options = (struct proc_unwind_options){ .size = sizeof(options),
						.regs = &top.regs,
						.stack = stack,
						.stack_size = (size_t)size,
						.stack_addr = top.regs.sp };
	require_whole(handle_at(recording, pid, 2000), &options, expected);
	proc_recording_destroy(recording);
}

TEST(walk_crosses_a_trampoline_by_its_unwind_record)
{
	require_crossed("call", " only_trampoline main ");
}

TEST(walk_crosses_a_trampoline_of_python_that_is_not_flushed)
{
	require_crossed("python", "  main ");
}

TEST(walk_without_memory_sees_a_prologue_in_the_dumped_code)
{
	/* push %rbp; mov %rsp,%rbp; ud2 */
	static const char code[6] = "\x55\x48\x89\xe5\x0f\x0b";
	struct dump dump = dump_start();
	dump_load(&dump, 0, sizeof(code), "callee");
	ATF_REQUIRE(truncate(dump.path, (off_t)(dump_size(&dump) - sizeof(code))) == 0);
	dump_append(&dump, code, sizeof(code));
	struct proc_recording *recording = recording_of(dump.process.pid, PROC_RECORDING_MONOTONIC);
	add_change(recording, (struct proc_change){ .kind = PROC_CHANGE_EXIT,
						    .pid = dump.process.pid,
						    .time = 3000 });
	struct proc_handle *handle = handle_at(recording, dump.process.pid, 2000);

	/* It has pushed the frame pointer, and not yet set its own. */
	uint64_t stack[] = { 0, dump.code + 0x100 };
	struct proc_regs regs = { .pc = dump.code + 1, .sp = 0x10000 };
	struct proc_unwind_options options = { .size = sizeof(options),
					       .regs = &regs,
					       .stack = stack,
					       .stack_size = sizeof(stack),
					       .stack_addr = regs.sp };
	struct proc_addr frames[2];
	enum proc_stack_end end;
	ATF_REQUIRE_EQ(2, proc_unwind_opts(handle, &options, frames, COUNT(frames), &end));
	REQUIRE_HEX(stack[1], frames[1].addr);
	proc_recording_destroy(recording);
	target_stop(&dump.process);
}
