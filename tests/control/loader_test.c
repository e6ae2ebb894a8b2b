/* SPDX-License-Identifier: BSD-2-Clause */
/* The library follows the loader on its own, and rtld_db tells the truth about it. */
#include <poll.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "control/subjects.h"
#include "support/host.h"

/* The client makes no call between the attach and the end. */
static void load_delete_and_die(const char *cc)
{
	puppet_build(cc);
	char *path = build_plugin(cc, "fleeting", 1);
	struct target puppet = puppet_start("./puppet");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_NOSTOP);
	target_ask_addr(&puppet, "dlopen %s", path);
	uint64_t addr = target_ask_addr(&puppet, "dlsym fleeting");
	REQUIRE_OK(unlink(path));
	target_stop(&puppet);

	REQUIRE_HEX(PS_UNDEAD, proc_wstatus(handle));
	ATF_REQUIRE_STREQ("fleeting", name_at(handle, addr));
	proc_free(handle);
}

TEST_BOTH(library_resolves_after_its_file_and_process_are_gone)
{
	load_delete_and_die(cc);
}

TEST(library_resolves_after_its_file_and_process_are_gone_musl)
{
	load_delete_and_die("musl-gcc");
}

TEST(dlclose_retires_names_and_breakpoints)
{
	puppet_build(CC_64);
	char *first = build_plugin(CC_64, "first", 1);
	char *other = build_plugin(CC_64 " -fcf-protection", "other", 2);
	struct target puppet = puppet_start("./puppet");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_NOSTOP);
	target_ask_addr(&puppet, "dlopen %s", first);
	uint64_t addr = break_at(handle, "libfirst", "first");

	target_ask_addr(&puppet, "dlclose");
	REQUIRE_FAILS(proc_bkptdel(handle, addr, 0), -1, ENOENT, "no breakpoint");
	target_ask_addr(&puppet, "dlopen %s", other);
	REQUIRE_HEX(addr, target_ask_addr(&puppet, "dlsym other"));
	ATF_REQUIRE_STREQ("other", name_at(handle, addr));
	break_at(handle, "libother", "other");

	REQUIRE_OK(proc_detach(handle, 0));
	REQUIRE_HEX(2, target_ask_addr(&puppet, "call %" PRIx64, addr));
	target_stop(&puppet);
}

/* Keeps the target going until it answers. */
static uint64_t ask_while_stopping(struct proc_handle *handle, struct target *puppet,
				   const char *line)
{
	fprintf(puppet->input, "%s\n", line);
	fflush(puppet->input);
	struct pollfd fds[] = { { fileno(puppet->output), POLLIN, 0 },
				{ proc_event_fd(handle), POLLIN, 0 } };
	while (poll(fds, COUNT(fds), -1) > 0 && fds[0].revents == 0) {
		REQUIRE_HEX(PS_STOP, proc_wstatus(handle));
		REQUIRE_OK(proc_continue(handle));
	}
	return strtoull(target_line(puppet), NULL, 16);
}

/* A lookup that succeeds does not reread the maps, so only a loader event can update them. */
static void require_new_owner_is_noticed(unsigned stops, int calls_before)
{
	char *first = build_plugin(CC_64, "first", 1);
	char *other = build_plugin(CC_64, "other", 2);
	struct target puppet = puppet_start("./puppet");
	struct proc_handle *handle = attach(puppet.pid, 0);
	REQUIRE_OK(proc_set_stops(handle, stops));
	REQUIRE_OK(proc_continue(handle));
	ask_while_stopping(handle, &puppet, format("dlopen %s", first));
	uint64_t addr = ask_while_stopping(handle, &puppet, "dlsym first");
	ATF_REQUIRE_STREQ("first", name_at(handle, addr));
	for (int calls = 0; calls < calls_before; calls += 2)
		ask_while_stopping(handle, &puppet, "dlsym first");

	ask_while_stopping(handle, &puppet, "dlclose");
	ask_while_stopping(handle, &puppet, format("dlopen %s", other));
	REQUIRE_HEX(addr, ask_while_stopping(handle, &puppet, "dlsym other"));
	ATF_REQUIRE_STREQ("other", name_at(handle, addr));
	proc_free(handle);
	ATF_REQUIRE(target_ask_addr(&puppet, "dlclose") != 0);
	target_stop(&puppet);
}

TEST(loader_is_followed_without_any_breakpoint_of_the_client)
{
	puppet_build(CC_64);
	require_new_owner_is_noticed(PROC_STOP_SYSEXIT, 0);
	require_new_owner_is_noticed(0, 0);
	require_new_owner_is_noticed(0, 1100);
}

TEST(loader_is_followed_without_debug_registers)
{
	puppet_build(CC_64);
	host_refuse_syscall_if(SYS_ptrace, 0, PTRACE_POKEUSER, EIO);
	require_new_owner_is_noticed(0, 1100);
}

