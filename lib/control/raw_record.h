/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A record as an engine writes it: a header, the values, and then items. lib/trace makes the
 * client's records of these. Everything is aligned to eight bytes.
 */
#ifndef CONTROL_RAW_RECORD_H
#define CONTROL_RAW_RECORD_H

#include <libproc_ext.h>

enum raw_kind {
	RAW_SITE,     /* has the values of its plan */
	RAW_SYSENTRY, /* has the six arguments, zero-extended in a 32-bit ABI */
	RAW_SYSEXIT,  /* has the result, sign-extended */

	/* From the kernel engine only */
	RAW_SIGCONT_LOST, /* one was pending, and the signal of a hold has discarded it */

	/* From the controller only */
	RAW_SIGNAL, /* its values are a siginfo_t */
	RAW_CRASH,  /* has ITEM_REGS, and the thread is held; `where` is the signal */
	RAW_FORK,   /* of a child that is not followed; `where` is its pid */
	RAW_THREAD_EXIT,
	RAW_INJECTION,	   /* the thread's next system call, numbered `where`, is ours */
	RAW_MISSED_HOLD,   /* by this thread's vfork child; the thread is held once that has left */
	RAW_LEADER_EXITING /* while other threads go on; it is held */
};

struct raw_record {
	uint32_t size; /* with all that follows */
	uint8_t kind;
	uint8_t abi; /* of a system call */
	uint16_t value_count;
	int32_t pid; /* these two are as the host's pid namespace has them */
	int32_t tid;
	uint64_t time;	/* by the host's CLOCK_MONOTONIC, from before room was taken in the ring */
	uint64_t where; /* a site's address as the host gave it, or a system call's number */
	uint64_t unknown; /* a bit for each value that could not be read */
	uint64_t values[];
};

/*
 * What an item holds, unless it is a copy for the value or argument of that index. A NULL pointer
 * has no item. The items of one value are adjacent. Those in a RAW_SYSEXIT replace any that the
 * entry had for the same argument, except with PROC_COPY_AT_BOTH. For a message, the entry then has
 * only the header.
 */
enum raw_item_source {
	ITEM_REGS = 0x80, /* a `struct regs`, as the thread was at the site or the call */
	ITEM_STACK	  /* lacking if the thread is held instead */
};

struct raw_item {
	uint64_t addr;
	uint32_t size; /* of `bytes`, which are then padded */
	uint8_t source;
	uint8_t end;	  /* enum proc_data_end */
	uint16_t is_mark; /* it has no bytes, and `end` is that of its list; a whole one needs none
			   */
	unsigned char bytes[];
};

static inline size_t raw_item_span(size_t size)
{
	return sizeof(struct raw_item) + (size + 7) / 8 * 8;
}

/* Copies are cut where they would make a record larger than this. */
#define MAX_RAW_RECORD (160 * 1024)

#endif
