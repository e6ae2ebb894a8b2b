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

/* glibc's hand-written unwind data has some mistakes, so allow one difference in a thousand. */
static void require_agreement(step_f *step, const char *choice)
{
	struct tally tally = compare("libc.so.6", step, choice);
	ATF_REQUIRE(tally.right > tally.compared / 2);
	ATF_REQUIRE(tally.wrong <= tally.compared / 1000);
}

TEST(return_addresses_in_glibc_have_the_frames_that_its_unwind_data_gives)
{
	require_agreement(rule_file_return, "last == \"call\"");
}

TEST(other_instructions_have_them_too)
{
	require_agreement(rule_file_step, "NR % 23 == 0 && $0 !~ /nop|xchg +%ax/");
}
