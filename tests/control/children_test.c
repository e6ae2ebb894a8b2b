/* SPDX-License-Identifier: BSD-2-Clause */
/* Following children. The fixture exits with ten times its child's code, plus its calls. */
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "control/debugging.h"

#define FORKED	(10 * 3 + 1)
#define VFORKED (10 * 3 + 3)

static struct proc_handle *follow(const char *cc, const char *how)
{
	if (access("parent", X_OK) != 0)
		build(cc, "parent");
	struct proc_handle *handle = create(format("./parent %s", how));
	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_CHILDREN));
	break_at(handle, "a.out", "stepped");
	return handle;
}

static struct proc_handle *take_child(struct proc_event event)
{
	ATF_REQUIRE_MSG(event.child != NULL && event.child_error == 0, "%s", proc_errmsg());
	REQUIRE_HEX(event.child_pid, proc_getpid(event.child));
	REQUIRE_HEX(event.child_pid, EXPECT(event.child, STOP).tid);
	return event.child;
}

static unsigned char first_byte(struct proc_handle *handle, const char *function)
{
	unsigned char byte = 0;
	REQUIRE_HEX(1, proc_read(handle, &byte, 1, addr_of(handle, "a.out", function)));
	return byte;
}

#define LOCK_PREFIX 0xf0 /* with which stepped() begins */
#define PUSH_FRAME  0x55 /* and emulated() */

TEST_BOTH(forked_child_has_its_own_copy_of_the_breakpoints)
{
	struct proc_handle *parent = follow(cc, "fork");
	struct proc_event fork = RUN_UNTIL(parent, FORK);
	struct proc_handle *child = take_child(fork);
	REQUIRE_HEX(fork.pid, strtol(status_field(fork.child_pid, "PPid"), NULL, 10));

	/* It has run nothing: it is where its parent is, with a result of 0. */
	struct proc_regs regs;
	REQUIRE_OK(proc_get_regs(child, 0, &regs));
	ATF_REQUIRE(regs.pc == fork.pc && regs.dwarf[0] == 0);
	REQUIRE_HEX(LOCK_PREFIX, first_byte(child, "stepped"));

	uint64_t stepped = addr_of(child, "a.out", "stepped");
	uint64_t emulated = break_at(child, "a.out", "emulated");
	REQUIRE_OK(proc_bkptdel(parent, stepped, 0));
	REQUIRE_FAILS(proc_bkptdel(parent, emulated, 0), -1, ENOENT, "no breakpoint");
	REQUIRE_HEX(stepped, RUN_UNTIL(child, BREAKPOINT).addr);
	REQUIRE_HEX(emulated, RUN_UNTIL(child, BREAKPOINT).addr);
	finish(child, 3);
	REQUIRE_HEX(SIGCHLD, RUN_UNTIL(parent, SIGNAL).signal);
	finish(parent, FORKED);
	require_no_children();
}

static const char *stored_name(struct proc_handle *handle, uint64_t addr)
{
	struct proc_location location;
	REQUIRE_OK(proc_symbolize(handle, &(struct proc_addr){ .addr = addr }, 1, &location,
				  sizeof(location)));
	ATF_REQUIRE_STREQ("stepped", location.name);
	return location.name;
}

TEST(child_shares_its_parents_objects_even_once_their_files_are_gone)
{
	struct proc_handle *parent = follow(CC_64, "fork");
	uint64_t addr = addr_of(parent, "a.out", "stepped");
	REQUIRE_OK(unlink("parent"));
	struct proc_handle *child = take_child(RUN_UNTIL(parent, FORK));
	ATF_REQUIRE(stored_name(child, addr) == stored_name(parent, addr));
	proc_free(child);
	REQUIRE_HEX(W_EXITCODE(FORKED, 0), run_to_end(parent).status);
	proc_free(parent);
}

TEST(child_inherits_watchpoints)
{
	struct proc_handle *parent = follow(CC_64, "fork");
	uint64_t calls = addr_of(parent, "a.out", "calls");
	REQUIRE_OK(proc_set_watchpoint(parent, calls, sizeof(unsigned), PROC_WATCH_WRITE));
	struct proc_handle *child = take_child(RUN_UNTIL(parent, FORK));
	RUN_UNTIL(child, BREAKPOINT);
	RUN_UNTIL(child, WATCHPOINT);
	proc_free(child);
	RUN_UNTIL(parent, SIGNAL);
	RUN_UNTIL(parent, BREAKPOINT);
	RUN_UNTIL(parent, WATCHPOINT);
	finish(parent, FORKED);
}

