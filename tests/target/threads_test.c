/* SPDX-License-Identifier: BSD-2-Clause */
/* Threads' names, states and sets of registers, alive and in cores. */
#include "control/subjects.h"
#include "support/crew.h"
#include "target/core_checks.h"

static char *name_of(struct proc_handle *handle, pid_t tid)
{
	char name[PROC_THREAD_NAME_MAX];
	REQUIRE_OK(proc_get_thread_name(handle, tid, name, sizeof(name)));
	return format("%s", name);
}

static void check_names(struct proc_handle *handle, enum crew_form form)
{
	char name[4];
	if (form == CREW_ALIVE) {
		ATF_REQUIRE_STREQ("a) R (\033 fifteen", name_of(handle, crew.tids[1]));
		ATF_REQUIRE_STREQ("crew", name_of(handle, crew.tids[2]));
	} else {
		REQUIRE_FAILS(proc_get_thread_name(handle, crew.tids[1], name, sizeof(name)), -1,
			      ENODATA, "core file");
		ATF_REQUIRE_EQ(PROC_THREAD_DUMPED, proc_get_thread_state(handle, 0));
	}

	if (form == CREW_BY_GDB) {
		REQUIRE_FAILS(proc_get_thread_name(handle, crew.tids[0], name, sizeof(name)), -1,
			      ENODATA, "debugger");
	} else {
		REQUIRE_OK(proc_get_thread_name(handle, crew.tids[0], name, sizeof(name)));
		ATF_REQUIRE_STREQ("cap", name);
	}
	REQUIRE_FAILS(proc_get_thread_name(handle, getpid(), name, sizeof(name)), -1, ESRCH,
		      "no thread");
	REQUIRE_FAILS(proc_get_thread_state(handle, getpid()), -1, ESRCH, "no thread");
	ATF_REQUIRE_ERRNO(ESRCH, proc_get_thread_state(handle, -1) == -1);
	ATF_REQUIRE_ERRNO(EINVAL, proc_get_thread_name(handle, 0, NULL, 1) == -1);
}

TEST(name_is_what_the_thread_chose_or_an_error)
{
	crew_build("gcc", "");
	crew_start("./crew");
	crew_ask(0, "name captain");
	crew_ask(1, "name a) R (\033 fifteen and more");
	struct proc_handle *reader = attach(crew.process.pid, PATTACH_RDONLY);
	crew_settle();
	check_names(reader, CREW_ALIVE);
	ATF_REQUIRE_EQ(PROC_THREAD_SLEEPING, proc_get_thread_state(reader, crew.tids[1]));
	crew_check_every_form(check_names);
	ATF_REQUIRE_ERRNO(ESRCH, proc_get_thread_state(reader, crew.tids[1]) == -1);
	proc_free(reader);
}

static void await_letter(pid_t pid, char letter)
{
	sh("until grep -q '^State:.%c' /proc/%d/status; do :; done", letter, pid);
}

TEST(state_follows_the_thread)
{
	struct proc_handle *self = attach(getpid(), PATTACH_RDONLY);
	ATF_REQUIRE_EQ(PROC_THREAD_RUNNING, proc_get_thread_state(self, gettid()));
	proc_free(self);

	struct proc_handle *handle;
	char *const argv[] = { "sleep", "100", NULL };
	REQUIRE_OK(proc_create(argv[0], argv, NULL, NULL, NULL, &handle));
	ATF_REQUIRE_EQ(PROC_THREAD_TRACED, proc_get_thread_state(handle, 0));
	ATF_REQUIRE_STREQ("sleep", name_of(handle, 0));
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));

	crew_build("gcc", "");
	crew_start("./crew");
	pid_t pid = crew.process.pid;
	handle = attach(pid, PATTACH_RDONLY);
	kill(pid, SIGSTOP);
	await_letter(pid, 'T');
	ATF_REQUIRE_EQ(PROC_THREAD_STOPPED, proc_get_thread_state(handle, pid));
	kill(pid, SIGKILL);
	await_letter(pid, 'Z');
	ATF_REQUIRE_EQ(PROC_THREAD_EXITED, proc_get_thread_state(handle, pid));
	proc_free(handle);
}

