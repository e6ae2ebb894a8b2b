/* SPDX-License-Identifier: BSD-2-Clause */
#include "control/subjects.h"

#include <dirent.h>

#include "support/host.h"

void build(const char *cc, const char *name)
{
	sh("%s -O1 -mno-red-zone -D_GNU_SOURCE -pthread -o %s \"$FIXTURES/control/%s.c\"", cc, name,
	   name);
}

char *build_for_ordinary_user(const char *cc, const char *name)
{
	build(cc, name);
	sh("chmod -R a+rX .");
	char *program = sh("realpath %s", name);
	host_become_ordinary();
	return program;
}

char *build_plugin(const char *cc, const char *name, int value)
{
	return sh("%s -O1 -fPIC -shared -DNAME=%s -DVALUE=%d -o lib%s.so "
		  "\"$FIXTURES/control/plugin.c\" && realpath lib%s.so",
		  cc, name, value, name, name);
}

struct target start(const char *command)
{
	return puppet_start(command);
}

struct target start_for_any_tracer(const char *command)
{
	return start(format("env ADMIT_ANY_TRACER=1 %s", command));
}

bool yama_wants_ancestors(void)
{
	return strcmp(sh("cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null || :"), "1") == 0;
}

int await_status(struct target *target)
{
	int status;
	REQUIRE_HEX(target->pid, waitpid(target->pid, &status, 0));
	fclose(target->input);
	fclose(target->output);
	return status;
}

void nudge(struct target *target)
{
	fputc('\n', target->input);
	fflush(target->input);
}

struct proc_handle *create(const char *command)
{
	char *argv[16] = { NULL };
	char *rest = format("%s", command);
	for (size_t i = 0; rest != NULL && i < COUNT(argv) - 1; i++)
		argv[i] = strsep(&rest, " ");
	struct proc_handle *handle;
	REQUIRE_OK(proc_create(argv[0], argv, NULL, NULL, NULL, &handle));
	return handle;
}

uint64_t break_at(struct proc_handle *handle, const char *object, const char *symbol)
{
	unsigned long saved;
	uint64_t addr = addr_of(handle, object, symbol);
	REQUIRE_OK(proc_bkptset(handle, addr, &saved));
	return addr;
}

void break_on_calls(struct proc_handle *handle)
{
	break_at(handle, "a.out", "stepped");
	break_at(handle, "a.out", "emulated");
}

void run_to(struct proc_handle *handle, int why, int what)
{
	REQUIRE_OK(proc_continue(handle));
	REQUIRE_HEX(PS_STOP, proc_wstatus(handle));
	REQUIRE_HEX(why, proc_getlwpstatus(handle)->pr_why);
	REQUIRE_HEX(what, proc_getlwpstatus(handle)->pr_what);
}

void run_to_breakpoint(struct proc_handle *handle, uint64_t addr)
{
	run_to(handle, PR_FAULTED, FLTBPT);
	unsigned long pc;
	REQUIRE_OK(proc_regget(handle, REG_PC, &pc));
	proc_bkptregadj(&pc);
	REQUIRE_HEX(addr, pc);
}

/* The target may die at any moment, and only then may a call fail. */
static bool go_on(struct proc_handle *handle, struct tally *tally)
{
	ATF_REQUIRE_MSG(proc_continue(handle) == 0 || errno == ESRCH, "%s", proc_errmsg());
	int state = proc_wstatus(handle);
	ATF_REQUIRE_MSG(state == PS_STOP || state == PS_UNDEAD, "state %d", state);
	tally->status = proc_getwstat(handle);
	return state == PS_STOP;
}

bool run_one(struct proc_handle *handle, struct tally *tally)
{
	const lwpstatus_t *status = proc_getlwpstatus(handle);
	if (status != NULL && status->pr_why == PR_FAULTED) {
		tally->hits++;
		ATF_REQUIRE(proc_bkptexec(handle, 0) == 0 || errno == ESRCH);
	} else if (status != NULL && status->pr_why == PR_SIGNALLED) {
		tally->signals[status->pr_what]++;
	} else if (status != NULL && status->pr_why == PR_SYSEXIT) {
		tally->execs++;
	}
	return go_on(handle, tally);
}

struct tally run_to_end(struct proc_handle *handle)
{
	struct tally tally = { 0 };
	for (bool alive = go_on(handle, &tally); alive;)
		alive = run_one(handle, &tally);
	return tally;
}

char *status_field(pid_t pid, const char *name)
{
	FILE *file = fopen(format("/proc/%d/status", pid), "re");
	char *value = format("%s", "");
	char line[256];
	while (file != NULL && fgets(line, sizeof(line), file) != NULL)
		if (strncmp(line, name, strlen(name)) == 0 && line[strlen(name)] == ':')
			value = format("%s", line + strlen(name) + 2);
	if (file != NULL)
		fclose(file);
	value[strcspn(value, "\n")] = '\0';
	return value;
}

char *syscall_line(pid_t tid)
{
	FILE *file = fopen(format("/proc/%d/syscall", tid), "re");
	char line[256];
	ATF_REQUIRE_MSG(file != NULL && fgets(line, sizeof(line), file) != NULL, "%m");
	fclose(file);
	return format("%s", line);
}

static bool has_states(pid_t pid, const char *letters)
{
	DIR *folder = opendir(format("/proc/%d/task", pid));
	ATF_REQUIRE(folder != NULL);
	bool all = true;
	for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
		all = all && (tid == 0 || strchr(letters, status_field(tid, "State")[0]) != NULL);
	}
	closedir(folder);
	return all;
}

void await_states(pid_t pid, const char *letters)
{
	for (int round = 0; !has_states(pid, letters); round++) {
		ATF_REQUIRE_MSG(round < 30000, "process %d is not in state %s", pid, letters);
		usleep(1000);
	}
}

void require_no_children(void)
{
	ATF_REQUIRE_ERRNO(ECHILD, waitpid(-1, NULL, WNOHANG | __WALL) == -1);
}

pid_t tracer_of(pid_t pid)
{
	return (pid_t)strtol(status_field(pid, "TracerPid"), NULL, 10);
}
