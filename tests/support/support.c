/* SPDX-License-Identifier: BSD-2-Clause */
#include "support/support.h"

#include <dirent.h>

static atf_error_t (*tests[256])(atf_tp_t *);
static size_t test_count;

void register_test(atf_error_t (*add)(atf_tp_t *))
{
	if (test_count == COUNT(tests))
		abort();
	tests[test_count++] = add;
}

const char *test_seconds(void)
{
	const char *seconds = getenv("TEST_SECONDS");
	return seconds != NULL ? seconds : "120";
}

ATF_TP_ADD_TCS(tp)
{
	if (getenv("SOURCE_DIR") != NULL)
		setenv("FIXTURES", format("%s/tests/fixtures", getenv("SOURCE_DIR")), 1);
	for (size_t i = 0; i < test_count; i++) {
		atf_error_t error = tests[i](tp);
		if (atf_is_error(error))
			return error;
	}
	return atf_no_error();
}

void require_hex(uint64_t expected, uint64_t actual, const char *what, const char *file, int line)
{
	if (expected != actual)
		atf_tc_fail("%s:%d: %s is %#" PRIx64 ", not %#" PRIx64, file, line, what, actual,
			    expected);
}

void require_contains(const char *text, const char *part, const char *file, int line)
{
	if (text == NULL || strstr(text, part) == NULL)
		atf_tc_fail("%s:%d: no \"%s\" in \"%s\"", file, line, part, text ? text : "(null)");
}

void give_up(const char *reason)
{
	atf_tc_fail("%s", reason);
}

struct proc_handle *attach(pid_t pid, int flags)
{
	struct proc_handle *handle;
	REQUIRE_OK(proc_attach(pid, flags, &handle));
	return handle;
}

char *name_at(struct proc_handle *handle, uint64_t addr)
{
	char name[16384] = "";
	GElf_Sym sym;
	proc_addr2sym(handle, addr, name, sizeof(name), &sym);
	return format("%s", name);
}

uint64_t addr_of(struct proc_handle *handle, const char *object, const char *symbol)
{
	GElf_Sym sym;
	REQUIRE_OK(proc_name2sym(handle, object, symbol, &sym, NULL));
	return sym.st_value;
}

size_t open_descriptors(void)
{
	DIR *folder = opendir("/proc/self/fd");
	ATF_REQUIRE(folder != NULL);
	size_t count = 0;
	while (readdir(folder) != NULL)
		count++;
	closedir(folder);
	return count;
}

void example_build(const char *name)
{
	sh("cc -Wall -Wextra -Werror ${SANITIZE:+-fsanitize=$SANITIZE} -I\"$SOURCE_DIR/include\" "
	   "-o %s "
	   "\"$SOURCE_DIR/docs/examples/%s.c\" -L\"$BUILD_DIR\" -Wl,-rpath,\"$BUILD_DIR\" -lproc",
	   name, name);
}
