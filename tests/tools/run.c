/* SPDX-License-Identifier: BSD-2-Clause */
#include "tools/run.h"

char *require_failure(int status, const char *cause, const char *command)
{
	const char *actual = sh("{ %s; } >stdout 2>stderr; echo $?", command);
	const char *complaint = sh("cat stderr");
	ATF_REQUIRE_MSG(strcmp(actual, format("%d", status)) == 0, "%s: status %s: %s", command,
			actual, complaint);
	REQUIRE_CONTAINS(complaint, cause);
	ATF_REQUIRE_MSG(strchr(complaint, '\n') == NULL, "more than a line: %s", complaint);
	return sh("cat stdout");
}

char *query(const char *command, const char *filter)
{
	/* jq mends invalid UTF-8 silently, so iconv looks first. */
	return sh("%s >records && iconv -f UTF-8 -t UTF-32 records >/dev/null && "
		  "jq -rR 'fromjson | %s' records",
		  command, filter);
}

void export_pid(pid_t pid)
{
	setenv("PID", format("%d", pid), 1);
}

struct target start_puppet(const char *compiler)
{
	puppet_build(compiler);
	struct target puppet = puppet_start("./puppet");
	export_pid(puppet.pid);
	return puppet;
}

uint64_t nm_value(const char *file, const char *symbol)
{
	return strtoull(sh("nm %s | grep ' %s$'", file, symbol), NULL, 16);
}

char *build_id_of(const char *file)
{
	return sh("readelf -n %s | sed -n 's/.*Build ID: //p' | grep .", file);
}
