/* SPDX-License-Identifier: BSD-2-Clause */
/* The thread pointer and thread-local variables. Each thread tells where its own are. */
#include <link.h>

#include "control/subjects.h"
#include "support/crew.h"

#define LINKED "-DLINKED -DLOADS -L. -llinked -Wl,-rpath,\"$PWD\""

/* An `addr` of 0 is a variable that the thread has no copy of. */
static struct expectation {
	size_t thread;
	const char *object;
	const char *symbol;
	uint64_t addr;
} expected[64];
static size_t expected_count;
static uint64_t pointers[CREW_SIZE];

static void expect(size_t thread, const char *object, const char *symbol, const char *command)
{
	ATF_REQUIRE(expected_count < COUNT(expected));
	expected[expected_count++] =
		(struct expectation){ thread, object, symbol,
				      command != NULL ? crew_ask(thread, command) : 0 };
}

static void expect_in_all(const char *object, const char *symbol, const char *command)
{
	for (size_t i = 0; i < CREW_SIZE; i++)
		expect(i, object, symbol, command);
}

static void start_crew(const char *command)
{
	crew_start(command);
	for (size_t i = 0; i < CREW_SIZE; i++)
		pointers[i] = crew_ask(i, "pointer");
	expect_in_all(PROC_THE_PROGRAM, "crew_local", "local");
	expect_in_all(PROC_EVERY_OBJECT, "crew_aligned", "aligned");
}

static void check(struct proc_handle *handle, enum crew_form form)
{
	uint64_t pointer;
	if (form == CREW_BY_GDB && proc_getmodel(handle) == PR_MODEL_ILP32 &&
	    proc_get_regset(handle, 0, NT_386_TLS, NULL, 0) < 0) {
		REQUIRE_FAILS(proc_get_thread_pointer(handle, 0, &pointer), -1, ENODATA, "gdb");
		return;
	}
	for (size_t i = 0; i < CREW_SIZE; i++) {
		REQUIRE_OK(proc_get_thread_pointer(handle, crew.tids[i], &pointer));
		REQUIRE_HEX(pointers[i], pointer);
	}
	for (const struct expectation *at = expected; at < expected + expected_count; at++) {
		GElf_Sym sym = { 0 };
		int result =
			proc_name2tls(handle, crew.tids[at->thread], at->object, at->symbol, &sym);
		ATF_REQUIRE_MSG(at->addr != 0 ? result == 0 : result == -1 && errno == ENXIO,
				"expectation %td, form %d: %s", at - expected, form, proc_errmsg());
		REQUIRE_HEX(at->addr, sym.st_value);
	}
}

/* Thread 2 never uses the library that is loaded. */
static void start_with_libraries(const char *compiler, const char *command, bool is_lazy)
{
	crew_build_library(compiler, "linked");
	sh("cp liblinked.so libloaded.so");
	crew_build(compiler, LINKED);
	start_crew(command);
	expect_in_all("liblinked", "local_variable", "linked");
	crew_ask(1, "open ./libloaded.so");
	expect(0, "libloaded", "local_variable", "use");
	expect(1, "libloaded", "local_variable", "use");
	if (is_lazy)
		expect(2, "libloaded", "local_variable", NULL);
}

TEST(glibc)
{
	start_with_libraries("gcc", "./crew", true);
	expect_in_all(PROC_EVERY_OBJECT, "errno", "errno");
	crew_check_every_form(check);
}

TEST(glibc_32)
{
	start_with_libraries("gcc -m32", "./crew", true);
	expect_in_all("libc", "errno", "errno");
	crew_check_every_form(check);
}

TEST(program_that_the_loader_was_asked_to_run)
{
	start_with_libraries("clang -fuse-ld=lld", "/lib64/ld-linux-x86-64.so.2 ./crew", true);
	crew_check_to_death(check);
}

/* musl gives every thread its block at once, so the handle knows it before the thread asks. */
TEST(musl)
{
	start_with_libraries("musl-gcc", "./crew", false);
	struct proc_handle *handle = attach(crew.process.pid, 0);
	GElf_Sym sym;
	REQUIRE_OK(proc_name2tls(handle, crew.tids[2], "libloaded", "local_variable", &sym));
	proc_free(handle);
	REQUIRE_HEX(crew_ask(2, "use"), sym.st_value);
	crew_check_to_death(check);
}

