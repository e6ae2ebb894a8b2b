/* SPDX-License-Identifier: BSD-2-Clause */
/* Strings, arguments and the environment, alive and in cores. */
#include "control/subjects.h"
#include "support/cores.h"
#include "support/crew.h"

#define LONG_SIZE 4100 /* more than a page */

static uint64_t short_addr, long_addr, edge_addr;

static void require_string(struct proc_handle *handle, uint64_t addr, size_t size, const char *text,
			   enum proc_string_end end)
{
	char *buffer = malloc(size);
	enum proc_string_end actual;
	ssize_t length = proc_read_string(handle, buffer, size, addr, &actual);
	ATF_REQUIRE_MSG(length == (ssize_t)strlen(text), "%zd: %s", length, proc_errmsg());
	ATF_REQUIRE_STREQ(text, buffer);
	ATF_REQUIRE_EQ(end, actual);
	free(buffer);
}

static void check_strings(struct proc_handle *handle, enum crew_form form)
{
	(void)form;
	require_string(handle, short_addr, 100, "hello", PROC_STRING_WHOLE);
	require_string(handle, short_addr, 6, "hello", PROC_STRING_WHOLE);
	require_string(handle, short_addr, 5, "hell", PROC_STRING_TOO_LONG);
	require_string(handle, short_addr, 1, "", PROC_STRING_TOO_LONG);
	require_string(handle, short_addr + 5, 1, "", PROC_STRING_WHOLE);
	require_string(handle, long_addr, 1 << 20, format("%0*d", LONG_SIZE, 7), PROC_STRING_WHOLE);
	require_string(handle, edge_addr, 100, "edge", PROC_STRING_UNREADABLE);
	require_string(handle, edge_addr, 5, "edge", PROC_STRING_UNREADABLE);
	require_string(handle, edge_addr, 4, "edg", PROC_STRING_TOO_LONG);
	require_string(handle, edge_addr - 1, 100, "", PROC_STRING_WHOLE);

	char buffer[8] = "old";
	ATF_REQUIRE_ERRNO(EFAULT, proc_read_string(handle, buffer, sizeof(buffer), edge_addr + 4,
						   NULL) == -1);
	ATF_REQUIRE_STREQ("", buffer);
	ATF_REQUIRE_ERRNO(EFAULT,
			  proc_read_string(handle, buffer, sizeof(buffer), UINT64_MAX, NULL) == -1);
	ATF_REQUIRE_ERRNO(EINVAL, proc_read_string(handle, buffer, 0, short_addr, NULL) == -1);
}

TEST(string_says_how_it_ends)
{
	crew_build("gcc", "");
	crew_start("./crew");
	short_addr = crew_ask(0, "copy hello");
	long_addr = crew_ask(0, format("copy %0*d", LONG_SIZE, 7));
	edge_addr = crew_ask(0, "edge edge");
	struct proc_handle *reader = attach(crew.process.pid, PATTACH_RDONLY);
	check_strings(reader, CREW_ALIVE);
	proc_free(reader);
	crew_check_to_death(check_strings);
}

/* Each string has a bar after it. NULL is a failure. */
static const char *args, *initial, *current;

static int append(void *list, const char *string)
{
	*(char **)list = format("%s%s|", *(char **)list, string);
	return 0;
}

static const char *args_of(struct proc_handle *handle)
{
	const char *list = "";
	REQUIRE_OK(proc_visit_args(handle, append, &list));
	return list;
}

static const char *env_of(struct proc_handle *handle, enum proc_env which)
{
	const char *list = "";
	REQUIRE_OK(proc_visit_env(handle, which, append, &list));
	return list;
}

static void check_lists(struct proc_handle *handle, enum crew_form form)
{
	(void)form;
	ATF_REQUIRE_STREQ(args, args_of(handle));
	ATF_REQUIRE_STREQ(initial, env_of(handle, PROC_ENV_INITIAL));
	if (current != NULL)
		ATF_REQUIRE_STREQ(current, env_of(handle, PROC_ENV_CURRENT));
	else
		REQUIRE_FAILS(proc_visit_env(handle, PROC_ENV_CURRENT, append, NULL), -1, ENOENT,
			      "initial");
}

