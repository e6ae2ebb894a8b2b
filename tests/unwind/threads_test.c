/* SPDX-License-Identifier: BSD-2-Clause */
/* The cache of unwind rules, which threads fill and read at once. */
#include <pthread.h>

#include "unwind/stacks.h"

#define THREADS 4

/* Three times as many addresses as the cache of a small program holds, so it must evict. */
#define ADDRESSES 3072

struct walker {
	pthread_t thread;
	pthread_barrier_t *start;
	struct rule_file file;
	uint64_t digest;
};

static uint64_t digest_of(const struct rule_file *file)
{
	uint64_t digest = 0;
	for (uint64_t i = 0; i < ADDRESSES; i++) {
		struct proc_frame frames[2];
		size_t count = rule_file_step(file, file->code_addr + i, frames);
		const struct proc_regs *last = &frames[count - 1].regs;
		digest = digest * 31 + frames[0].cfa + last->pc + last->known + last->dwarf[3];
	}
	return digest;
}

static void *walk_all(void *arg)
{
	struct walker *walker = arg;
	pthread_barrier_wait(walker->start);
	walker->digest = digest_of(&walker->file);
	return NULL;
}

TEST(threads_that_start_cold_agree_with_one_thread)
{
	/* Each group of 32 bytes has the same 32 different rules. */
	uint64_t first = strtoull(
		sh("echo 'first: .rept %d; .cfi_startproc; "
		   ".rept 32; push %%rbx; .cfi_adjust_cfa_offset 8; .cfi_rel_offset rbx, 0; .endr; "
		   ".cfi_endproc; .endr' | gcc -shared -nostdlib -o alone -x assembler - && "
		   "cp alone shared && nm alone | grep first",
		   ADDRESSES / 32),
		NULL, 16);
	struct rule_file alone = rule_file_open("alone", first);
	struct proc_frame frames[2];
	rule_file_step(&alone, first + 5, frames);
	REQUIRE_HEX(invented_register(7) + 6 * 8, frames[0].cfa);
	uint64_t expected = digest_of(&alone);

	pthread_barrier_t start;
	pthread_barrier_init(&start, NULL, THREADS);
	struct walker walkers[THREADS];
	for (struct walker *walker = walkers; walker < walkers + THREADS; walker++) {
		*walker =
			(struct walker){ .start = &start, .file = rule_file_open("shared", first) };
		ATF_REQUIRE_EQ(0, pthread_create(&walker->thread, NULL, walk_all, walker));
	}
	for (struct walker *walker = walkers; walker < walkers + THREADS; walker++) {
		pthread_join(walker->thread, NULL);
		REQUIRE_HEX(expected, walker->digest);
		proc_free(walker->file.handle);
	}
	proc_free(alone.handle);
}