TEST(static_programs)
{
	static const char *const compilers[] = {
		"gcc -static",	    "gcc -static-pie",		 "gcc -m32 -static",
		"musl-gcc -static", "gcc -static -fuse-ld=gold", "gcc -static -fuse-ld=mold"
	};
	for (size_t i = 0; i < COUNT(compilers); i++) {
		expected_count = 0;
		crew_build(compilers[i], "");
		start_crew("./crew");
		crew_check_to_death(check);
	}
}

static void check_first_link(struct proc_handle *handle, enum crew_form form)
{
	check(handle, form);
	struct r_debug list;
	ATF_REQUIRE_EQ(sizeof(list), proc_read(handle, &list, sizeof(list),
					       addr_of(handle, "a.out", "_r_debug")));
	ATF_REQUIRE(list.r_map != NULL && proc_link_map_object(handle, (uintptr_t)list.r_map) ==
						  proc_find_object(handle, "a.out"));
}

/* gdb names even a static program by its link map. */
TEST(static_program_that_loads_a_library)
{
	crew_build_library("gcc -nostdlib -ftls-model=initial-exec", "initial");
	crew_build("gcc -static", "-DLOADS 2>/dev/null");
	start_crew("./crew");
	crew_ask(0, "open ./libinitial.so");
	expect_in_all("libinitial", "local_variable", "use");
	crew_check_to_death(check_first_link);
}

/* Such a library never gets into the thread's vector of blocks. */
TEST(loaded_library_in_spare_static_storage)
{
	crew_build_library("gcc -ftls-model=initial-exec", "initial");
	crew_build_library("gcc -mtls-dialect=gnu2", "described");
	crew_build("gcc", "-DLOADS");
	start_crew("./crew");
	crew_ask(0, "open ./libinitial.so");
	expect_in_all("libinitial", "local_variable", "use");
	crew_ask(0, "open ./libdescribed.so");
	expect_in_all("libdescribed", "local_variable", "use");
	crew_check_to_death(check);
}

TEST(namespaces_have_their_own_copies)
{
	crew_build_library("gcc", "twice");
	crew_build("gcc", "-DLOADS");
	start_crew("./crew");
	crew_ask(0, "open ./libtwice.so");
	expect_in_all("LM0`libtwice", "local_variable", "use");
	crew_ask(0, "mopen ./libtwice.so");
	expect_in_all("LM1`libtwice", "local_variable", "use");
	crew_check_to_death(check);
}

static void check_reused_id(const char *compiler)
{
	crew_build_library(compiler, "first");
	sh("cp libfirst.so libsecond.so");
	crew_build(compiler, "-DLOADS");
	start_crew("./crew");
	crew_ask(0, "open ./libfirst.so");
	crew_ask(1, "use");
	crew_ask(2, "use");
	crew_ask(0, "close");
	crew_ask(0, "open ./libsecond.so");
	expect(1, "libsecond", "local_variable", "use");
	expect(2, "libsecond", "local_variable", NULL);
	crew_check_to_death(check);
}

TEST(block_of_an_unloaded_library_is_not_given_to_the_next)
{
	check_reused_id("gcc");
}

TEST(block_of_an_unloaded_library_is_not_given_to_the_next_32)
{
	check_reused_id("gcc -m32");
}

/* The ids outgrow each thread's vector, and the first piece of glibc's list. */
TEST(hundred_libraries)
{
	crew_build_library("gcc", "0");
	sh("for i in $(seq 100); do cp lib0.so lib$i.so; done");
	crew_build("gcc", "-DLOADS");
	start_crew("./crew");
	for (int i = 1; i <= 100; i++)
		crew_ask(0, format("open ./lib%d.so", i));
	expect(1, "lib100.so", "local_variable", "use");
	expect(1, "lib99.so", "local_variable", NULL);
	expect(2, "lib100.so", "local_variable", NULL);
	crew_check_to_death(check);
}

static uint64_t link_map_addr;
static uint64_t loaded_addr;