TEST_BOTH(trace_of_system_calls_leaves_nothing_to_kill_the_target)
{
	puppet_build(cc);
	char *path = build_plugin(cc, "late", 1);
	struct target puppet = puppet_start("./puppet");
	struct proc_handle *handle = attach(puppet.pid, 0);
	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_SYSENTRY));
	REQUIRE_OK(proc_continue(handle));
	for (int calls = 0; calls < 1100; calls += 2)
		ask_while_stopping(handle, &puppet, "heap");

	kill(tracer_of(puppet.pid), SIGKILL);
	while (proc_wstatus(handle) == PS_STOP)
		proc_continue(handle);
	ATF_REQUIRE(target_ask_addr(&puppet, "dlopen %s", path) != 0);
	proc_free(handle);
	target_stop(&puppet);
}

TEST(stopped_host_does_not_hold_the_loader_up)
{
	puppet_build(CC_64);
	char *path = build_plugin(CC_64, "late", 1);
	struct target puppet = puppet_start("./puppet");
	pid_t host = fork();
	if (host == 0) {
		struct proc_handle *handle = attach(puppet.pid, PATTACH_NOSTOP);
		raise(SIGSTOP);
		_exit(proc_name2map(handle, "liblate") == NULL || proc_detach(handle, 0) != 0);
	}
	int status;
	REQUIRE_HEX(host, waitpid(host, &status, WUNTRACED));
	target_ask_addr(&puppet, "dlopen %s", path);
	target_ask_addr(&puppet, "dlclose");
	target_ask_addr(&puppet, "dlopen %s", path);
	kill(host, SIGCONT);
	REQUIRE_HEX(host, waitpid(host, &status, 0));
	REQUIRE_HEX(0, status);
	target_stop(&puppet);
}

static uint64_t break_at_event(struct proc_handle *handle, rd_event_e event)
{
	rd_notify_t notify;
	unsigned long saved;
	REQUIRE_OK(rd_event_addr(proc_rdagent(handle), event, &notify));
	REQUIRE_HEX(RD_NOTIFY_BPT, notify.type);
	REQUIRE_OK(proc_bkptset(handle, notify.u.bptaddr, &saved));
	return notify.u.bptaddr;
}

static rd_event_msg_t next_event(struct proc_handle *handle)
{
	rd_event_msg_t message;
	run_to(handle, PR_FAULTED, FLTBPT);
	REQUIRE_OK(rd_event_getmsg(proc_rdagent(handle), &message));
	return message;
}

static void require_event(struct proc_handle *handle, rd_event_e type, rd_state_e state)
{
	rd_event_msg_t message = next_event(handle);
	REQUIRE_HEX(type, message.type);
	REQUIRE_HEX(state, message.u.state);
}

static int match_object(void *name, const prmap_t *map, const char *object)
{
	(void)map;
	return strcmp(name, object) == 0;
}

static void read_commands(void *arg)
{
	(void)arg;
	if (freopen("commands", "r", stdin) == NULL || freopen("answers", "w", stdout) == NULL)
		_exit(1);
}

static void follow_events(const char *cc, bool is_glibc)
{
	puppet_build(cc);
	sh("printf 'dlopen %s\\ndlclose\\n' > commands", build_plugin(cc, "guest", 1));
	struct proc_handle *handle = proc_open_command("./puppet", (char *[]){ "puppet", NULL },
						       NULL, read_commands, NULL, NULL);
	ATF_REQUIRE_MSG(handle != NULL, "%s", proc_errmsg());
	rd_event_msg_t message;
	REQUIRE_OK(rd_event_enable(proc_rdagent(handle), 1));
	REQUIRE_OK(rd_event_getmsg(proc_rdagent(handle), &message));
	REQUIRE_HEX(RD_NONE, message.type);
	break_at_event(handle, RD_DLACTIVITY);
	REQUIRE_HEX(addr_of(handle, "a.out", "_start"), break_at_event(handle, RD_POSTINIT));

	if (is_glibc)
		require_event(handle, RD_DLACTIVITY, RD_ADD);
	require_event(handle, RD_PREINIT, RD_CONSISTENT);
	require_event(handle, RD_POSTINIT, RD_CONSISTENT);
	require_event(handle, RD_DLACTIVITY, RD_ADD);
	require_event(handle, RD_DLACTIVITY, RD_CONSISTENT);
	REQUIRE_COUNT(1, proc_iter_objs(handle, match_object, "libguest.so"));
	if (is_glibc) {
		require_event(handle, RD_DLACTIVITY, RD_DELETE);
		require_event(handle, RD_DLACTIVITY, RD_CONSISTENT);
		REQUIRE_COUNT(0, proc_iter_objs(handle, match_object, "libguest.so"));
	}
	struct tally tally = run_to_end(handle);
	ATF_REQUIRE(tally.hits == 0 && tally.status == 0);
	proc_free(handle);
}

TEST_BOTH(events_have_their_true_kind_and_state)
{
	follow_events(cc, true);
}

TEST(events_have_their_true_kind_and_state_musl)
{
	follow_events("musl-gcc", false);
}

