/* SPDX-License-Identifier: BSD-2-Clause */
/* Any lookup may read more of the DWARF, on whichever thread comes first. */
#include <pthread.h>

#include "dwarf/compare.h"

#define THREADS 4
#define LENGTH	1024

struct reader {
	pthread_t thread;
	pthread_barrier_t *start;
	struct proc_handle *handle;
	uint64_t first;
	uint64_t digest;
};

static uint64_t digest_of(struct proc_handle *handle, uint64_t first)
{
	uint64_t digest = 0;
	for (struct proc_addr addr = { .addr = first }; addr.addr < first + LENGTH; addr.addr++) {
		struct proc_source chain[8];
		struct proc_location location = { 0 };
		ssize_t count = proc_addr2source(handle, addr, chain, COUNT(chain), sizeof(*chain));
		for (ssize_t i = 0; i < count; i++)
			digest = digest * 31 + chain[i].line +
				 strlen(chain[i].file != NULL ? chain[i].file : "");
		proc_symbolize(handle, &addr, 1, &location, sizeof(location));
		digest = digest * 31 + location.size;
	}
	return digest;
}

static void *read_all(void *arg)
{
	struct reader *reader = arg;
	pthread_barrier_wait(reader->start);
	reader->digest = digest_of(reader->handle, reader->first);
	return NULL;
}

TEST(threads_that_start_cold_agree_with_one_thread)
{
	sh("gcc -O2 -g -o whole " SOURCES);
	sh("strip --keep-section='.debug_*' -o alone whole && cp alone shared");
	uint64_t first = nm_value("whole", "_init");
	struct proc_handle *alone = open_file("alone", NULL);
	REQUIRE_CONTAINS(chain_at(alone, nm_value("whole", "main")), "main ");

	pthread_barrier_t start;
	pthread_barrier_init(&start, NULL, THREADS);
	struct reader readers[THREADS];
	for (struct reader *reader = readers; reader < readers + THREADS; reader++) {
		*reader = (struct reader){ .start = &start,
					   .handle = open_file("shared", NULL),
					   .first = first };
		ATF_REQUIRE_EQ(0, pthread_create(&reader->thread, NULL, read_all, reader));
	}
	for (struct reader *reader = readers; reader < readers + THREADS; reader++) {
		pthread_join(reader->thread, NULL);
		REQUIRE_HEX(digest_of(alone, first), reader->digest);
		proc_free(reader->handle);
	}
	proc_free(alone);
}
