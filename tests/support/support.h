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

#include "support/commands.h"

/* TEST(name) { ... } defines and registers a case; a program needs nothing else. */
#define TEST(name)	TEST_WITH(name, "timeout", test_seconds())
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

/* A case's time limit: $TEST_SECONDS on a slow machine, or else 120. */
const char *test_seconds(void);

/* Requires that a call of the library gives 0, and shows its explanation otherwise. */
#define REQUIRE_OK(call) ATF_REQUIRE_MSG((call) == 0, "%s: %s", #call, proc_errmsg())

#define REQUIRE_HEX(expected, actual) require_hex(expected, actual, #actual, __FILE__, __LINE__)
#define REQUIRE_CONTAINS(text, part)  require_contains(text, part, __FILE__, __LINE__)

void require_hex(uint64_t expected, uint64_t actual, const char *what, const char *file, int line);
void require_contains(const char *text, const char *part, const char *file, int line);

struct proc_handle *attach(pid_t pid, int flags);

/* Returns proc_addr2sym()'s name, or "" if it has none. */
char *name_at(struct proc_handle *handle, uint64_t addr);

/* Returns proc_name2sym()'s address, which must exist. */
uint64_t addr_of(struct proc_handle *handle, const char *object, const char *symbol);

size_t open_descriptors(void);

/* Builds docs/examples/NAME.c as ./NAME. */
void example_build(const char *name);

#endif
