/* SPDX-License-Identifier: BSD-2-Clause */
#include "gdbserver/sessions.h"

/* What differs from run to run. The stack's addresses also depend on who starts the program. */
#define NORMALIZE                                                                                  \
	"sed -E -e 's/(Thread|process|call|pid) [0-9]{2,}(\\.[0-9]+)?/\\1 ID/g' "                  \
	"-e 's/0x[0-9a-f]{7,}/ADDR/g' -e 's/ +/ /g'"

void app_build(const char *flags)
{
	sh("for name in linked loaded; do gcc %s -g -fPIC -shared -DNAME=$name -o lib$name.so "
	   "\"$FIXTURES/gdbserver/library.c\" || exit; done",
	   flags);
	sh("gcc %s -D_GNU_SOURCE -g -pthread -o app \"$FIXTURES/gdbserver/app.c\" -L. -llinked "
	   "-ldl "
	   "-Wl,-rpath,\"$PWD\"",
	   flags);
}

struct target app_start(const char *mode)
{
	return puppet_start(format("./app %s", mode));
}

void app_require_unharmed(struct target *app)
{
	sh("while grep -q 'TracerPid:.[1-9]' /proc/%d/task/*/status; do sleep 0.01; done",
	   app->pid);
	long before = strtol(target_ask(app, "0"), NULL, 10);
	long after = strtol(target_ask(app, "1000"), NULL, 10);
	ATF_REQUIRE_MSG(after > before, "the total went from %ld to %ld", before, after);
}

static void write_file(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");
	ATF_REQUIRE(file != NULL && fprintf(file, "%s\n", text) > 0 && fclose(file) == 0);
}

void script_write(const char *path, const char *commands)
{
	write_file(path, commands);
	sh("sed -i 's/ | /\\n/g' %s", path);
}

char *session_run(const char *gdb, const char *server, const char *commands)
{
	script_write("script", commands);
	return sh("rm -f spinning; %s -ex 'target remote | exec %s 2>server.log' -x script ./app "
		  ">gdb.log 2>&1 </dev/null || { cat gdb.log server.log >&2; exit 1; }; " NORMALIZE
		  " gdb.log; grep -e ^app: -e ^proctool: server.log; true",
		  gdb, server);
}

void require_same(const char *theirs, const char *ours)
{
	write_file("theirs", theirs);
	write_file("ours", ours);
	sh("diff -U 20 theirs ours >&2");
}

char *compare_with(const char *gdb, const char *arguments, const char *commands)
{
	if (access("app", F_OK) != 0)
		app_build("");
	char *theirs = session_run(gdb, format("gdbserver - ./app %s", arguments), commands);
	char *ours =
		session_run(gdb, format("proctool gdbserver -- ./app %s", arguments), commands);
	require_same(theirs, ours);
	return ours;
}

void require_in_order(const char *text, const char *const *parts)
{
	for (const char *rest = text; *parts != NULL; parts++) {
		rest = strstr(rest, *parts);
		ATF_REQUIRE_MSG(rest != NULL, "no '%s', in its turn, in:\n%s", *parts, text);
		rest += strlen(*parts);
	}
}