static void check_by_link_map(struct proc_handle *handle, enum crew_form form)
{
	(void)form;
	const struct proc_object *object = proc_link_map_object(handle, link_map_addr);
	ATF_REQUIRE(object != NULL && object == proc_find_object(handle, "libloaded"));
	uint64_t offset = strtoull(sh("nm libloaded.so | grep local_variable"), NULL, 16);
	uint64_t addr;
	REQUIRE_OK(proc_tls_addr(handle, crew.tids[1], object, offset, &addr));
	REQUIRE_HEX(loaded_addr, addr);

	ATF_REQUIRE(proc_link_map_object(handle, 0) == proc_find_object(handle, "a.out"));
	ATF_REQUIRE_ERRNO(ENOENT, proc_link_map_object(handle, link_map_addr + 8) == NULL);
	REQUIRE_FAILS(proc_tls_addr(handle, 0, object, 4096, &addr), -1, EINVAL, "has only");
	REQUIRE_FAILS(proc_tls_addr(handle, 0, proc_find_object(handle, "[vdso]"), 0, &addr), -1,
		      EINVAL, "no thread-local storage");
	REQUIRE_FAILS(proc_tls_addr(handle, getpid(), object, 0, &addr), -1, ESRCH, "no thread");

	GElf_Sym sym;
	REQUIRE_FAILS(proc_name2tls(handle, 0, "a.out", "crew_global", &sym), -1, EINVAL,
		      "not thread-local");
	REQUIRE_FAILS(proc_name2tls(handle, 0, "a.out", "absent", &sym), -1, ENOENT, "no symbol");
	ATF_REQUIRE_ERRNO(EINVAL, proc_name2tls(handle, 0, NULL, "crew_local", &sym) == -1);
}

/* In both C libraries, what dlopen() returns is the link map. */
TEST(link_map_and_offset_lead_to_the_variable)
{
	static const char *const compilers[] = { "gcc", "musl-gcc" };
	for (size_t i = 0; i < COUNT(compilers); i++) {
		crew_build_library(compilers[i], "loaded");
		crew_build(compilers[i], "-DLOADS");
		crew_start("./crew");
		link_map_addr = crew_ask(0, "open ./libloaded.so");
		loaded_addr = crew_ask(1, "use");
		crew_check_to_death(check_by_link_map);
	}
}

static void stop(struct proc_handle *handle)
{
	REQUIRE_OK(proc_stop(handle));
	ATF_REQUIRE_EQ(PS_STOP, proc_wstatus(handle));
}

TEST(object_that_was_unloaded_has_no_variables)
{
	crew_build_library("gcc", "first");
	sh("cp libfirst.so libsecond.so");
	crew_build("gcc", "-DLOADS");
	crew_start("./crew");
	crew_ask(0, "open ./libfirst.so");
	struct proc_handle *handle = attach(crew.process.pid, 0);
	const struct proc_object *first = proc_find_object(handle, "libfirst");
	REQUIRE_OK(proc_continue(handle));
	crew_ask(0, "close");
	crew_ask(0, "open ./libsecond.so");
	uint64_t truth = crew_ask(1, "use");

	uint64_t addr;
	ATF_REQUIRE_ERRNO(EBUSY, proc_get_thread_pointer(handle, crew.tids[1], &addr) == -1);
	stop(handle);
	REQUIRE_FAILS(proc_tls_addr(handle, crew.tids[1], first, 0, &addr), -1, ENOENT,
		      "not loaded");
	GElf_Sym sym;
	REQUIRE_OK(proc_name2tls(handle, crew.tids[1], "libsecond", "local_variable", &sym));
	REQUIRE_HEX(truth, sym.st_value);
	proc_free(handle);
}

TEST(variables_are_found_while_the_loader_is_busy)
{
	start_with_libraries("gcc", "./crew", true);
	struct proc_handle *handle = attach(crew.process.pid, 0);
	unsigned long saved;
	REQUIRE_OK(
		proc_bkptset(handle, addr_of(handle, PROC_THE_LOADER, "_dl_debug_state"), &saved));
	REQUIRE_OK(proc_continue(handle));
	fputs("0 open libm.so.6\n", crew.process.input);
	fflush(crew.process.input);
	ATF_REQUIRE_EQ(PS_STOP, proc_wstatus(handle));

	rd_event_msg_t message;
	ATF_REQUIRE_EQ(RD_OK, rd_event_getmsg(proc_rdagent(handle), &message));
	ATF_REQUIRE_EQ(RD_ADD, message.u.state);
	check(handle, CREW_ALIVE);
	proc_free(handle);
}

