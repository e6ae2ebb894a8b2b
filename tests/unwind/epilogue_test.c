/* SPDX-License-Identifier: BSD-2-Clause */
/* Code that has neither unwind data nor a frame pointer. */
#include "unwind/stacks.h"

#define STACK_POINTER 7

typedef size_t step_f(const struct rule_file *file, uint64_t pc, struct proc_frame frames[2]);

struct tally {
	size_t compared;
	size_t right;
	size_t wrong;
};

/* Whether there is a step, and it goes by the stack pointer and not by a frame pointer. */
static bool steps_by_sp(step_f *step, const struct rule_file *file, uint64_t pc,
			struct proc_frame frames[2])
{
	return step(file, pc, frames) == 2 &&
	       frames[0].cfa - invented_register(STACK_POINTER) < 0x1000000;
}

static bool same_registers(const struct proc_regs *a, const struct proc_regs *b)
{
	for (unsigned number = 0; number < PROC_MAX_REGS; number++)
		if ((a->known & b->known & (uint64_t)1 << number) != 0 &&
		    a->dwarf[number] != b->dwarf[number])
			return false;
	return true;
}

/* Compares steps in a library and in a copy without unwind data, where awk's `choice` holds. */
static struct tally compare(const char *name, step_f *step, const char *choice)
{
	const char *library = sh("gcc -print-file-name=%s", name);
	sh("objcopy -R .eh_frame -R .eh_frame_hdr -R .note.gnu.build-id -R .gnu_debuglink %s bare "
	   "2>/dev/null",
	   library);
	char *pcs = sh("objdump -d -j .text --no-show-raw-insn bare | "
		       "awk '/^ / && (%s) { print $1 } { last = $2 }'",
		       choice);
	const struct rule_file whole = rule_file_open(library, strtoull(pcs, NULL, 16));
	const struct rule_file bare = rule_file_open("./bare", whole.code_addr);

	struct tally tally = { 0 };
	for (char *line; (line = strsep(&pcs, "\n")) != NULL;) {
		uint64_t pc = strtoull(line, NULL, 16);
		struct proc_frame theirs[2];
		struct proc_frame ours[2];
		if (!steps_by_sp(step, &whole, pc, theirs))
			continue;
		tally.compared++;
		if (!steps_by_sp(step, &bare, pc, ours))
			continue;
		bool agrees = ours[0].cfa == theirs[0].cfa &&
			      (step != rule_file_return ||
			       same_registers(&ours[1].regs, &theirs[1].regs));
		tally.right += agrees;
		if (!agrees && tally.wrong++ < 20)
			printf("wrong at %#" PRIx64 "\n", pc);
	}
	printf("%s: %zu right and %zu wrong of %zu\n", name, tally.right, tally.wrong,
	       tally.compared);
	proc_free(whole.handle);
	proc_free(bare.handle);
	return tally;
}

/* The C++ library is full of calls that never return, each before a piece of another function. */
TEST(return_addresses_have_the_frames_that_unwind_data_gives)
{
	const char *const names[] = { "libc.so.6", "libstdc++.so.6", "libdw.so.1" };
	for (size_t i = 0; i < COUNT(names); i++) {
		struct tally tally = compare(names[i], rule_file_return, "last == \"call\"");
		ATF_CHECK(tally.right > tally.compared / 10);
		ATF_CHECK_EQ(0, tally.wrong);
	}
}

/* glibc's hand-written unwind data has some mistakes, so allow one difference in a thousand. */
TEST(other_instructions_have_them_too)
{
	const char *choice = "NR % 23 == 0 && $0 !~ /nop|xchg +%ax/";
	struct tally tally = compare("libc.so.6", rule_file_step, choice);
	ATF_CHECK(tally.right > tally.compared / 2);
	ATF_CHECK(tally.wrong <= tally.compared / 1000);
	ATF_CHECK_EQ(0, compare("libstdc++.so.6", rule_file_step, choice).wrong);
}

static void require_stacks(const char *command, const char *pattern, enum proc_stack_end end)
{
	struct target target = start_asleep(command);
	struct proc_handle *handle = attach(target.pid, 0);
	pid_t tids[2];
	ssize_t count = proc_threads(handle, tids, COUNT(tids));
	ATF_REQUIRE(count > 0);
	for (ssize_t i = 0; i < count; i++) {
		struct stack stack = walk(handle, tids[i]);
		ATF_CHECK_MATCH(pattern, stack.names);
		ATF_CHECK_EQ_MSG(end, stack.end, "%d after%s", stack.end, stack.names);
	}
	REQUIRE_OK(proc_detach(handle, 0));
	target_stop(&target);
}

TEST(stacks_on_musl_reach_the_start_of_each_thread)
{
	const char *const compilers[] = { "musl-gcc", "musl-gcc -static" };
	for (size_t i = 0; i < COUNT(compilers); i++) {
		build_nest(compilers[i]);
		sh("objcopy --strip-debug nest");
		require_stacks("./nest thread", " (main|worker) [^ ]+ [^ ]+ $",
			       PROC_STACK_COMPLETE);
	}
}

/* The register still points to main()'s frame, so following it would skip a function. */
TEST(frame_pointer_is_not_trusted_above_a_function_that_keeps_none)
{
	sh("echo 'void idle(void); int main(void) { prctl(0x59616d61, -1L); puts(\"ready\"); "
	   "fflush(0); idle(); return 1; }' | "
	   "gcc -c -include stdio.h -include sys/prctl.h -fno-omit-frame-pointer -o main.o -xc - "
	   "&& "
	   "echo 'int rest(void) { return pause() + 1; } void idle(void) { for (;;) rest(); }' | "
	   "gcc -O1 -fno-inline -fomit-frame-pointer -fno-asynchronous-unwind-tables "
	   "-include unistd.h -o idle main.o -xc - && objcopy -N idle idle");
	require_stacks("./idle", " rest [?] $", PROC_STACK_NO_RULE);
}
