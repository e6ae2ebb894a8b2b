/* SPDX-License-Identifier: BSD-2-Clause */
/* A thread waits for one owner at most, so a walk from owner to owner ends or enters a cycle. */
#include "commands/stack/threads.h"

static void mark_cycle(struct thread *member)
{
	struct thread *first = member;
	for (struct thread *other = member->owner; other != member; other = other->owner)
		if (other < first)
			first = other;
	for (; member->cycle == NULL; member = member->owner)
		member->cycle = first;
}

void threads_find_deadlocks(struct threads *threads)
{
	/* For each thread, the number of the walk that has reached it, counted from 1. */
	AUTO_FREE size_t *walks = must(calloc(threads->count + 1, sizeof(*walks)));
	for (size_t walk = 1; walk <= threads->count; walk++) {
		struct thread *thread = &threads->items[walk - 1];
		for (; thread != NULL && walks[thread - threads->items] == 0;
		     thread = thread->owner)
			walks[thread - threads->items] = walk;
		if (thread != NULL && walks[thread - threads->items] == walk)
			mark_cycle(thread);
	}
}
