/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What all test programs share. kyua runs each case in a new process and an empty folder, and kills
 * what it leaves behind. A helper that fails ends the case.
 */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <atf-c.h>
#include <errno.h>
#include <inttypes.h>
#include <libproc_ext.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PRINTF(string, first) __attribute__((format(printf, string, first)))
#define COUNT(array)	      (sizeof(array) / sizeof((array)[0]))

/* TEST(name) { ... } defines and registers a case; a program needs nothing else. */
#define TEST(name)	TEST_WITH(name, "timeout", "120")
#define ROOT_TEST(name) TEST_WITH(name, "require.user", "root")
#define TEST_WITH(name, key, value)                                                                \
	ATF_TC(name);                                                                              \
	ATF_TC_HEAD(name, tc)                                                                      \
	{                                                                                          \
		atf_tc_set_md_var(tc, key, "%s", value);                                           \
	}                                                                                          \
	static atf_error_t add_##name(atf_tp_t *tp)                                                \
	{                                                                                          \
		ATF_TP_ADD_TC(tp, name);                                                           \
		return atf_no_error();                                                             \
	}                                                                                          \
	__attribute__((constructor)) static void register_##name(void)                             \
	{                                                                                          \
		register_test(add_##name);                                                         \
	}                                                                                          \
	ATF_TC_BODY(name, tc)

void register_test(atf_error_t (*add)(atf_tp_t *));

/* Requires that a call of the library gives 0, and shows its explanation otherwise. */
#define REQUIRE_OK(call) ATF_REQUIRE_MSG((call) == 0, "%s: %s", #call, proc_errmsg())

#define REQUIRE_HEX(expected, actual) require_hex(expected, actual, #actual, __FILE__, __LINE__)
#define REQUIRE_CONTAINS(text, part)  require_contains(text, part, __FILE__, __LINE__)

void require_hex(uint64_t expected, uint64_t actual, const char *what, const char *file, int line);
void require_contains(const char *text, const char *part, const char *file, int line);

/* Strings from these helpers last for the whole case, and are not to be freed. */
char *format(const char *pattern, ...) PRINTF(1, 2);

/*
 * Runs a shell command that must succeed, and returns its output less the last newline. Its
 * environment has $FIXTURES (tests/fixtures), $SOURCE_DIR and $BUILD_DIR, and proctool in $PATH.
 */
char *sh(const char *pattern, ...) PRINTF(1, 2);

/* A child process with pipes to its standard input and output. */
struct target {
	pid_t pid;
	FILE *input;
	FILE *output;
};

/* Runs "exec COMMAND" in a shell. Read a line before attaching, to know that it is running. */
struct target target_start(const char *pattern, ...) PRINTF(1, 2);

/* Returns its next line, less the newline. */
char *target_line(struct target *target);

/* Sends a line, and returns the line that answers it. */
char *target_ask(struct target *target, const char *pattern, ...) PRINTF(2, 3);

/* The same for an answer that is a hexadecimal number other than 0. */
uint64_t target_ask_addr(struct target *target, const char *pattern, ...) PRINTF(2, 3);

/* Kills and reaps it. */
void target_stop(struct target *target);

/* Builds tests/fixtures/puppet.c as ./puppet. `compiler` has the flags and any more sources. */
void puppet_build(const char *compiler);

/* Starts a command that runs a puppet, and waits until it is ready. */
struct target puppet_start(const char *command);

struct proc_handle *attach(pid_t pid, int flags);

/* Returns proc_addr2sym()'s name, or "" if it has none. */
char *name_at(struct proc_handle *handle, uint64_t addr);

/* Returns proc_name2sym()'s address, which must exist. */
uint64_t addr_of(struct proc_handle *handle, const char *object, const char *symbol);

size_t open_descriptors(void);

/* A seeded generator for property tests. */
uint64_t next_random(uint64_t *state);

#endif
