/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What a controller shares with a trace (lib/trace): the plans of the system calls, and a ring of
 * raw records. It serves all of that controller's processes. The controller alone writes to the
 * ring, and nothing wakes its reader.
 */
#ifndef CONTROL_RECORDING_H
#define CONTROL_RECORDING_H

#include <stdatomic.h>

#include "base/macros.h"
#include "control/plan.h"
#include "control/raw_record.h"

#define RING_SIZE MIB

/* A record starts at its position modulo RING_SIZE, and may run on beyond that size. */
struct ring {
	_Alignas(CACHE_LINE) _Atomic uint64_t written;
	_Alignas(CACHE_LINE) _Atomic uint64_t consumed;
	_Alignas(CACHE_LINE) unsigned char bytes[RING_SIZE + MAX_RAW_RECORD];
};

static inline struct raw_record *ring_record_at(struct ring *ring, uint64_t position)
{
	return (struct raw_record *)(void *)&ring->bytes[position % RING_SIZE];
}

/* The modes of REQUEST_RECORD. All processes of a controller have the same. */
enum record_mode {
	RECORD_ON = 0x01,
	RECORD_CRASHES = 0x02,
	RECORD_BESIDE_KERNEL = 0x04, /* the kernel engine sends signals to hold threads */
	RECORD_WITHOUT_TRAPS = 0x08, /* so neither the loader nor SIGTRAP needs watching */
	RECORD_WITHOUT_NAMES = 0x10  /* nor does the host need to see a program come or go */
};

struct recording {
	struct syscall_plans calls;
	struct ring ring;
};

#endif
