/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The addresses at which the controller has a trap in the target, and the code that each replaced.
 * The table lies in memory that host and controller share, so any thread of the host can hide the
 * traps in what it has read, without a lock and without asking the controller.
 *
 * Only the controller writes. It adds an entry before it writes the trap, and marks the entry as
 * removed after it has restored the code. Entries do not move, and are reused only after an exec.
 *
 * The first entries lie in the mailbox. The rest lie in a memfd, which the controller extends and
 * each side maps as far as it needs, so a handle with few traps costs its host little.
 */
#ifndef CONTROL_TRAP_TABLE_H
#define CONTROL_TRAP_TABLE_H

#include <stdatomic.h>

#include "arch/trap.h"

#define TRAP_TABLE_BUCKETS 65536

/* How many entries the mailbox has. View N shows TRAP_TABLE_FIRST << N of those in the file. */
#define TRAP_TABLE_FIRST 4096U
#define TRAP_TABLE_VIEWS 19

struct trap_entry {
	_Atomic uint64_t addr;
	_Atomic uint64_t removed_at; /* the table's clock at the removal; UINT64_MAX until then */
	_Atomic uint32_t next;	     /* a link to an older entry of the same bucket */
	_Atomic code_unit original;
};

/* All zeroes is an empty table. A link is an entry's index plus one, or 0 for none. */
struct shared_traps {
	_Atomic uint64_t clock; /* advances at each removal and each clearing */
	_Atomic uint64_t cleared_at;
	_Atomic uint32_t count;
	_Atomic uint32_t buckets[TRAP_TABLE_BUCKETS];
	struct trap_entry first[TRAP_TABLE_FIRST];
};

/* One side's access to the table. */
struct trap_table {
	struct shared_traps *shared;
	int fd;		  /* the file, in the controller; -1 in the host */
	void *first_page; /* of the file, in the host, which so needs no descriptor; or NULL */
	struct trap_entry *_Atomic views[TRAP_TABLE_VIEWS]; /* mapped at their first use */
};

void trap_table_unmap_views(struct trap_table *table);

/* Adds a trap, or changes the code that it stands for. Returns false without memory. */
bool trap_table_set(struct trap_table *table, uint64_t addr, code_unit original);
void trap_table_remove(struct trap_table *table, uint64_t addr);
void trap_table_clear(struct trap_table *table);

/* A reader calls this before it reads the target's memory. */
static inline uint64_t trap_table_clock(const struct trap_table *table)
{
	return table->shared->clock;
}

/*
 * Replaces our traps by the original code in `bytes`, which were read from `addr` after the clock
 * showed `since`. That includes a trap that has been removed meanwhile, and one that lies only
 * partly in `bytes`. Returns 0, -ENOMEM, or -EAGAIN if the controller has seen an exec since, so
 * that the target must be read again.
 */
int trap_table_hide(struct trap_table *table, uint64_t since, uint64_t addr, unsigned char *bytes,
		    size_t size);

#endif
