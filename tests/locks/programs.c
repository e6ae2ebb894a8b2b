/* SPDX-License-Identifier: BSD-2-Clause */
#include "locks/programs.h"

#include "support/cores.h"

void build_program(const char *compiler, const char *name)
{
	sh("%s -O2 -pthread -o %s \"$FIXTURES/locks/%s.c\"", compiler, name, name);
}

const char *gcc_with_stripped_glibc(void)
{
	sh("objcopy --strip-all -R .note.gnu.build-id -R .gnu_debuglink "
	   "$(gcc -print-file-name=libc.so.6) libc.so.6 2>/dev/null");
	return "gcc -Wl,-rpath,'$ORIGIN'";
}

struct target start_stuck(const char *command)
{
	struct target target = core_start(command);
	setenv("HEAP", target_line(&target), 1);
	export_pid(target.pid);
	return target;
}
