/* SPDX-License-Identifier: BSD-2-Clause */
#include "support/commands.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Keeps a heap string reachable, so that LeakSanitizer reports only the library's leaks. */
static char *keep(char *text)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct kept {
		struct kept *next;
		char *text;
	} *volatile all;

	struct kept *kept = malloc(sizeof(*kept));
	if (kept == NULL || text == NULL)
		abort();
	pthread_mutex_lock(&lock);
	*kept = (struct kept){ all, text };
	all = kept;
	pthread_mutex_unlock(&lock);
	return text;
}

#define FORMAT_ARGUMENTS(pattern)                                                                  \
	({                                                                                         \
		va_list args;                                                                      \
		va_start(args, pattern);                                                           \
		char *formatted;                                                                   \
		if (vasprintf(&formatted, pattern, args) < 0)                                      \
			abort();                                                                   \
		va_end(args);                                                                      \
		keep(formatted);                                                                   \
	})

char *format(const char *pattern, ...)
{
	return FORMAT_ARGUMENTS(pattern);
}

static struct target spawn_shell(char *script)
{
	int input[2];
	int output[2];
	ENSURE(pipe2(input, O_CLOEXEC) == 0, "pipe2: %m");
	ENSURE(pipe2(output, O_CLOEXEC) == 0, "pipe2: %m");

	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
	pid_t pid;
	char *argv[] = { "sh", "-c", script, NULL };
	ENSURE(posix_spawn(&pid, "/bin/sh", &actions, NULL, argv, environ) == 0, "posix_spawn: %m");
	posix_spawn_file_actions_destroy(&actions);

	close(input[0]);
	close(output[1]);
	return (struct target){ pid, fdopen(input[1], "w"), fdopen(output[0], "r") };
}

/* Reads up to `delimiter`, and drops a last newline. Returns NULL at the end. */
static char *read_until(FILE *stream, int delimiter)
{
	char *text = NULL;
	size_t capacity = 0;
	ssize_t length = getdelim(&text, &capacity, delimiter, stream);
	if (length <= 0) {
		free(text);
		return NULL;
	}
	if (text[length - 1] == '\n')
		text[length - 1] = '\0';
	return keep(text);
}

char *sh(const char *pattern, ...)
{
	char *script = FORMAT_ARGUMENTS(pattern);
	struct target shell = spawn_shell(script);
	fclose(shell.input);
	char *output = read_until(shell.output, '\0');
	fclose(shell.output);

	int status;
	ENSURE(waitpid(shell.pid, &status, 0) == shell.pid, "waitpid: %m");
	ENSURE(status == 0, "status %#x from: %s", status, script);
	return output != NULL ? output : format("%s", "");
}

struct target target_start(const char *pattern, ...)
{
	return spawn_shell(format("exec %s", FORMAT_ARGUMENTS(pattern)));
}

char *target_line(struct target *target)
{
	char *line = read_until(target->output, '\n');
	ENSURE(line != NULL, "the target closed its output");
	return line;
}

char *target_ask(struct target *target, const char *pattern, ...)
{
	fprintf(target->input, "%s\n", FORMAT_ARGUMENTS(pattern));
	fflush(target->input);
	return target_line(target);
}

uint64_t target_ask_addr(struct target *target, const char *pattern, ...)
{
	char *question = FORMAT_ARGUMENTS(pattern);
	char *answer = target_ask(target, "%s", question);
	char *end;
	uint64_t addr = strtoull(answer, &end, 16);
	ENSURE(addr != 0 && *end == '\0', "%s: the target said: %s", question, answer);
	return addr;
}

void target_stop(struct target *target)
{
	kill(target->pid, SIGKILL);
	waitpid(target->pid, NULL, 0);
	fclose(target->input);
	fclose(target->output);
}

void puppet_build(const char *compiler)
{
	sh("%s -D_GNU_SOURCE -pthread -o puppet \"$FIXTURES/puppet.c\"", compiler);
}

struct target puppet_start(const char *command)
{
	struct target puppet = target_start("%s", command);
	const char *greeting = target_line(&puppet);
	ENSURE(strcmp(greeting, "ready") == 0, "the puppet said: %s", greeting);
	return puppet;
}

uint64_t heap_addr(pid_t pid)
{
	return strtoull(sh("sed -n '/\\[heap]/s/[^-]*-//p' /proc/%d/maps | tail -n 1", pid), NULL,
			16) -
	       1;
}

uint64_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005U + 1442695040888963407U;
	return *state ^ *state >> 32;
}
