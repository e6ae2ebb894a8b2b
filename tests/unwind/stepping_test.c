/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Stacks at every instruction of a run. Set $STEP_COMPILER, such as to "clang -O1 -m32", to try any
 * other build from its very first instruction; or $STEP_COMMAND for another program.
 */
#include "unwind/stepper.h"

/*
 * Where the old stack is gone and the new one is not yet in place, a walk may stop early or guess.
 * So it may in musl's sigsetjmp(), which has taken its return address off the stack.
 */
#define SWITCHES "swapcontext|setcontext|_*(sig)?(set|long)jmp|_Unwind_(RaiseException|Resume)"

#define MAX_STEPS 400000

static struct step_tally step_tour(const char *compiler, enum step_start start, const char *excused)
{
	sh("%s -pthread -o tour $FIXTURES/unwind/tour.c", compiler);
	return step_through("./tour", start, MAX_STEPS, excused);
}

static void check_tour(const char *compiler, enum step_start start)
{
	struct step_tally tally = step_tour(compiler, start, SWITCHES);
	ATF_CHECK(tally.steps > 3000 && tally.steps < MAX_STEPS);
	ATF_CHECK_MSG(tally.wrong == 0 && tally.incomplete == 0, "%s: %zu wrong, %zu incomplete",
		      compiler, tally.wrong, tally.incomplete);
}

TEST(from_the_loader_to_the_exit)
{
	check_tour("gcc -O2 -Wl,-z,lazy", FROM_LOADER);
}

TEST(stubs_of_gnu_ld)
{
	check_tour("gcc -O0 -fcf-protection -Wl,-z,lazy,-z,ibtplt", FROM_ENTRY);
	check_tour("gcc -O2 -fno-plt -fno-omit-frame-pointer", FROM_ENTRY);
}

TEST(stubs_of_lld_and_mold)
{
	check_tour("clang -O2 -fuse-ld=lld -Wl,-z,lazy", FROM_ENTRY);
	check_tour("clang -O0 -fomit-frame-pointer -fuse-ld=mold -Wl,-z,lazy", FROM_ENTRY);
}

TEST(static_program_with_indirect_functions)
{
	check_tour("gcc -O2 -static -fuse-ld=lld", FROM_LOADER);
}

TEST(exceptions_and_stubs_of_gold)
{
	check_tour("g++ -O2 -fno-omit-frame-pointer -fuse-ld=gold -Wl,-z,lazy", FROM_ENTRY);
}

TEST(i386_program)
{
	check_tour("gcc -O2 -m32 -Wl,-z,lazy", FROM_ENTRY);
}

TEST(musl_has_no_unwind_data)
{
	check_tour("musl-gcc -O2 -static", FROM_LOADER);
}

TEST(a_signal_at_each_instruction)
{
	const char *compiler = "gcc -O2 -m32 -DINTERRUPTED -fuse-ld=lld -Wl,-z,lazy";
	struct step_tally tally = step_tour(compiler, FROM_ENTRY, SWITCHES);
	ATF_CHECK_EQ(0, tally.wrong);
	ATF_CHECK(tally.incomplete < tally.steps / 100);
}

TEST(symbols_make_up_for_unwind_data)
{
	check_tour("clang -O2 -fno-asynchronous-unwind-tables -fno-unwind-tables -Wl,-z,now",
		   FROM_ENTRY);
}

TEST(without_either_a_walk_is_still_never_wrong)
{
	const char *const compilers[] = {
		"gcc -O2 -s -Wl,-z,now -fno-asynchronous-unwind-tables -fno-omit-frame-pointer",
		"gcc -O2 -s -Wl,-z,now -fno-asynchronous-unwind-tables -m32",
		"musl-gcc -O2 -s",
	};
	for (size_t i = 0; i < COUNT(compilers); i++) {
		struct step_tally tally = step_tour(compilers[i], FROM_ENTRY, SWITCHES);
		ATF_CHECK_EQ_MSG(0, tally.wrong, "%s", compilers[i]);
		ATF_CHECK(tally.incomplete < tally.steps);
	}
}

TEST(generated_code_that_keeps_no_frame_pointer_is_a_guess)
{
	struct step_tally tally = step_tour(
		"gcc -O2 -DGENERATED -fno-omit-frame-pointer -Wl,-z,now", FROM_ENTRY, SWITCHES);
	ATF_CHECK_EQ(0, tally.wrong);
	ATF_CHECK(tally.incomplete > 10 && tally.incomplete < 150);
}

/* A walk may stop where Go has switched to a thread's own stack. Its signals would fake calls. */
TEST(go_is_never_wrongly_complete)
{
	sh("GOCACHE=$PWD/cache GOPROXY=off GOTOOLCHAIN=local go build -ldflags=-s -o tour "
	   "$FIXTURES/unwind/tour.go");
	setenv("GODEBUG", "asyncpreemptoff=1", 1);
	struct step_tally tally = step_through("./tour", FROM_GO_MAIN, 40000, SWITCHES);
	ATF_CHECK_EQ(0, tally.wrong);
	ATF_CHECK(tally.steps - tally.incomplete > 1000);
}

TEST(chosen_build_or_command)
{
	const char *command = getenv("STEP_COMMAND");
	const char *compiler = getenv("STEP_COMPILER");
	if (command != NULL)
		ATF_CHECK_EQ(0, step_through(command, FROM_ENTRY, MAX_STEPS, SWITCHES).wrong);
	else
		check_tour(compiler != NULL ? compiler : "musl-gcc -O0 -static", FROM_LOADER);
}
