/* SPDX-License-Identifier: BSD-2-Clause */
/* glibc's own libthread_db, through libproc_service. Each thread of the crew tells the truth. */
#include <libproc_service.h>
#include <proc_service.h>
#include <thread_db.h>

#include "support/crew.h"

#define REQUIRE_TD(call) REQUIRE_HEX(TD_OK, call)
#define PSADDR(addr)	 ((psaddr_t)(uintptr_t)(addr))

/* In i386's struct user_regs_struct and struct user_fpregs_struct */
#define I386_SP_OFFSET	60
#define I386_ST0_OFFSET 28

static struct truth {
	uint64_t self;
	uint64_t local;
	uint64_t loaded; /* 0 if the thread has not used the library */
} truths[CREW_SIZE];

static uint64_t link_map_addr; /* of the library, or 0 */

static void start(const char *compiler, bool loads)
{
	crew_build(compiler, loads ? "-DLOADS" : "");
	crew_start("./crew");
	for (size_t i = 0; i < CREW_SIZE; i++)
		truths[i] = (struct truth){ crew_ask(i, "self"), crew_ask(i, "local"), 0 };
	if (loads) {
		crew_build_library(compiler, "loaded");
		link_map_addr = crew_ask(0, "open ./libloaded.so");
		truths[1].loaded = crew_ask(1, "use");
	}
}

static uint64_t offset_of(const char *file, const char *symbol)
{
	return strtoull(sh("nm %s | grep -w %s", file, symbol), NULL, 16);
}

static void check_storage(const td_thrhandle_t *thread, const struct truth *truth)
{
	psaddr_t addr;
	REQUIRE_TD(td_thr_tlsbase(thread, 1, &addr));
	REQUIRE_HEX(truth->local, (uintptr_t)addr + offset_of("crew", "crew_local"));

	/* libthread_db takes the 32-bit mark of dynamic storage, -1, for an offset. */
	if (link_map_addr == 0 || (truth->loaded == 0 && truth->self <= UINT32_MAX))
		return;

	td_err_e result = td_thr_tls_get_addr(thread, PSADDR(link_map_addr),
					      offset_of("libloaded.so", "local_variable"), &addr);
	REQUIRE_HEX(truth->loaded != 0 ? TD_OK : TD_TLSDEFER, result);
	if (result == TD_OK)
		REQUIRE_HEX(truth->loaded, (uintptr_t)addr);
}

static int note_thread(const td_thrhandle_t *thread, void *threads)
{
	td_thrinfo_t info;
	REQUIRE_TD(td_thr_get_info(thread, &info));
	size_t i = 0;
	while (crew.tids[i] != info.ti_lid)
		ATF_REQUIRE(++i < CREW_SIZE);
	REQUIRE_HEX(truths[i].self, info.ti_tid);
	((td_thrhandle_t *)threads)[i] = *thread;
	return 0;
}

static void check_registers(struct proc_handle *handle, const td_thrhandle_t *thread, pid_t tid)
{
	prgregset_t words;
	if (proc_state(handle) == PS_RUN) {
		REQUIRE_HEX(TD_ERR, td_thr_getgregs(thread, words));
		return;
	}
	td_thrhandle_t mapped;
	REQUIRE_TD(td_ta_map_lwp2thr(thread->th_ta_p, tid, &mapped));
	ATF_REQUIRE_EQ(thread->th_unique, mapped.th_unique);
	REQUIRE_TD(td_thr_getgregs(thread, words));
	if (proc_getmodel(handle) == PR_MODEL_LP64) {
		ATF_REQUIRE_EQ(thread->th_unique,
			       PSADDR(((struct user_regs_struct *)words)->fs_base));
		return;
	}

	struct proc_regs regs;
	uint32_t sp;
	memcpy(&sp, (char *)words + I386_SP_OFFSET, sizeof(sp));
	REQUIRE_OK(proc_get_regs(handle, tid, &regs));
	REQUIRE_HEX(regs.sp, sp);
}

static void check_threads(struct proc_handle *handle, enum crew_form form)
{
	td_thragent_t *agent;
	td_thrhandle_t threads[CREW_SIZE] = { 0 };
	REQUIRE_TD(td_ta_new(ps_from_handle(handle), &agent));
	REQUIRE_TD(td_ta_thr_iter(agent, note_thread, threads, TD_THR_ANY_STATE,
				  TD_THR_LOWEST_PRIORITY, TD_SIGNO_MASK, TD_THR_ANY_USER_FLAGS));
	for (size_t i = 0; i < CREW_SIZE; i++) {
		ATF_REQUIRE_MSG(threads[i].th_unique != NULL, "thread %zu was not listed", i);
		check_storage(&threads[i], &truths[i]);

		/* gdb leaves the thread pointer of i386 out of its cores. */
		if (form != CREW_BY_GDB || proc_getmodel(handle) == PR_MODEL_LP64)
			check_registers(handle, &threads[i], crew.tids[i]);
	}
	REQUIRE_TD(td_ta_delete(agent));
}

TEST(thread_db_lists_threads_and_finds_their_storage)
{
	start("gcc", true);
	crew_check_every_form(check_threads);
}

TEST(thread_db_on_a_program_of_32_bits)
{
	start("gcc -m32", true);
	crew_check_to_death(check_threads);
}

TEST(thread_db_on_a_static_program)
{
	start("gcc -static", false);
	crew_check_to_death(check_threads);
}