/* libc describes its loader's layout for libthread_db: bits, count and offset. */
TEST(marks_of_dynamic_storage_in_other_versions_of_glibc)
{
	start_with_libraries("gcc", "./crew", true);
	uint64_t link = crew_ask(0, "open ./libloaded.so");
	struct proc_handle *handle = attach(crew.process.pid, 0);
	uint32_t field[3];
	uint64_t addr = addr_of(handle, PROC_EVERY_OBJECT, "_thread_db_link_map_l_tls_offset");
	ATF_REQUIRE_EQ(sizeof(field), proc_read(handle, field, sizeof(field), addr));
	for (int64_t mark = -2; mark <= 1; mark++) {
		ATF_REQUIRE_EQ(sizeof(mark),
			       proc_write(handle, &mark, sizeof(mark), link + field[2]));
		check(handle, CREW_ALIVE);
	}
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

TEST(damaged_records_give_no_address)
{
	crew_build_library("gcc", "loaded");
	crew_build("gcc", "-DLOADS");
	crew_start("./crew");
	uint64_t link = crew_ask(0, "open ./libloaded.so");
	uint64_t pointer = crew_ask(1, "pointer");
	crew_ask(0, "use");
	crew_ask(1, "use");
	struct proc_handle *handle = attach(crew.process.pid, 0);

	static const uint64_t zeroes[140];
	GElf_Sym sym;
	ATF_REQUIRE_EQ(8, proc_write(handle, zeroes, 8, pointer));
	REQUIRE_FAILS(proc_name2tls(handle, crew.tids[1], "libloaded", "local_variable", &sym), -1,
		      ENOEXEC, "does not point to a thread");
	ATF_REQUIRE_EQ(sizeof(zeroes), proc_write(handle, zeroes, sizeof(zeroes), link + 40));
	REQUIRE_FAILS(proc_name2tls(handle, crew.tids[0], "libloaded", "local_variable", &sym), -1,
		      ENOEXEC, "damaged");
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

TEST(first_instruction_has_no_storage_and_a_reader_no_registers)
{
	crew_build("gcc -m32", "");
	char *const argv[] = { "./crew", NULL };
	struct proc_handle *handle;
	REQUIRE_OK(proc_create(argv[0], argv, NULL, NULL, NULL, &handle));
	uint64_t pointer = 1;
	GElf_Sym sym;
	REQUIRE_OK(proc_get_thread_pointer(handle, 0, &pointer));
	REQUIRE_HEX(0, pointer);
	REQUIRE_FAILS(proc_name2tls(handle, 0, "a.out", "crew_local", &sym), -1, ENXIO, "yet");
	REQUIRE_FAILS(proc_set_thread_pointer(handle, 0, 4096), -1, ENXIO, "yet");

	struct proc_handle *reader = attach(proc_getpid(handle), PATTACH_RDONLY);
	REQUIRE_FAILS(proc_name2tls(reader, 0, "a.out", "crew_local", &sym), -1, EPERM,
		      "read-only");
	REQUIRE_FAILS(proc_set_thread_pointer(reader, 0, 4096), -1, EPERM, "read-only");
	proc_free(reader);
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

/* Thread 1 borrows the storage of thread 2, which sleeps meanwhile. */
static void check_writing(const char *compiler)
{
	crew_build(compiler, "");
	crew_start("./crew");
	uint64_t pointer = crew_ask(2, "pointer");
	uint64_t variable = crew_ask(2, "local");
	crew_settle();
	struct proc_handle *handle = attach(crew.process.pid, 0);
	REQUIRE_FAILS(proc_set_thread_pointer(handle, crew.tids[1], UINT64_MAX), -1, EINVAL, "");
	REQUIRE_OK(proc_set_thread_pointer(handle, crew.tids[1], pointer));
	REQUIRE_OK(proc_continue(handle));
	REQUIRE_HEX(variable, crew_ask(1, "local"));
	proc_free(handle);
	REQUIRE_HEX(pointer, crew_ask(1, "pointer"));
}

TEST(thread_runs_with_the_pointer_that_was_written)
{
	check_writing("gcc");
}

TEST(thread_runs_with_the_pointer_that_was_written_32)
{
	check_writing("gcc -m32");
}