static void require_exit(pid_t pid, int code)
{
	int status;
	REQUIRE_HEX(pid, waitpid(pid, &status, 0));
	REQUIRE_HEX(W_EXITCODE(code, 0), status);
}

TEST(child_outlasts_its_parents_handle)
{
	struct proc_handle *parent = follow(CC_64, "fork");
	struct proc_event fork = RUN_UNTIL(parent, FORK);
	struct proc_handle *child = take_child(fork);
	REQUIRE_OK(proc_detach(parent, 0));
	REQUIRE_HEX(0, tracer_of(fork.pid));
	RUN_UNTIL(child, BREAKPOINT);
	finish(child, 3);
	require_exit(fork.pid, FORKED);
	require_no_children();
}

/* proc_wstatus() gives no handle, and a client can free the parent before it takes the event. */
TEST(child_that_nobody_takes_runs_unharmed)
{
	const char *const ways[] = { "fork", "vfork" };
	const int codes[] = { FORKED, VFORKED };
	for (size_t i = 0; i < COUNT(ways); i++) {
		struct proc_handle *parent = follow(CC_64, ways[i]);
		struct tally tally = run_to_end(parent);
		ATF_REQUIRE(tally.hits == 1 && tally.status == W_EXITCODE(codes[i], 0));
		proc_free(parent);

		parent = follow(CC_64, ways[i]);
		pid_t pid = proc_getpid(parent);
		run_to(parent, PR_REQUESTED, 0);
		proc_free(parent);
		require_exit(pid, codes[i]);
	}
	require_no_children();
}

TEST(child_without_room_for_its_descriptors_is_named_and_runs_unharmed)
{
	for (rlim_t spare = 0;; spare++) {
		struct proc_handle *parent = follow(CC_64, "fork");
		struct rlimit usual;
		int lowest = dup(0);
		ATF_REQUIRE(getrlimit(RLIMIT_NOFILE, &usual) == 0 && close(lowest) == 0);
		run_to(parent, PR_REQUESTED, 0);
		setrlimit(RLIMIT_NOFILE,
			  &(struct rlimit){ (rlim_t)lowest + spare, usual.rlim_max });
		struct proc_event fork = EXPECT(parent, FORK);
		setrlimit(RLIMIT_NOFILE, &usual);

		ATF_REQUIRE(fork.child_pid > 0 &&
			    fork.child_error == (fork.child != NULL ? 0 : EMFILE));
		proc_free(fork.child);
		REQUIRE_HEX(W_EXITCODE(FORKED, 0), run_to_end(parent).status);
		proc_free(parent);
		if (fork.child != NULL)
			break;
	}
	require_no_children();
}

TEST_BOTH(vfork_child_shares_the_breakpoints_until_its_exec)
{
	struct proc_handle *parent = follow(cc, "vfork");
	struct proc_handle *child = take_child(RUN_UNTIL(parent, VFORK));
	uint64_t emulated = break_at(parent, "a.out", "emulated");
	REQUIRE_HEX(LOCK_PREFIX, first_byte(child, "stepped"));
	REQUIRE_HEX(PUSH_FRAME, first_byte(child, "emulated"));

	/* ptrace cannot reach a thread in vfork(), but its general registers are known. */
	unsigned char held[256];
	unsigned char asleep[256];
	ssize_t size = proc_get_regset(parent, 0, NT_PRSTATUS, held, sizeof(held));
	resume(parent, 0, 0);
	REQUIRE_OK(proc_stop(parent));
	EXPECT(parent, STOP);
	REQUIRE_HEX(size, proc_get_regset(parent, 0, NT_PRSTATUS, asleep, sizeof(asleep)));
	ATF_REQUIRE(size > 0 && memcmp(held, asleep, (size_t)size) == 0);
	REQUIRE_FAILS(proc_get_regset(parent, 0, NT_PRFPREG, NULL, 0), -1, EBUSY, "asleep");

	resume(parent, 0, 0);
	RUN_UNTIL(child, BREAKPOINT);
	REQUIRE_HEX(emulated, RUN_UNTIL(child, BREAKPOINT).addr);
	RUN_UNTIL(child, EXEC);
	EXPECT(parent, VFORK_DONE);

	break_at(child, "a.out", "emulated");
	ATF_REQUIRE_STREQ("emulated", name_at(child, RUN_UNTIL(child, BREAKPOINT).addr));
	finish(child, 3);
	RUN_UNTIL(parent, SIGNAL);
	RUN_UNTIL(parent, BREAKPOINT);
	finish(parent, VFORKED);
}

