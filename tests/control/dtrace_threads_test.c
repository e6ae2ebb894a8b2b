/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A client shaped like libdtrace's process layer, in its Solaris spellings. One thread creates and
 * releases, one controls, and one resolves addresses all the while. Its probes are breakpoints, or
 * else the kernel's uprobes, as the pid provider's are on Linux.
 */
#include <fnmatch.h>
#include <libproc_compat.h>
#include <pthread.h>
#include <stdatomic.h>

#include "control/subjects.h"
#include "control/uprobe_counter.h"

struct probe {
	uintptr_t addr;
	unsigned long saved;
	unsigned hits;
};

struct pid_probe {
	uintptr_t addr;
	struct uprobe_counter counter;
};

struct client {
	struct ps_prochandle *P;
	const char *object; /* that is being matched */
	struct probe probes[16];
	size_t probe_count;
	bool uses_uprobes;
	struct pid_probe pid_probes[16];
	size_t pid_probe_count;
	uintptr_t main_addr;
	atomic_bool probes_enabled;
	atomic_bool quit;
	atomic_bool done;
	bool interrupted;
	unsigned loader_events; /* since the probes were enabled */
	bool saw_plugin;
};

static void add_probe(struct client *client, uintptr_t addr)
{
	ATF_REQUIRE(client->probe_count < COUNT(client->probes));
	struct probe *probe = &client->probes[client->probe_count++];
	probe->addr = addr;
	REQUIRE_OK(Psetbkpt(client->P, addr, &probe->saved));
}

static int match_symbol(void *arg, const GElf_Sym *sym, const char *name)
{
	struct client *client = arg;
	if (fnmatch("[se][tm][eu][pl]*ed", name, 0) != 0 && strcmp(name, "pthread_join") != 0)
		return 0;
	if (client->probes[client->probe_count - 1].addr == sym->st_value)
		return 0;

	GElf_Sym again;
	prsyminfo_t info;
	REQUIRE_OK(Pxlookup_by_name(client->P, PR_LMID_EVERY, client->object, name, &again, &info));
	REQUIRE_HEX(sym->st_value, again.st_value);
	add_probe(client, sym->st_value);
	return 0;
}

static int match_object(void *arg, const prmap_t *map, const char *name)
{
	struct client *client = arg;
	Lmid_t lmid = -1;
	REQUIRE_OK(Plmid(client->P, map->pr_vaddr, &lmid));
	REQUIRE_HEX(LM_ID_BASE, lmid);
	REQUIRE_HEX(map->pr_vaddr, Plmid_to_map(client->P, lmid, name)->pr_vaddr);

	client->object = name;
	int mask = BIND_ANY | TYPE_FUNC;
	if (Psymbol_iter_by_addr(client->P, name, PR_SYMTAB, mask, match_symbol, client) == -1)
		Psymbol_iter_by_addr(client->P, name, PR_DYNSYM, mask, match_symbol, client);
	return 0;
}

static void add_pid_probe(struct client *client, uintptr_t addr)
{
	ATF_REQUIRE(client->pid_probe_count < COUNT(client->pid_probes));
	client->pid_probes[client->pid_probe_count++] =
		(struct pid_probe){ addr, uprobe_counter_place(client->P, addr) };
}

/* libdtrace takes the first of a run of aliases, and no function without a size. */
static int match_entry(void *arg, const GElf_Sym *sym, const char *name)
{
	struct client *client = arg;
	bool is_alias = client->pid_probes[client->pid_probe_count - 1].addr == sym->st_value;
	/* The kernel refuses stepped()'s lock prefix. */
	if (sym->st_size != 0 && !is_alias && strcmp(name, "stepped") != 0)
		add_pid_probe(client, sym->st_value);
	return 0;
}

/* pid$target:ld-elf.so.1:_dl_debug_state:entry, pid$target:a.out::entry */
static void enable_pid_probes(struct client *client)
{
	GElf_Sym hook;
	REQUIRE_OK(Pxlookup_by_name(client->P, LM_ID_BASE, "ld-elf.so.1", "_dl_debug_state", &hook,
				    NULL));
	add_pid_probe(client, hook.st_value);
	REQUIRE_OK(Psymbol_iter_by_addr(client->P, "a.out", PR_SYMTAB, BIND_ANY | TYPE_FUNC,
					match_entry, client));
}