TEST(read_only_handle_is_enough_for_threads_and_their_storage)
{
	start("gcc", true);
	struct proc_handle *handle = attach(crew.process.pid, PATTACH_RDONLY);
	check_threads(handle, CREW_ALIVE);
	proc_free(handle);
}

TEST(thread_db_knows_that_musl_is_not_for_it)
{
	start("musl-gcc", false);
	struct proc_handle *handle = attach(crew.process.pid, PATTACH_RDONLY);
	td_thragent_t *agent;
	REQUIRE_HEX(TD_NOLIBTHREAD, td_ta_new(ps_from_handle(handle), &agent));
	proc_free(handle);
}

TEST(memory_and_symbols)
{
	start("gcc", false);
	uint64_t text = crew_ask(0, "copy hello");
	uint64_t edge = crew_ask(0, "edge edge");
	struct proc_handle *handle = attach(crew.process.pid, 0);
	struct ps_prochandle *process = ps_from_handle(handle);
	ATF_REQUIRE_EQ(crew.process.pid, ps_getpid(process));

	char bytes[6];
	REQUIRE_HEX(PS_OK, ps_ptwrite(process, PSADDR(text), "j", 1));
	REQUIRE_HEX(PS_OK, ps_ptread(process, PSADDR(text), bytes, sizeof(bytes)));
	ATF_REQUIRE_STREQ("jello", bytes);
	REQUIRE_HEX(PS_BADADDR, ps_pdread(process, PSADDR(edge), bytes, sizeof(bytes)));
	REQUIRE_HEX(PS_BADADDR, ps_pdwrite(process, NULL, bytes, 1));

	psaddr_t addr;
	REQUIRE_HEX(PS_OK, ps_pglobal_lookup(process, NULL, "crew_global", &addr));
	REQUIRE_HEX(offset_of("crew", "crew_global"),
		    (uintptr_t)addr - proc_find_object(handle, "a.out")->bias);
	REQUIRE_HEX(PS_NOSYM, ps_pglobal_lookup(process, "libc.so.6", "absent", &addr));
	REQUIRE_HEX(PS_NOSYM, ps_pglobal_lookup(process, "libc.so.6", "errno", &addr));
	proc_free(handle);
}

TEST(registers_are_written_and_the_process_is_run)
{
	start("gcc", false);
	crew_settle();
	struct proc_handle *handle = attach(crew.process.pid, 0);
	struct ps_prochandle *process = ps_from_handle(handle);
	pid_t tid = crew.tids[1];

	prfpregset_t floats;
	REQUIRE_HEX(PS_OK, ps_lgetfpregs(process, tid, &floats));
	floats.xmm_space[0] = 0x1234;
	REQUIRE_HEX(PS_OK, ps_lsetfpregs(process, tid, &floats));
	floats.xmm_space[0] = 0;
	REQUIRE_HEX(PS_OK, ps_lgetfpregs(process, tid, &floats));
	REQUIRE_HEX(0x1234, floats.xmm_space[0]);

	prgregset_t words;
	REQUIRE_HEX(PS_BADLID, ps_lgetregs(process, getpid(), words));
	REQUIRE_HEX(PS_OK, ps_lgetregs(process, tid, words));
	((struct user_regs_struct *)words)->fs_base = truths[2].self;
	REQUIRE_HEX(PS_OK, ps_lsetregs(process, tid, words));
	REQUIRE_HEX(PS_OK, ps_pcontinue(process));
	REQUIRE_HEX(truths[2].local, crew_ask(1, "local"));

	REQUIRE_HEX(PS_ERR, ps_lgetregs(process, tid, words));
	REQUIRE_HEX(PS_BADLID, ps_lstop(process, getpid()));
	REQUIRE_HEX(PS_OK, ps_lstop(process, tid));
	ATF_REQUIRE_EQ(PS_STOP, proc_state(handle));
	REQUIRE_HEX(PS_OK, ps_pstop(process));

	REQUIRE_HEX(PS_BADLID, ps_lcontinue(process, getpid()));
	REQUIRE_HEX(PS_OK, ps_lcontinue(process, crew.tids[0]));
	REQUIRE_HEX(truths[0].local, crew_ask(0, "local"));
	REQUIRE_HEX(PS_OK, ps_pstop(process));
	REQUIRE_HEX(PS_OK, ps_lgetregs(process, crew.tids[0], words));
	proc_free(handle);
}

TEST(registers_of_32_bits_are_written_in_their_own_layout)
{
	start("gcc -m32", false);
	crew_settle();
	struct proc_handle *handle = attach(crew.process.pid, 0);
	struct ps_prochandle *process = ps_from_handle(handle);
	pid_t tid = crew.tids[1];

	prfpregset_t floats;
	REQUIRE_HEX(PS_OK, ps_lgetfpregs(process, tid, &floats));
	((char *)&floats)[I386_ST0_OFFSET] = 0x12;
	REQUIRE_HEX(PS_OK, ps_lsetfpregs(process, tid, &floats));
	REQUIRE_HEX(PS_OK, ps_lgetfpregs(process, tid, &floats));
	REQUIRE_HEX(0x12, ((char *)&floats)[I386_ST0_OFFSET]);

	prgregset_t words;
	struct proc_regs regs;
	const uint32_t sp = 0x1230;
	REQUIRE_HEX(PS_OK, ps_lgetregs(process, tid, words));
	memcpy((char *)words + I386_SP_OFFSET, &sp, sizeof(sp));
	REQUIRE_HEX(PS_OK, ps_lsetregs(process, tid, words));
	REQUIRE_OK(proc_get_regs(handle, tid, &regs));
	REQUIRE_HEX(sp, regs.sp);
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}
