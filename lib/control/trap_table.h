/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The addresses at which the controller has a trap in the target, and the code that each replaced.
 * The table lies in memory that host and controller share, so any thread of the host can hide the
 * traps in what it has read, without a lock and without asking the controller.
 *
 * Only the controller writes. It adds an entry before it writes the trap, and marks the entry as
 * removed after it has restored the code. Entries do not move, and are reused only after an exec.
 */
#ifndef CONTROL_TRAP_TABLE_H
#define CONTROL_TRAP_TABLE_H

#include <stdatomic.h>

#include "arch/trap.h"

#define TRAP_TABLE_BUCKETS 65536

/* Only the pages of entries that are in use take memory. */
#define TRAP_TABLE_CAPACITY (1U << 21)

struct trap_entry {
	_Atomic uint64_t addr;
	_Atomic uint64_t removed_at; /* the table's clock at the removal; UINT64_MAX until then */
	_Atomic uint32_t next;	     /* a link to an older entry of the same bucket */
	_Atomic code_unit original;
};

/* All zeroes is an empty table. A link is an entry's index plus one, or 0 for none. */
struct trap_table {
	_Atomic uint64_t clock; /* advances at each removal and each clearing */
	_Atomic uint64_t cleared_at;
	_Atomic uint32_t count;
	_Atomic uint32_t buckets[TRAP_TABLE_BUCKETS];
	struct trap_entry entries[TRAP_TABLE_CAPACITY];
};

/* Adds a trap, or changes the code that it stands for. Returns false if the table is full. */
bool trap_table_set(struct trap_table *table, uint64_t addr, code_unit original);
void trap_table_remove(struct trap_table *table, uint64_t addr);
void trap_table_clear(struct trap_table *table);

/* A reader calls this before it reads the target's memory. */
static inline uint64_t trap_table_clock(const struct trap_table *table)
{
	return table->clock;
}

/*
 * Replaces our traps by the original code in `bytes`, which were read from `addr` after the clock
 * showed `since`. That includes a trap that has been removed meanwhile, and one that lies only
 * partly in `bytes`. Returns false if the target has made an exec since, and must be read again.
 */
bool trap_table_hide(const struct trap_table *table, uint64_t since, uint64_t addr,
		     unsigned char *bytes, size_t size);

#endif
