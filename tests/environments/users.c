/* SPDX-License-Identifier: BSD-2-Clause */
#include "environments/users.h"

void prepare_programs(const char *flags)
{
	/* LeakSanitizer needs ptrace, and a file that these users may not be able to read. */
	setenv("LSAN_OPTIONS", "detect_leaks=0", 1);
	sh("gcc -pthread %s -o sleeper \"$FIXTURES/environments/sleeper.c\" && "
	   "cp \"$(command -v proctool)\" . && chmod 755 . sleeper proctool",
	   flags);
}

struct target start_ready(const char *command)
{
	struct target target = puppet_start(command);
	export_pid(target.pid);
	return target;
}