TEST(vfork_child_is_freed_while_it_has_the_parents_traps)
{
	const unsigned modes[] = { 0, PROC_STOP_THREAD_ONLY };
	for (size_t i = 0; i < COUNT(modes); i++) {
		struct proc_handle *parent = follow(CC_64, "vfork");
		REQUIRE_OK(proc_set_stops(parent, PROC_STOP_CHILDREN | modes[i]));
		struct proc_event vfork = RUN_UNTIL(parent, VFORK);
		REQUIRE_OK(proc_detach(take_child(vfork), 0));

		/* Where only the thread is stopped, the child need not wait for it. */
		if (modes[i] != 0)
			await_states(vfork.child_pid, "Z");
		RUN_UNTIL(parent, VFORK_DONE);
		struct tally tally = run_to_end(parent);
		ATF_REQUIRE(tally.hits == 1 && tally.status == W_EXITCODE(VFORKED, 0));
		proc_free(parent);
	}
}

TEST(parent_is_freed_while_its_child_has_the_traps)
{
	const char *const ways[] = { "vfork", "clone" };
	for (size_t i = 0; i < COUNT(ways); i++) {
		struct proc_handle *parent = follow(CC_64, ways[i]);
		resume(parent, 0, 0);
		struct proc_event event = next_event(parent);
		REQUIRE_HEX(i == 0 ? PROC_EVENT_VFORK : PROC_EVENT_FORK, event.kind);
		struct proc_handle *child = take_child(event);
		REQUIRE_OK(proc_detach(parent, 0));
		struct tally tally = run_to_end(child);
		ATF_REQUIRE(tally.hits == 1 && tally.status == W_EXITCODE(3, 0));
		require_exit(event.pid, VFORKED);
		proc_free(child);
	}
	require_no_children();
}

/* Only a stopped task lets the controller write to code, and this parent is slow to stop. */
TEST(freed_parent_that_is_slow_to_wake_from_vfork_keeps_no_trap)
{
	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	REQUIRE_OK(sched_setaffinity(0, sizeof(one), &one));
	for (int round = 0; round < 10; round++) {
		struct proc_handle *parent = follow(CC_64, "vfork");
		struct proc_event event = RUN_UNTIL(parent, VFORK);
		struct proc_handle *child = take_child(event);
		REQUIRE_OK(sched_setscheduler(event.pid, SCHED_IDLE, &(struct sched_param){ 0 }));
		REQUIRE_OK(proc_detach(parent, 0));
		REQUIRE_HEX(W_EXITCODE(3, 0), run_to_end(child).status);
		require_exit(event.pid, VFORKED);
		proc_free(child);
	}
}

/* Leaves both threads of the parent stopped at their vforks. */
static struct proc_handle *follow_two_vforks(struct proc_handle *children[2])
{
	struct proc_handle *parent = follow(CC_64, "vforks");
	REQUIRE_OK(proc_set_stops(parent, PROC_STOP_CHILDREN | PROC_STOP_THREAD_ONLY));
	children[0] = take_child(RUN_UNTIL(parent, VFORK));
	children[1] = take_child(EXPECT(parent, VFORK));
	return parent;
}

TEST(freed_vfork_child_does_not_wait_for_its_sibling)
{
	struct proc_handle *children[2];
	struct proc_handle *parent = follow_two_vforks(children);
	pid_t first = proc_getpid(children[0]);
	proc_free(children[0]);
	await_states(first, "Z");
	REQUIRE_HEX(W_EXITCODE(3, 0), run_to_end(children[1]).status);
	proc_free(children[1]);
	REQUIRE_HEX(W_EXITCODE(6, 0), run_to_end(parent).status);
	proc_free(parent);
}

