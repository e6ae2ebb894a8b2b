/* SPDX-License-Identifier: BSD-2-Clause */
#include "support/support.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <sys/wait.h>

static atf_error_t (*tests[256])(atf_tp_t *);
static size_t test_count;

void register_test(atf_error_t (*add)(atf_tp_t *))
{
	if (test_count == COUNT(tests))
		abort();
	tests[test_count++] = add;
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
	ATF_REQUIRE(pipe2(input, O_CLOEXEC) == 0);
	ATF_REQUIRE(pipe2(output, O_CLOEXEC) == 0);

	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
	pid_t pid;
	char *argv[] = { "sh", "-c", script, NULL };
	ATF_REQUIRE(posix_spawn(&pid, "/bin/sh", &actions, NULL, argv, environ) == 0);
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
	ATF_REQUIRE(waitpid(shell.pid, &status, 0) == shell.pid);
	ATF_REQUIRE_MSG(status == 0, "status %#x from: %s", status, script);
	return output != NULL ? output : format("%s", "");
}

struct target target_start(const char *pattern, ...)
{
	return spawn_shell(format("exec %s", FORMAT_ARGUMENTS(pattern)));
}

char *target_line(struct target *target)
{
	char *line = read_until(target->output, '\n');
	ATF_REQUIRE_MSG(line != NULL, "the target closed its output");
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
	ATF_REQUIRE_MSG(addr != 0 && *end == '\0', "%s: the target said: %s", question, answer);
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
	ATF_REQUIRE_STREQ("ready", greeting);
	return puppet;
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

uint64_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005U + 1442695040888963407U;
	return *state ^ *state >> 32;
}