TEST(deleting_the_clients_breakpoint_leaves_the_librarys)
{
	struct proc_handle *handle = create("true");
	REQUIRE_OK(proc_bkptdel(handle, break_at_event(handle, RD_PREINIT), 0));
	REQUIRE_COUNT(0, run_to_end(handle).hits);
	REQUIRE_COUNT(1, proc_iter_objs(handle, match_object, "libc.so.6"));
	proc_free(handle);
}

TEST(static_program_has_postinit)
{
	build(CC_64 " -static -s", "execs");
	struct proc_handle *handle = create("./execs 0 main");
	rd_notify_t notify;
	REQUIRE_HEX(RD_NODYNAM, rd_event_addr(proc_rdagent(handle), RD_PREINIT, &notify));
	REQUIRE_HEX(strtoull(sh("readelf -h execs | sed -n 's/.*Entry.*: *//p'"), NULL, 16),
		    break_at_event(handle, RD_POSTINIT));
	require_event(handle, RD_POSTINIT, RD_CONSISTENT);
	REQUIRE_HEX(W_EXITCODE(5, 0), run_to_end(handle).status);
	proc_free(handle);
}

static int print_mapping(const rd_loadobj_t *mapping, void *stream)
{
	fprintf(stream, "%08lx-%08lx %c%c%c %s\n", mapping->rdl_saddr, mapping->rdl_eaddr,
		(mapping->rdl_prot & RD_RDL_R) != 0 ? 'r' : '-',
		(mapping->rdl_prot & RD_RDL_W) != 0 ? 'w' : '-',
		(mapping->rdl_prot & RD_RDL_X) != 0 ? 'x' : '-', mapping->rdl_path);
	return 0;
}

static int stop_at_second(const rd_loadobj_t *mapping, void *first)
{
	uintptr_t *base = first;
	*base = *base != 0 ? *base : mapping->rdl_saddr;
	REQUIRE_HEX(mapping->rdl_saddr - *base, mapping->rdl_offset);
	return mapping->rdl_saddr != *base;
}

TEST(mappings_are_those_of_the_kernel)
{
	puppet_build(CC_64);
	struct target puppet = puppet_start("./puppet");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	rd_agent_t *agent = rd_new(handle);
	target_ask_addr(&puppet, "heap");
	FILE *listing = fopen("listing", "we");
	REQUIRE_OK(rd_loadobj_iter(agent, print_mapping, listing));
	fclose(listing);
	sh("awk '!/vsyscall/ { print $1, substr($2, 1, 3), $5 ? $6 : \"\" }' /proc/%d/maps > maps; "
	   "grep -v ^ffffffffff listing | diff - maps >&2",
	   puppet.pid);

	uintptr_t base = 0;
	REQUIRE_HEX(RD_ERR, rd_loadobj_iter(agent, stop_at_second, &base));
	REQUIRE_OK(rd_reset(agent));
	REQUIRE_OK(rd_init(RD_VERSION));
	REQUIRE_HEX(RD_NOCAPAB, rd_init(RD_VERSION + 1));
	REQUIRE_HEX(RD_NOCAPAB, rd_objpad_enable(agent, 4096));
	ATF_REQUIRE(strcmp(rd_errstr(RD_NOCAPAB), rd_errstr((rd_err_e)99)) != 0);
	rd_delete(proc_rdagent(handle));
	proc_free(handle);
	rd_delete(agent);
	target_stop(&puppet);
}

TEST_BOTH(plt_slot_is_bound_by_its_first_call)
{
	build(format("%s -Wl,-z,lazy", cc), "execs");
	struct proc_handle *handle = create("./execs 0 main greet");
	uint64_t stub = proc_find_object(handle, "a.out")->bias +
			strtoull(sh("objdump -d execs | grep '^[0-9a-f]* <puts@plt>'"), NULL, 16);
	rd_agent_t *agent = proc_rdagent(handle);
	rd_plt_info_t info;
	REQUIRE_OK(rd_plt_resolution(agent, stub, NULL, 0, &info));
	REQUIRE_HEX(RD_RESOLVE_STEP, info.pi_skip_method);
	run_to_breakpoint(handle, break_at(handle, "a.out", "main"));
	REQUIRE_OK(rd_plt_resolution(agent, stub, NULL, 0, &info));
	ATF_REQUIRE(info.pi_skip_method == RD_RESOLVE_STEP && info.pi_flags == 0);

	uint64_t addr = break_at(handle, "a.out", "stepped");
	run_to_breakpoint(handle, addr);
	REQUIRE_OK(rd_plt_resolution(agent, stub, NULL, 0, &info));
	ATF_REQUIRE(info.pi_skip_method == RD_RESOLVE_TARGET &&
		    info.pi_flags == RD_FLG_PI_PLTBOUND);
	REQUIRE_HEX(addr_of(handle, "libc", "puts"), info.pi_target);
	REQUIRE_FAILS(rd_plt_resolution(agent, addr, NULL, 0, &info), RD_ERR, ENOENT, "PLT");
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}