TEST(last_handle_leaves_the_memory_while_a_thread_sleeps_in_vfork)
{
	for (size_t kept = 0; kept < 2; kept++) {
		struct proc_handle *children[2];
		struct proc_handle *parent = follow_two_vforks(children);
		pid_t pid = proc_getpid(parent);
		resume(parent, 0, 0);
		proc_free(parent);
		REQUIRE_OK(proc_bkptdel(children[kept], addr_of(children[kept], "a.out", "stepped"),
					0));
		REQUIRE_OK(proc_set_stops(children[kept], PROC_STOP_SYSENTRY));
		RUN_UNTIL(children[kept], SYSENTRY);
		proc_free(children[!kept]);
		REQUIRE_OK(proc_set_stops(children[kept], 0));
		REQUIRE_HEX(W_EXITCODE(3, 0), run_to_end(children[kept]).status);
		require_exit(pid, 6);
		proc_free(children[kept]);
	}
}

/* The parent is left asleep, and so traced, and a signal that it ignores then wakes it. */
TEST(timed_wait_outlasts_its_handle_while_a_child_has_one)
{
	int input[2];
	ATF_REQUIRE(pipe2(input, O_CLOEXEC) == 0 && dup2(input[0], 0) == 0);
	struct proc_handle *parent = follow(CC_64, "wait");
	struct proc_event fork = RUN_UNTIL(parent, FORK);
	struct proc_handle *child = take_child(fork);
	resume(parent, 0, 0);
	await_states(fork.pid, "S");
	proc_free(parent);

	RUN_UNTIL(child, EXIT);
	await_states(fork.pid, "SZ");
	REQUIRE_HEX(1, write(input[1], "x", 1));
	require_exit(fork.pid, 1);
	proc_free(child);
}

/* A stopped controller stands for a busy one: the parent is killed before its fork is seen. */
TEST(child_of_a_parent_that_is_killed_in_its_fork_runs_unharmed)
{
	REQUIRE_OK(prctl(PR_SET_CHILD_SUBREAPER, 1));
	build(CC_64, "parent");
	struct target target = start("./parent late");
	struct proc_handle *parent = attach(target.pid, 0);
	REQUIRE_OK(proc_set_stops(parent, PROC_STOP_CHILDREN));
	break_on_calls(parent);
	resume(parent, 0, 0);
	nudge(&target);
	ATF_REQUIRE_STREQ("forking", target_line(&target));
	await_states(target.pid, "S");

	pid_t controller = tracer_of(target.pid);
	REQUIRE_OK(kill(controller, SIGSTOP));
	await_states(controller, "T");
	nudge(&target);
	await_states(target.pid, "t");
	REQUIRE_OK(kill(target.pid, SIGKILL));
	REQUIRE_OK(kill(controller, SIGCONT));
	REQUIRE_HEX(SIGKILL, EXPECT(parent, EXIT).status);

	int status;
	REQUIRE_HEX(SIGKILL, await_status(&target));
	ATF_REQUIRE(wait(&status) > 0 && status == 0);
	proc_free(parent);
}

/* Under Yama the host may not open the memory of a process that is no longer its descendant. */
TEST(orphan_can_still_be_read)
{
	struct proc_handle *parent = follow(CC_64, "orphan");
	struct proc_handle *child = take_child(RUN_UNTIL(parent, FORK));
	finish(parent, 0);
	RUN_UNTIL(child, BREAKPOINT);
	REQUIRE_HEX(LOCK_PREFIX, first_byte(child, "stepped"));
	RUN_UNTIL(child, EXEC);
	break_at(child, "a.out", "emulated");
	RUN_UNTIL(child, BREAKPOINT);
	REQUIRE_COUNT(1, read_variable(child, "calls"));
	ATF_REQUIRE(addr_of(child, "libc.so.6", "fork") != 0);
	finish(child, 3);
}

#define MAX_TREE 1000

struct tree {
	struct proc_handle *handles[MAX_TREE];
	struct pollfd fds[MAX_TREE];
	size_t live;
	size_t processes;
	size_t hits;
};

static void add_to_tree(struct tree *tree, struct proc_handle *handle)
{
	tree->fds[tree->live] = (struct pollfd){ proc_event_fd(handle), POLLIN, 0 };
	tree->handles[tree->live++] = handle;
	tree->processes++;
}