/* The crew reorders argv, and these changes are made within envp, until the last outgrows it. */
static void start_and_change(const char *compiler, const char *loader)
{
	crew_build(compiler, "");
	crew_start(format("env -i A=1 'B=2 3' C= %s ./crew one '' 'x=y z' ''", loader));
	crew_ask(0, "putenv A");
	crew_ask(0, "putenv B=new");
	crew_ask(0, format("putenv D=%0*d", LONG_SIZE, 7));
	args = format("%s%s./crew|one||x=y z||", loader, *loader != '\0' ? "|" : "");
	initial = "A=1|B=2 3|C=|";
	current = format("B=new|C=|D=%0*d|", LONG_SIZE, 7);
}

TEST(arguments_and_both_environments)
{
	start_and_change("gcc", "");
	crew_check_every_form(check_lists);
}

TEST(arguments_and_both_environments_in_other_builds)
{
	static const char *const compilers[] = { "gcc -m32 -no-pie", "musl-gcc", "gcc -static-pie",
						 "clang -fuse-ld=lld -z execstack" };
	for (size_t i = 0; i < COUNT(compilers); i++) {
		start_and_change(compilers[i], "");
		crew_check_to_death(check_lists);
	}
	start_and_change("gcc", "/lib64/ld-linux-x86-64.so.2");
	crew_check_to_death(check_lists);
}

TEST(stripped_static_program_has_only_its_initial_environment)
{
	start_and_change("musl-gcc -static -s", "");
	current = NULL;
	crew_check_to_death(check_lists);
}

TEST(empty_first_argument_and_no_environment)
{
	crew_build("gcc", "");
	crew_start("bash -c 'exec -c -a \"\" ./crew last'");
	args = "|last|";
	initial = current = "";
	crew_check_to_death(check_lists);
}

static int count(void *counter, const char *string)
{
	int *seen = counter;
	return ++*seen == 1 || strtol(string, NULL, 10) == *seen - 1 ? 0 : 77;
}

static void check_many(struct proc_handle *handle, enum crew_form form)
{
	(void)form;
	int seen = 0;
	ATF_REQUIRE_EQ(77, proc_visit_args(handle, count, &seen));
	ATF_REQUIRE_EQ(50002, seen);
}

TEST(visitor_ends_a_long_list)
{
	crew_build("gcc", "");
	crew_start("./crew $(seq 50000) stop more");
	crew_check_to_death(check_many);
}

static void check_title(struct proc_handle *handle, enum crew_form form)
{
	ATF_REQUIRE_STREQ("crew: a title that is long|", args_of(handle));
	if (form != CREW_ALIVE)
		REQUIRE_FAILS(proc_visit_env(handle, PROC_ENV_INITIAL, append, NULL), -1, ENODATA,
			      "overwritten");
}

TEST(title_replaces_the_arguments)
{
	crew_build("gcc", "");
	crew_start("env -i FIRST=some-room SECOND=some-more-room ./crew one two");
	crew_ask(0, "title crew: a title that is long");
	crew_check_to_death(check_title);
}

TEST(target_without_a_stack_has_no_arguments)
{
	crew_build("gcc", "");
	crew_start("./crew");
	struct proc_handle *reader = attach(crew.process.pid, PATTACH_RDONLY);
	bool by_kernel = core_by_death(&crew.process, SIGABRT, "dump");
	struct proc_handle *file = proc_open_file("crew", NULL);
	for (int which = PROC_ENV_CURRENT; which <= PROC_ENV_INITIAL; which++) {
		ATF_REQUIRE_ERRNO(ESRCH, proc_visit_env(reader, which, append, NULL) == -1);
		ATF_REQUIRE_ERRNO(ESRCH, proc_visit_env(file, which, append, NULL) == -1);
	}
	ATF_REQUIRE_ERRNO(ESRCH, proc_visit_args(reader, append, NULL) == -1);
	ATF_REQUIRE_ERRNO(ESRCH, proc_visit_args(file, append, NULL) == -1);
	ATF_REQUIRE_ERRNO(EINVAL, proc_visit_env(reader, 2, append, NULL) == -1);
	proc_free(reader);
	proc_free(file);

	/* The kernel writes the stack last, and gdb the notes. */
	sh("truncate -s %s dump", by_kernel ? "-64K" : "100K");
	struct proc_handle *core = proc_open_core("dump", NULL);
	ATF_REQUIRE_MSG(core != NULL, "%s", proc_errmsg());
	ATF_REQUIRE_ERRNO(ENODATA, proc_visit_args(core, append, NULL) == -1);
	proc_free(core);
}
