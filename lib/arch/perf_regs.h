/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The numbers by which the host's perf_event_open() knows the registers. A sample has those that
 * `sample_regs_user` selects, in the order of their numbers.
 */
#ifndef ARCH_PERF_REGS_H
#define ARCH_PERF_REGS_H

#include <stddef.h>
#include <stdint.h>

struct perf_regs {
	uint8_t pc;
	uint8_t sp;
	uint8_t flags;
	const uint8_t *dwarf; /* by DWARF number */
	size_t dwarf_count;
	uint64_t word_mask; /* the bits of a value that the thread can see */
};

/* For a thread that runs 64-bit code, and one that runs 32-bit code */
extern const struct perf_regs perf_regs_64;
extern const struct perf_regs perf_regs_32;

#endif