/* Takes the event of the youngest process that has one, which keeps the tree narrow. */
static void serve_tree(struct tree *tree)
{
	ATF_REQUIRE(poll(tree->fds, tree->live, -1) > 0);
	size_t i = tree->live - 1;
	while (tree->fds[i].revents == 0)
		i--;
	struct proc_event event = next_event(tree->handles[i]);
	tree->hits += event.kind == PROC_EVENT_BREAKPOINT;
	if (event.kind == PROC_EVENT_FORK) {
		ATF_REQUIRE_MSG(event.child != NULL, "%s", proc_errmsg());
		add_to_tree(tree, event.child);
	}
	if (event.kind != PROC_EVENT_EXIT) {
		resume(tree->handles[i], 0, 0);
		return;
	}
	REQUIRE_HEX(0, event.status);
	proc_free(tree->handles[i]);
	tree->live--;
	tree->handles[i] = tree->handles[tree->live];
	tree->fds[i] = tree->fds[tree->live];
}

static size_t count_lines(const char *command, pid_t pid)
{
	return strtoul(sh("cd /proc/%d && %s | wc -l", pid, command), NULL, 10);
}

static void follow_tree(size_t size)
{
	struct proc_handle *root = follow(CC_64, format("tree %zu", size));
	size_t descriptors = open_descriptors();

	/* A second handle keeps the controller alive, to show what that has kept. */
	struct proc_event first = RUN_UNTIL(root, FORK);
	pid_t controller = tracer_of(first.pid);
	static struct tree tree;
	add_to_tree(&tree, first.child);
	while (tree.live > 0)
		serve_tree(&tree);
	REQUIRE_COUNT(size / 2, tree.processes);
	REQUIRE_OK(proc_check_breakpoints(root));
	size_t controller_files = count_lines("ls fd", controller);
	size_t controller_maps = count_lines("cat maps", controller);

	resume(root, 0, 0);
	struct proc_event second;
	while ((second = next_event(root)).kind != PROC_EVENT_FORK)
		resume(root, 0, 0);
	add_to_tree(&tree, second.child);
	while (tree.live > 0)
		serve_tree(&tree);
	REQUIRE_OK(proc_check_breakpoints(root));
	REQUIRE_COUNT(descriptors, open_descriptors());
	REQUIRE_COUNT(controller_files, count_lines("ls fd", controller));
	ATF_REQUIRE(count_lines("cat maps", controller) < controller_maps + 10);

	struct tally tally = run_to_end(root);
	ATF_REQUIRE(tally.status == 0 && tree.processes == size - 1);
	REQUIRE_COUNT(size, tree.hits + tally.hits);
	proc_free(root);
	require_no_children();
}

TEST(tree_of_a_thousand_leaves_nothing_behind)
{
	struct rlimit limit;
	ATF_REQUIRE(getrlimit(RLIMIT_NOFILE, &limit) == 0);
	limit.rlim_cur = limit.rlim_max;
	ATF_REQUIRE(setrlimit(RLIMIT_NOFILE, &limit) == 0);
	follow_tree(1000);
}

TEST(tree_of_twenty_leaves_nothing_behind)
{
	follow_tree(20);
}

/* The host dies after so many events. Every process then still has a trap ahead of it. */
static void die_while_following(struct target *target, size_t events)
{
	static struct tree tree;
	struct proc_handle *root = attach(target->pid, 0);
	REQUIRE_OK(proc_set_stops(root, PROC_STOP_CHILDREN));
	break_on_calls(root);
	add_to_tree(&tree, root);
	nudge(target);
	for (size_t i = 0; i < events; i++)
		serve_tree(&tree);
	raise(SIGKILL);
}

TEST(death_of_the_host_frees_the_whole_tree)
{
	build(CC_64, "parent");
	const size_t size = 30;
	const size_t all_events = 3 * size - 1; /* first stops, forks and hits */
	for (size_t events = all_events % 22; events <= all_events; events += 22) {
		struct target target = start_for_any_tracer(format("./parent gated %zu", size));
		pid_t host = fork();
		if (host == 0)
			die_while_following(&target, events);
		int status;
		REQUIRE_HEX(host, waitpid(host, &status, 0));
		REQUIRE_HEX(SIGKILL, status);
		fclose(target.input);
		require_exit(target.pid, 0);
		fclose(target.output);
	}
}
