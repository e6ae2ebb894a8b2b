/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A small debugger. docs/debuggers.md walks through it.
 *
 *	cc -o debug debug.c -lproc
 *	./debug ./app ARGUMENT...
 */
#include <err.h>
#include <inttypes.h>
#include <libproc_ext.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#define MAX_FRAMES 64

static struct proc_handle *target;

static int show_frames(size_t max)
{
	struct proc_addr frames[MAX_FRAMES];
	ssize_t count = proc_unwind(target, 0, frames, max, NULL);
	for (ssize_t i = 0; i < count; i++) {
		struct proc_location at = { 0 };
		struct proc_source source = { 0 };
		proc_symbolize(target, &frames[i], 1, &at, sizeof(at));
		printf("  %s+%#" PRIx64, at.name != NULL ? at.demangled : "?", at.offset);
		if (proc_addr2source(target, frames[i], &source, 1, sizeof(source)) > 0 &&
		    source.file != NULL)
			printf(" at %s:%u", source.file, source.line);
		putchar('\n');
	}
	return count < 0 ? -1 : 0;
}

static int run(unsigned flags)
{
	struct proc_event event = { .size = sizeof(event) };
	if (proc_resume(target, 0, flags) < 0 || proc_wait_event(target, -1, &event) < 0)
		return -1;
	if (event.kind == PROC_EVENT_EXIT && WIFSIGNALED(event.status))
		return printf("killed by signal %d\n", WTERMSIG(event.status));
	if (event.kind == PROC_EVENT_EXIT)
		return printf("exited with %d\n", WEXITSTATUS(event.status));
	if (event.kind == PROC_EVENT_SIGNAL)
		printf("%s\n", strsignal(event.signal));
	if (event.kind == PROC_EVENT_WATCHPOINT)
		printf("%#" PRIx64 " was written\n", event.addr);
	return show_frames(1);
}

static int break_at(void *arg, const struct proc_site *site)
{
	unsigned long saved;
	if (proc_bkptset(arg, site->addr, &saved) < 0)
		warnx("%s", proc_errmsg());
	return 0;
}

/* A thread-local variable is that of the thread which has stopped. */
static int find_variable(const char *name, GElf_Sym *sym)
{
	if (proc_name2tls(target, 0, PROC_EVERY_OBJECT, name, sym) == 0)
		return 0;
	return proc_name2sym(target, PROC_EVERY_OBJECT, name, sym, NULL);
}

static int obey(const char *verb, const char *noun)
{
	GElf_Sym sym;
	int value;
	if (strcmp(verb, "break") == 0)
		return proc_resolve(target, noun, NULL, break_at, target);
	if (strcmp(verb, "continue") == 0)
		return run(0);
	if (strcmp(verb, "step") == 0)
		return run(PROC_RESUME_STEP | PROC_RESUME_ALONE);
	if (strcmp(verb, "discard") == 0)
		return proc_set_signal(target, 0, 0);
	if (strcmp(verb, "where") == 0)
		return show_frames(MAX_FRAMES);
	if (strcmp(verb, "watch") != 0 && strcmp(verb, "print") != 0)
		return puts(
			"break PROBE, continue, step, discard, where, watch NAME or print NAME");
	if (find_variable(noun, &sym) != 0)
		return -1;
	if (strcmp(verb, "watch") == 0)
		return proc_set_watchpoint(target, sym.st_value, sym.st_size, PROC_WATCH_WRITE);
	if (proc_read(target, &value, sizeof(value), sym.st_value) < 0)
		return -1;
	return printf("%s = %d\n", noun, value);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: debug COMMAND [ARGUMENT]...");
	if (proc_create(argv[1], argv + 1, NULL, NULL, NULL, &target) != 0)
		errx(1, "%s", proc_errmsg());
	setvbuf(stdout, NULL, _IOLBF, 0);

	char line[256];
	while (proc_state(target) == PS_STOP && fgets(line, sizeof(line), stdin) != NULL) {
		char verb[sizeof(line)] = "";
		char noun[sizeof(line)] = "";
		if (sscanf(line, "%255s %255[^\r\n]", verb, noun) > 0 && obey(verb, noun) < 0)
			warnx("%s", proc_errmsg());
	}
	return proc_detach(target, PRELEASE_KILL) != 0;
}
