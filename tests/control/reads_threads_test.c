/* SPDX-License-Identifier: BSD-2-Clause */
/* A read never shows a trap of ours, whatever happens to the breakpoints meanwhile. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "control/subjects.h"

#define CODE_SIZE 32

struct reader {
	struct proc_handle *handle;
	uint64_t addr;
	unsigned char expected[CODE_SIZE];
	atomic_bool done;
	atomic_uint reads;
	unsigned wrong;
};

static void *read_until_done(void *arg)
{
	struct reader *reader = arg;
	for (; !reader->done; reader->reads++) {
		unsigned char code[CODE_SIZE];
		reader->wrong +=
			proc_read(reader->handle, code, CODE_SIZE, reader->addr) != CODE_SIZE ||
			memcmp(code, reader->expected, CODE_SIZE) != 0;
	}
	return NULL;
}

TEST(traps_stay_hidden_while_they_are_set_stepped_over_and_deleted)
{
	build(CC_64, "workers");
	struct target target = start("./workers 2 2000000000 plain");
	struct reader reader = { .handle = attach(target.pid, 0) };
	reader.addr = addr_of(reader.handle, "a.out", "stepped");
	REQUIRE_COUNT(CODE_SIZE, proc_read(reader.handle, reader.expected, CODE_SIZE, reader.addr));
	nudge(&target);

	pthread_t thread;
	REQUIRE_OK(pthread_create(&thread, NULL, read_until_done, &reader));
	for (unsigned round = 0; round < 300 || reader.reads < 300; round++) {
		unsigned long saved;
		REQUIRE_OK(proc_bkptset(reader.handle, reader.addr, &saved));
		run_to_breakpoint(reader.handle, reader.addr);
		REQUIRE_OK(proc_bkptexec(reader.handle, saved));
		REQUIRE_OK(proc_bkptdel(reader.handle, reader.addr, saved));
	}
	reader.done = true;
	pthread_join(thread, NULL);
	REQUIRE_COUNT(0, reader.wrong);
	proc_free(reader.handle);
	target_stop(&target);
}

/*
 * The target stays stopped, so it does not matter that most of these are within instructions.
 * They are enough to make the trap table grow twice.
 */
TEST(adjacent_traps_are_hidden_and_deleted_ones_forgotten)
{
	enum {
		SIZE = 9000
	};
	static unsigned char before[SIZE];
	static unsigned char after[SIZE];
	build(CC_64, "callee");
	struct target target = start("./callee");
	struct proc_handle *handle = attach(target.pid, 0);
	uint64_t start = addr_of(handle, "libc.so.6", "abort");
	REQUIRE_COUNT(SIZE, proc_read(handle, before, SIZE, start));
	for (size_t i = 0; i < SIZE; i++) {
		unsigned long saved;
		REQUIRE_OK(proc_bkptset(handle, start + i, &saved));
		REQUIRE_HEX(before[i], saved);
	}

	/* The first read after that has to map more of the table. */
	struct rlimit usual;
	REQUIRE_OK(getrlimit(RLIMIT_AS, &usual));
	REQUIRE_OK(setrlimit(RLIMIT_AS, &(struct rlimit){ 0, usual.rlim_max }));
	int got = proc_read(handle, after, SIZE, start);
	int error = errno;
	REQUIRE_OK(setrlimit(RLIMIT_AS, &usual));
	ATF_REQUIRE(got == -1 && error == ENOMEM);

	REQUIRE_COUNT(SIZE, proc_read(handle, after, SIZE, start));
	ATF_REQUIRE(memcmp(before, after, SIZE) == 0);

	/* The program's own trap at the address of a deleted breakpoint is shown as it is. */
	REQUIRE_OK(proc_bkptdel(handle, start, 0));
	REQUIRE_COUNT(1, proc_write(handle, "\xcc", 1, start));
	REQUIRE_COUNT(1, proc_read(handle, after, 1, start));
	REQUIRE_HEX(0xcc, after[0]);
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
	target_stop(&target);
}
