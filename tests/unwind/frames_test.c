/* SPDX-License-Identifier: BSD-2-Clause */
/* Each frame's registers and base address, from proc_unwind_frames(). */
#include "unwind/stacks.h"

static struct proc_frame frames[32];

static size_t walk_frames(struct proc_handle *handle)
{
	enum proc_stack_end end;
	ssize_t count =
		proc_unwind_frames(handle, NULL, frames, COUNT(frames), sizeof(*frames), &end);
	ATF_REQUIRE_MSG(count > 0, "%s", proc_errmsg());
	ATF_REQUIRE_EQ(PROC_STACK_COMPLETE, end);
	return (size_t)count;
}

static const struct proc_frame *frame_of(struct proc_handle *handle, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(name_at(handle, frames[i].addr.addr - 1), name) == 0)
			return &frames[i];
	atf_tc_fail("there is no frame of %s", name);
}

/* The line is "PC SP NUMBER=VALUE...". Returns a bit for each of those registers. */
static uint64_t require_line(const struct proc_frame *frame, char *line)
{
	REQUIRE_HEX(strtoull(line, &line, 16), frame->regs.pc);
	REQUIRE_HEX(strtoull(line, &line, 16), frame->regs.sp);
	REQUIRE_HEX(frame->regs.pc, frame->addr.addr);
	REQUIRE_HEX(frame->regs.sp, frame[-1].cfa);
	uint64_t listed = 0;
	while (*line != '\0') {
		unsigned long number = strtoul(line, &line, 10);
		REQUIRE_HEX(strtoull(line + 1, &line, 16), frame->regs.dwarf[number]);
		listed |= 1U << number;
	}
	return listed;
}

static void require_registers_of_libgcc(const char *compiler, unsigned sp, unsigned pc)
{
	sh("rm -f registers && %s -O2 -o registers $FIXTURES/unwind/registers.c", compiler);
	struct target target = start_asleep("./registers");
	struct proc_handle *handle = attach(target.pid, 0);
	size_t count = walk_frames(handle);

	target_line(&target); /* report() has moved on since it printed its own frame */
	const struct proc_frame *handler = frame_of(handle, count, "handler");
	const struct proc_frame *frame = handler;
	for (char *line; strcmp(line = target_line(&target), "end") != 0; frame++) {
		ATF_REQUIRE(frame < frames + count);
		uint64_t known = require_line(frame, line) | 1U << sp | 1U << pc;
		if (frame == handler + 2) /* the signal interrupted it */
			known = (2U << pc) - 1;
		if (frame == handler + 3 && pc == 8) /* the i386 vDSO also saves %ecx and %edx */
			known |= 1 << 1 | 1 << 2;
		REQUIRE_HEX(known, frame->regs.known);
	}
	ATF_REQUIRE(frame == frames + count && frame > frame_of(handle, count, "realigned"));
	proc_free(handle);
	target_stop(&target);
}

TEST(registers_and_bases_agree_with_libgcc)
{
	require_registers_of_libgcc("gcc", 7, 16);
	sh("readelf --debug-dump=frames registers | grep -q 'def_cfa_expression.*DW_OP_deref'");
	require_registers_of_libgcc("clang", 7, 16);
	require_registers_of_libgcc("gcc -m32", 4, 8);
}

TEST(a_frame_pointer_restores_no_other_register)
{
	build_nest("gcc -fno-omit-frame-pointer");
	struct target target = start_asleep("./nest jit");
	struct proc_handle *handle = attach(target.pid, 0);
	const struct proc_frame *frame = frame_of(handle, walk_frames(handle), "generate");
	REQUIRE_HEX(1 << 6 | 1 << 7 | 1 << 16, frame->regs.known);
	REQUIRE_HEX(0, frame->regs.dwarf[3]);
	REQUIRE_HEX(frame->regs.dwarf[6] + 16, frame->cfa);
	proc_free(handle);
	target_stop(&target);
}

TEST(walk_goes_on_from_any_frame)
{
	sh("gcc -O2 -o registers $FIXTURES/unwind/registers.c");
	struct target target = start_asleep("./registers");
	struct proc_handle *handle = attach(target.pid, 0);
	size_t count = walk_frames(handle);

	struct proc_unwind_options options = { .size = sizeof(options) };
	struct proc_addr rest[COUNT(frames)];
	for (size_t i = 0; i < count; i++) {
		options.regs = &frames[i].regs;
		options.is_return = frames[i].addr.is_return;
		ATF_REQUIRE_EQ((ssize_t)(count - i),
			       proc_unwind_opts(handle, &options, rest, COUNT(rest), NULL));
		for (size_t j = i; j < count; j++) {
			REQUIRE_HEX(frames[j].addr.addr, rest[j - i].addr);
			ATF_REQUIRE_EQ(frames[j].addr.is_return, rest[j - i].is_return);
		}
	}

	frames[count - 1].regs.pc = frames[count - 1].regs.sp;
	ATF_REQUIRE_ERRNO(EINVAL, proc_unwind_opts(handle, &options, rest, 1, NULL) == -1);
	options.regs = NULL;
	ATF_REQUIRE_ERRNO(EINVAL, proc_unwind_opts(handle, &options, rest, 1, NULL) == -1);
	proc_free(handle);
	target_stop(&target);
}

TEST(go_code_preserves_only_the_frame_pointer)
{
	build_nest("gcc -g -fno-asynchronous-unwind-tables");
	sh("objcopy --add-section .go.buildinfo=nest nest");
	struct target target = start_asleep("./nest plain");
	struct proc_handle *handle = attach(target.pid, 0);
	ssize_t count =
		proc_unwind_frames(handle, NULL, frames, COUNT(frames), sizeof(*frames), NULL);
	ATF_REQUIRE(count > 0);
	REQUIRE_HEX(1 << 6 | 1 << 7 | 1 << 16,
		    frame_of(handle, (size_t)count, "outer")->regs.known);
	proc_free(handle);
	target_stop(&target);
}

TEST(frames_of_an_older_or_newer_size_are_filled)
{
	build_nest("gcc");
	struct target target = start_asleep("./nest plain");
	struct proc_handle *handle = attach(target.pid, 0);
	walk_frames(handle);

	struct {
		struct proc_frame frame;
		uint64_t added;
	} newer[2];
	memset(newer, 0xff, sizeof(newer));
	ATF_REQUIRE_EQ(2, proc_unwind_frames(handle, NULL, &newer->frame, 2, sizeof(*newer), NULL));
	REQUIRE_HEX(frames[1].cfa, newer[1].frame.cfa);
	REQUIRE_HEX(0, newer[1].added);

	struct proc_addr older[3] = { [2].addr = 7 };
	ATF_REQUIRE_EQ(2, proc_unwind_frames(handle, NULL, (void *)older, 2, sizeof(*older), NULL));
	REQUIRE_HEX(frames[1].addr.addr, older[1].addr);
	REQUIRE_HEX(7, older[2].addr);
	ATF_REQUIRE_ERRNO(EINVAL, proc_unwind_frames(handle, NULL, frames, 2, 0, NULL) == -1);
	proc_free(handle);
	target_stop(&target);
}
