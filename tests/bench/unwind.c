/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Stack walks, against libunwind's unw_backtrace(). This process descends through a chain of
 * functions and forks there, so libunwind walks the same frames here as libproc does in the child.
 * libunwind is loaded at run time, so that building the tests does not need it.
 */
#include <dlfcn.h>
#include <signal.h>
#include <sys/prctl.h>

#include "bench/bench.h"

#define DEPTH	   500
#define MAX_FRAMES (DEPTH + 32)
#define WALKS	   2000

enum walker {
	LIBUNWIND,
	STOPPED_THREAD,
	COPIED_STACK,
	WITH_REGISTERS,
	WALKERS
};

static int (*unw_backtrace)(void **addrs, int max);

static struct proc_handle *handle;
static struct proc_unwind_options from_copy = { .size = sizeof(from_copy) };

static void *their_addrs[MAX_FRAMES];
static struct proc_addr our_addrs[MAX_FRAMES];
static struct proc_frame our_frames[MAX_FRAMES];

/* The functions keep no frame pointer, and differ in their frames' sizes and saved registers. */
static void build_chain(void)
{
	static const char *const clobbers[] = { "rbx", "rbp", "r12", "r13", "r14", "r15" };
	FILE *source = fopen("chain.c", "we");
	ENSURE(source != NULL, "chain.c: %m");
	fprintf(source, "static int f%d(void (*leaf)(void)) { leaf(); return 0; }\n", DEPTH);
	uint64_t seed = 1;
	for (int i = DEPTH - 1; i >= 0; i--) {
		fprintf(source,
			"%sint f%d(void (*leaf)(void)) { volatile int local[%d]; local[0] = %d; "
			"__asm__ volatile(\"\" ::: \"memory\"",
			i > 0 ? "static " : "", i, 1 + (int)(next_random(&seed) % 16), i);
		for (uint64_t saved = next_random(&seed) % (COUNT(clobbers) + 1); saved > 0;
		     saved--)
			fprintf(source, ", \"%s\"", clobbers[saved - 1]);
		fprintf(source, "); return f%d(leaf) + local[0]; }\n", i + 1);
	}
	ENSURE(fclose(source) == 0, "chain.c: %m");
	sh("cc -O2 -fomit-frame-pointer -fno-inline -shared -fPIC -o chain.so chain.c");
}

static void *load(const char *path, const char *name)
{
	void *library = dlopen(path, RTLD_NOW);
	void *symbol = library != NULL ? dlsym(library, name) : NULL;
	ENSURE(symbol != NULL, "%s", dlerror());
	return symbol;
}

static ssize_t walk(enum walker walker)
{
	switch (walker) {
	case LIBUNWIND:
		return unw_backtrace(their_addrs, MAX_FRAMES);
	case STOPPED_THREAD:
		return proc_unwind(handle, 0, our_addrs, MAX_FRAMES, NULL);
	case COPIED_STACK:
		return proc_unwind_opts(handle, &from_copy, our_addrs, MAX_FRAMES, NULL);
	default:
		return proc_unwind_frames(handle, &from_copy, our_frames, MAX_FRAMES,
					  sizeof(*our_frames), NULL);
	}
}

/* The few innermost frames differ, so count from the outermost. */
static void check_frames(enum walker walker, ssize_t count, ssize_t their_count)
{
	ENSURE(count > DEPTH && their_count > DEPTH, "a walk has only %zd frames", count);
	for (ssize_t i = 1; i <= DEPTH; i++) {
		const struct proc_addr *ours = walker == WITH_REGISTERS
						       ? &our_frames[count - i].addr
						       : &our_addrs[count - i];
		ENSURE(ours->addr == (uintptr_t)their_addrs[their_count - i],
		       "the frames differ from libunwind's");
	}
}

static void time_walkers(double seconds[WALKERS])
{
	double rounds[WALKERS][ROUNDS];
	ssize_t counts[WALKERS];
	for (size_t round = 0; round < ROUNDS; round++) {
		for (enum walker walker = 0; walker < WALKERS; walker++) {
			memset(our_addrs, 0, sizeof(our_addrs));
			counts[walker] = walk(walker);
			double start = now();
			for (int i = 0; i < WALKS; i++)
				ENSURE(walk(walker) == counts[walker], "two walks differ");
			rounds[walker][round] = (now() - start) / WALKS;
			if (walker != LIBUNWIND)
				check_frames(walker, counts[walker], counts[LIBUNWIND]);
		}
	}
	for (enum walker walker = 0; walker < WALKERS; walker++)
		seconds[walker] = median(rounds[walker], ROUNDS);
}

static void attach_and_copy_stack(pid_t pid)
{
	static struct proc_regs regs;
	static unsigned char stack[128 * 1024];
	ENSURE(proc_attach(pid, 0, &handle) == 0 && proc_get_regs(handle, 0, &regs) == 0, "%s",
	       proc_errmsg());
	int size = proc_read(handle, stack, sizeof(stack), regs.sp);
	ENSURE(size > 0, "%s", proc_errmsg());
	from_copy.regs = &regs;
	from_copy.stack = stack;
	from_copy.stack_size = (size_t)size;
	from_copy.stack_addr = regs.sp;
}

static void compare_at_depth(void)
{
	pid_t child = fork();
	ENSURE(child >= 0, "fork: %m");
	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		pause();
		_exit(0);
	}
	sh("until grep -q '^State:.S' /proc/%d/status; do :; done", child);
	attach_and_copy_stack(child);

	double start = now();
	walk(COPIED_STACK);
	double first = now() - start;
	double seconds[WALKERS];
	time_walkers(seconds);
	proc_detach(handle, PRELEASE_KILL);

	heading(format("A walk through %d different functions without frame pointers", DEPTH));
	show("unw_backtrace, of its own thread", show_time(seconds[LIBUNWIND]));
	show("a stopped thread", show_time(seconds[STOPPED_THREAD]));
	show("a copied stack", show_time(seconds[COPIED_STACK]));
	show("a copied stack, with each frame's registers", show_time(seconds[WITH_REGISTERS]));
	show("a copied stack, before any rule is cached", show_time(first));
	at_most("a stopped thread, over unw_backtrace",
		seconds[STOPPED_THREAD] / seconds[LIBUNWIND], 6);
	at_most("a copied stack, over unw_backtrace", seconds[COPIED_STACK] / seconds[LIBUNWIND],
		3);
}

void bench_unwind(void)
{
	build_chain();
	unw_backtrace = (__typeof__(unw_backtrace))load("libunwind.so.8", "unw_backtrace");
	((int (*)(void (*)(void)))load("./chain.so", "f0"))(compare_at_depth);
}