/* libdtrace lifts its breakpoints while it enables the probes. */
static void on_loader_event(struct client *client)
{
	rd_event_msg_t message;
	REQUIRE_OK(rd_event_getmsg(Prd_agent(client->P), &message));
	if (message.type == RD_DLACTIVITY && client->probes_enabled) {
		client->loader_events++;
		client->saw_plugin |= Pname_to_map(client->P, "libplugin.so") != NULL;
	}
	if (message.type != RD_POSTINIT)
		return;
	Pupdate_syms(client->P);
	if (!client->uses_uprobes)
		REQUIRE_OK(Pobject_iter(client->P, match_object, client));
	for (size_t i = 0; i < client->probe_count; i++)
		REQUIRE_OK(Pdelbkpt(client->P, client->probes[i].addr, client->probes[i].saved));
	if (client->uses_uprobes)
		enable_pid_probes(client);
	for (size_t i = 0; i < client->probe_count; i++)
		REQUIRE_OK(Psetbkpt(client->P, client->probes[i].addr, &client->probes[i].saved));
	client->probes_enabled = true;
}

static struct probe *probe_at(struct client *client, uintptr_t addr)
{
	for (size_t i = 0; i < client->probe_count; i++)
		if (client->probes[i].addr == addr)
			return &client->probes[i];
	atf_tc_fail("no probe at %#lx", addr);
}

static void on_breakpoint(struct client *client)
{
	unsigned long pc;
	REQUIRE_OK(proc_regget(client->P, REG_PC, &pc));
	proc_bkptregadj(&pc);
	struct probe *probe = probe_at(client, pc);
	probe->hits++;
	on_loader_event(client);
	REQUIRE_OK(Pxecbkpt(client->P, probe->saved));
}

static void watch_event(struct client *client, rd_event_e event)
{
	rd_notify_t notify;
	REQUIRE_OK(rd_event_addr(Prd_agent(client->P), event, &notify));
	add_probe(client, notify.u.bptaddr);
}

static void *control(void *arg)
{
	struct client *client = arg;
	REQUIRE_OK(Punsetflags(client->P, PR_RLC));
	REQUIRE_OK(Psetflags(client->P, PR_KLC));
	REQUIRE_OK(rd_event_enable(Prd_agent(client->P), 1));
	watch_event(client, RD_PREINIT);
	watch_event(client, RD_POSTINIT);
	REQUIRE_OK(Psetrun(client->P, 0, 0));

	while (Pstate(client->P) != PS_UNDEAD && !(client->quit && client->interrupted)) {
		proc_wstatus(client->P);
		client->interrupted = errno == EINTR;
		if (client->interrupted || Pstate(client->P) != PS_STOP)
			continue;
		const lwpstatus_t *status = proc_getlwpstatus(client->P);
		if (status->pr_why == PR_FAULTED && status->pr_what == FLTBPT)
			on_breakpoint(client);
		REQUIRE_OK(Psetrun(client->P, 0, 0));
	}
	client->done = true;
	return NULL;
}

static void *resolve(void *arg)
{
	struct client *client = arg;
	do {
		char name[PATH_MAX];
		unsigned char code[4];
		GElf_Sym sym;
		REQUIRE_OK(Plookup_by_addr(client->P, client->main_addr, name, sizeof(name), &sym));
		ATF_REQUIRE_STREQ("main", name);
		REQUIRE_OK(Pxlookup_by_addr(client->P, client->main_addr, NULL, 0, &sym, NULL));
		ATF_REQUIRE(Pobjname(client->P, client->main_addr, name, sizeof(name)) != NULL);
		ATF_REQUIRE_STREQ(name, Paddr_to_map(client->P, client->main_addr)->pr_mapname);
		if (client->probes_enabled && !client->uses_uprobes &&
		    Pread(client->P, code, sizeof(code), client->probes[1].addr) > 0)
			ATF_REQUIRE(code[0] != 0xcc);
		sched_yield();
	} while (!client->done);
	return NULL;
}

static void read_from(void *fd)
{
	dup2(*(int *)fd, STDIN_FILENO);
}

static void on_cancel(int signal)
{
	(void)signal;
}

/* The target must wait for a line before it does its work. */
static void run_client(struct client *client, char *const *argv, bool to_the_end)
{
	int input[2];
	REQUIRE_OK(pipe(input));
	int error = proc_create(argv[0], argv, NULL, (proc_child_func *)read_from, &input[0],
				&client->P);
	ATF_REQUIRE_MSG(error == 0, "%s", Pcreate_error(error));
	client->main_addr = addr_of(client->P, "a.out", "main");

	pthread_t controller;
	pthread_t resolver;
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_cancel, .sa_flags = SA_RESTART },
		  NULL);
	REQUIRE_OK(pthread_create(&controller, NULL, control, client));
	REQUIRE_OK(pthread_create(&resolver, NULL, resolve, client));
	if (to_the_end)
		REQUIRE_COUNT(1, write(input[1], "\n", 1));

	/* A signal between two waits interrupts neither, so it is sent until one does. */
	while (!to_the_end && !client->done) {
		client->quit = client->probes_enabled;
		if (client->quit)
			pthread_kill(controller, SIGUSR1);
		usleep(1000);
	}
	pthread_join(controller, NULL);
	pthread_join(resolver, NULL);
}