/* Where each set has a register that a sleeping thread keeps: the stack pointer, MXCSR and so on.
 */
static const struct kept {
	int model;
	unsigned type;
	size_t offset;
	size_t size;
} kept[] = {
	{ PR_MODEL_LP64, NT_PRSTATUS, 0, 80 },	   { PR_MODEL_LP64, NT_PRSTATUS, 152, 64 },
	{ PR_MODEL_LP64, NT_FPREGSET, 160, 256 },  { PR_MODEL_LP64, NT_X86_XSTATE, 160, 256 },
	{ PR_MODEL_ILP32, NT_PRSTATUS, 60, 8 },	   { PR_MODEL_ILP32, NT_FPREGSET, 0, 2 },
	{ PR_MODEL_ILP32, NT_PRXFPREG, 160, 128 }, { PR_MODEL_ILP32, NT_386_TLS, 0, 48 },
};

static struct regset {
	ssize_t size;
	char bytes[512];
} alive[CREW_SIZE][COUNT(kept)];

/* Gives each thread other values in its vector registers. */
static void mark(struct proc_handle *handle, size_t thread)
{
	unsigned type = proc_getmodel(handle) == PR_MODEL_LP64 ? NT_FPREGSET : NT_PRXFPREG;
	char area[512];
	ATF_REQUIRE_EQ(sizeof(area),
		       proc_get_regset(handle, crew.tids[thread], type, area, sizeof(area)));
	memset(area + 160, 'a' + (int)thread, 128);
	REQUIRE_OK(proc_set_regset(handle, crew.tids[thread], type, area, sizeof(area)));
}

static void check_regset(struct proc_handle *handle, enum crew_form form, size_t thread,
			 size_t index)
{
	const struct kept *part = &kept[index];
	struct regset *truth = &alive[thread][index];
	struct regset set;
	set.size = proc_get_regset(handle, crew.tids[thread], part->type, set.bytes,
				   sizeof(set.bytes));
	if (form == CREW_ALIVE)
		*truth = set;
	if (truth->size < 0 && part->type == NT_X86_XSTATE) /* the processor has none */
		return;
	ATF_REQUIRE_MSG(set.size == truth->size && set.size > 0, "type %#x: %s", part->type,
			proc_errmsg());
	ATF_REQUIRE_MSG(memcmp(set.bytes + part->offset, truth->bytes + part->offset, part->size) ==
				0,
			"type %#x differs", part->type);
}

static void check_regsets(struct proc_handle *handle, enum crew_form form)
{
	for (size_t thread = 0; thread < CREW_SIZE; thread++) {
		if (form == CREW_ALIVE)
			mark(handle, thread);

		/* gdb chooses other sets, and sizes of its own. */
		for (size_t i = 0; i < COUNT(kept); i++)
			if (kept[i].model == proc_getmodel(handle) &&
			    (form != CREW_BY_GDB || kept[i].type == NT_PRSTATUS))
				check_regset(handle, form, thread, i);
	}
	REQUIRE_FAILS(proc_get_regset(handle, 0, NT_ARM_TLS, NULL, 0), -1, ENODATA,
		      "no registers of type");
	REQUIRE_FAILS(proc_get_regset(handle, getpid(), NT_PRSTATUS, NULL, 0), -1, ESRCH,
		      "no thread");
}

TEST_BOTH(core_has_the_sets_of_registers_that_ptrace_gave)
{
	crew_build(cc, "");
	crew_start("./crew");
	crew_check_to_death(check_regsets);
}

TEST(set_that_was_cut_off_is_lost)
{
	crew_build("gcc", "");
	crew_start("./crew");
	core_by_death(&crew.process, SIGABRT, "dump");
	ATF_REQUIRE_EQ(0, truncate("dump", (off_t)note_offset("dump", NT_FPREGSET) + 100));
	struct proc_handle *handle = open_core("dump", NULL);
	ATF_REQUIRE(proc_get_regset(handle, 0, NT_PRSTATUS, NULL, 0) > 0);
	REQUIRE_FAILS(proc_get_regset(handle, 0, NT_FPREGSET, NULL, 0), -1, ENODATA, "truncated");
	proc_free(handle);
}
