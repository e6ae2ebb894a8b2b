/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/tracing.h"

#include <sys/wait.h>

#define CC "gcc -O2 -D_GNU_SOURCE -pthread"

const char *const engines[2] = { "", "--ptrace" };
const uint64_t engine_flags[2] = { 0, PROC_TRACE_PTRACE };

void build_calls(const char *flags)
{
	sh(CC " %s -o calls \"$FIXTURES/trace/calls.c\" 2>warnings", flags);
	sh(CC " -shared -fPIC -o plugin.so \"$FIXTURES/trace/plugin.c\"");
}

void build_server(void)
{
	sh(CC " -o server \"$FIXTURES/trace/server.c\"");
}

char *trace(int status, const char *arguments)
{
	const char *actual =
		sh("proctool trace --json -o records %s >stdout 2>stderr; echo $?", arguments);
	ATF_REQUIRE_MSG(strcmp(actual, format("%d", status)) == 0, "%s: status %s: %s", arguments,
			actual, sh("cat stderr"));
	return sh("cat stdout");
}

char *records(void)
{
	return sh("jq -rs 'map((.probe | sub(\".*`\"; \"\") | sub(\":return$\"; \"\")) + "
		  "if .count then \"*\\(.count)\" elif .value then \"=\" + .value "
		  "else \"(\\(.args[0]))\" end) | join(\" \")' records");
}

void await_answer(struct target *server, const char *line, const char *answer)
{
	while (strcmp(target_ask(server, "%s", line), answer) != 0)
		usleep(2000);
}

struct target start_server(const char *command)
{
	struct target server = target_start("%s", command);
	const char *greeting = target_line(&server);
	ATF_REQUIRE_STREQ("ready", greeting);
	return server;
}

int await_exit(const struct target *target)
{
	int status;
	ATF_REQUIRE(waitpid(target->pid, &status, 0) == target->pid);
	return status;
}