/* It makes 600 calls on three threads. */
static void run_on_workers(struct client *client, bool to_the_end)
{
	build(CC_64, "workers");
	run_client(client, (char *[]){ "./workers", "3", "200", "plain", NULL }, to_the_end);
}

static unsigned hits_of(struct client *client, const char *object, const char *symbol)
{
	return probe_at(client, addr_of(client->P, object, symbol))->hits;
}

TEST(client_matches_probes_and_runs_to_the_end)
{
	struct client client = { 0 };
	run_on_workers(&client, true);
	REQUIRE_HEX(W_EXITCODE(7, 0), proc_getwstat(client.P));
	REQUIRE_COUNT(300, hits_of(&client, "a.out", "stepped"));
	REQUIRE_COUNT(300, hits_of(&client, "a.out", "emulated"));
	REQUIRE_COUNT(3, hits_of(&client, "libc", "pthread_join"));
	REQUIRE_OK(Prelease(client.P, PRELEASE_KILL));
	require_no_children();
}

TEST(signal_interrupts_the_wait_to_shut_down)
{
	struct client client = { 0 };
	run_on_workers(&client, false);
	ATF_REQUIRE(client.interrupted);
	REQUIRE_HEX(PS_RUN, Pstate(client.P));
	REQUIRE_OK(Prelease(client.P, PRELEASE_KILL));
	require_no_children();
}

static uint64_t firings_of(struct client *client, const char *object, const char *symbol)
{
	uint64_t addr = addr_of(client->P, object, symbol);
	for (size_t i = 0; i < client->pid_probe_count; i++)
		if (client->pid_probes[i].addr == addr)
			return uprobe_counter_read(&client->pid_probes[i].counter);
	atf_tc_fail("no pid probe on %s", symbol);
}

/* The probes are for every process, so the program gets a loader of its own. */
static void require_pid_probes_count(const char *cc)
{
	build(cc, "probed");
	sh("cp \"$(readelf -p .interp probed | grep -o '/.*')\" loader");
	build(format("%s -Wl,--dynamic-linker=\"$PWD/loader\"", cc), "probed");
	struct client client = { .uses_uprobes = true };
	run_client(&client, (char *[]){ "./probed", build_plugin(cc, "plugin", 1), NULL }, true);
	REQUIRE_HEX(W_EXITCODE(7, 0), proc_getwstat(client.P));

	/* The first shares its address with the RD_POSTINIT breakpoint. */
	REQUIRE_COUNT(1, firings_of(&client, "a.out", "_start"));
	REQUIRE_COUNT(600, firings_of(&client, "a.out", "implementation"));
	REQUIRE_COUNT(600, firings_of(&client, "a.out", "entered"));
	REQUIRE_COUNT(1200, firings_of(&client, "a.out", "emulated"));
	REQUIRE_COUNT(3, firings_of(&client, "a.out", "work"));
	REQUIRE_COUNT(1, firings_of(&client, "a.out", "main"));

	/* The loader calls its hook before and after a dlopen(), and so for a dlclose(). */
	REQUIRE_COUNT(4, firings_of(&client, PR_OBJ_LDSO, "_dl_debug_state"));
	REQUIRE_COUNT(4, client.loader_events);
	ATF_REQUIRE(client.saw_plugin);
	REQUIRE_OK(Prelease(client.P, PRELEASE_KILL));
	require_no_children();
}

ROOT_TEST(pid_probes_count_every_entry_even_at_the_breakpoints)
{
	require_pid_probes_count(CC_64);
}

ROOT_TEST(pid_probes_count_every_entry_even_at_the_breakpoints_32)
{
	require_pid_probes_count(CC_32);
}

/* The kernel plants such a probe in every private mapping of the file, even in the host. */
ROOT_TEST(uprobe_for_every_process_does_not_change_the_file_for_us)
{
	sh("echo 'int tiny(void) { return 5; }' | "
	   "gcc -O1 -shared -nostdlib -Wl,-z,noseparate-code -xc - -o libtiny.so");
	puppet_build(CC_64);
	struct target puppet = start("./puppet");
	target_ask_addr(&puppet, "dlopen ./libtiny.so");
	uint64_t addr = target_ask_addr(&puppet, "dlsym tiny");

	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY | PATTACH_LAZY);
	struct uprobe_counter counter = uprobe_counter_place(handle, addr);
	REQUIRE_HEX(5, target_ask_addr(&puppet, "call %" PRIx64, addr));
	REQUIRE_COUNT(1, uprobe_counter_read(&counter));
	ATF_REQUIRE_STREQ("tiny", name_at(handle, addr));
	proc_free(handle);
	target_stop(&puppet);
}
