/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/sampling/perf_sample.h"

#include <string.h>

#include "arch/perf_regs.h"
#include "base/cursor.h"
#include "base/error.h"

#define WORD sizeof(uint64_t)

/* From Linux 6.8: a word more for each branch. */
#define BRANCH_COUNTERS (UINT64_C(1) << 19)

/* Flags beyond these might add fields that we would not skip. */
#define KNOWN_READ_FORMATS (PERF_FORMAT_LOST * 2 - 1)

static uint64_t word_if(struct cursor *cursor, uint64_t is_present)
{
	uint64_t word = 0;
	const void *bytes = is_present != 0 ? cursor_bytes(cursor, WORD) : NULL;
	if (bytes != NULL)
		memcpy(&word, bytes, WORD);
	return word;
}

static const uint64_t *take_words(struct cursor *cursor, uint64_t count, size_t words_in_each)
{
	/* No record has that many bytes, and a larger count could overflow. */
	return cursor_bytes(cursor, MIN(count, UINT16_MAX) * words_in_each * WORD);
}

static size_t count_bits(uint64_t bits)
{
	return (size_t)__builtin_popcountll(bits);
}

static void parse_head(struct cursor *cursor, const struct perf_event_attr *attr,
		       struct proc_perf_sample *sample)
{
	uint64_t type = attr->sample_type;
	sample->id = word_if(cursor, type & PERF_SAMPLE_IDENTIFIER);
	sample->ip = word_if(cursor, type & PERF_SAMPLE_IP);
	if (type & PERF_SAMPLE_TID) {
		sample->pid = (pid_t)cursor_int(cursor, sizeof(uint32_t));
		sample->tid = (pid_t)cursor_int(cursor, sizeof(uint32_t));
	}
	sample->time = word_if(cursor, type & PERF_SAMPLE_TIME);
	word_if(cursor, type & PERF_SAMPLE_ADDR);
	if (type & PERF_SAMPLE_ID)
		sample->id = word_if(cursor, true);
	word_if(cursor, type & PERF_SAMPLE_STREAM_ID);
	word_if(cursor, type & PERF_SAMPLE_CPU);
	if (type & PERF_SAMPLE_PERIOD)
		sample->period = word_if(cursor, true);
	else if (!attr->freq)
		sample->period = attr->sample_period;
}

static void skip_counts(struct cursor *cursor, uint64_t format)
{
	uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	uint64_t events = format & PERF_FORMAT_GROUP ? word_if(cursor, true) : 1;
	take_words(cursor, count_bits(format & times), 1);
	take_words(cursor, events, 1 + count_bits(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST)));
}

static void skip_branches(struct cursor *cursor, uint64_t type)
{
	uint64_t count = word_if(cursor, true);
	word_if(cursor, type & PERF_SAMPLE_BRANCH_HW_INDEX);
	take_words(cursor, count, sizeof(struct perf_branch_entry) / WORD);
	if (type & BRANCH_COUNTERS)
		take_words(cursor, count, 1);
}

/* Each part of a chain follows a marker that says whose it is. */
static void parse_chain(struct cursor *cursor, struct proc_perf_sample *sample)
{
	uint64_t count = word_if(cursor, true);
	const uint64_t *chain = take_words(cursor, count, 1);
	for (size_t at = 0; chain != NULL && at < count;) {
		uint64_t marker = chain[at++];
		size_t first = at;
		while (at < count && chain[at] < (uint64_t)PERF_CONTEXT_MAX)
			at++;
		if (at > first && marker == (uint64_t)PERF_CONTEXT_KERNEL) {
			sample->kernel_chain = chain + first;
			sample->kernel_chain_count = at - first;
		} else if (at > first && marker == (uint64_t)PERF_CONTEXT_USER) {
			sample->user_chain = chain + first;
			sample->user_chain_count = at - first;
		}
	}
}

static void parse_regs(struct cursor *cursor, uint64_t mask, struct proc_perf_sample *sample)
{
	uint64_t abi = word_if(cursor, true);
	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	if (abi != PERF_SAMPLE_REGS_ABI_32 && abi != PERF_SAMPLE_REGS_ABI_64)
		cursor->failed = true;

	const struct perf_regs *numbers =
		abi == PERF_SAMPLE_REGS_ABI_32 ? &perf_regs_32 : &perf_regs_64;
	uint64_t values[64] = { 0 };
	for (uint64_t left = mask; left != 0; left &= left - 1)
		values[__builtin_ctzll(left)] = word_if(cursor, true) & numbers->word_mask;

	struct proc_regs *regs = &sample->regs;
	regs->pc = values[numbers->pc];
	regs->sp = values[numbers->sp];
	regs->flags = values[numbers->flags];
	for (size_t i = 0; i < numbers->dwarf_count; i++) {
		regs->dwarf[i] = values[numbers->dwarf[i]];
		regs->known |= (mask >> numbers->dwarf[i] & 1) << i;
	}
	sample->has_regs = (mask >> numbers->pc & mask >> numbers->sp & 1) != 0;
}

/* The room for the copy is followed by how much of it the kernel could fill. */
static void parse_stack(struct cursor *cursor, struct proc_perf_sample *sample)
{
	uint64_t room = word_if(cursor, true);
	const void *copy = cursor_bytes(cursor, room);
	uint64_t filled = word_if(cursor, room);
	if (filled > room)
		cursor->failed = true;
	sample->stack = copy;
	sample->stack_size = (size_t)filled;
}

/* The fields that follow the stack are of no use to a walk. */
static void parse_fields(struct cursor *cursor, const struct perf_event_attr *attr,
			 struct proc_perf_sample *sample)
{
	uint64_t type = attr->sample_type;
	parse_head(cursor, attr, sample);
	if (type & PERF_SAMPLE_READ)
		skip_counts(cursor, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		parse_chain(cursor, sample);
	if (type & PERF_SAMPLE_RAW)
		cursor_bytes(cursor, cursor_uint(cursor, sizeof(uint32_t)));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(cursor, attr->branch_sample_type);
	if (type & PERF_SAMPLE_REGS_USER)
		parse_regs(cursor, attr->sample_regs_user, sample);
	if (type & PERF_SAMPLE_STACK_USER)
		parse_stack(cursor, sample);
}

int perf_sample_parse(const struct perf_event_attr *attr, const void *record, size_t size,
		      struct proc_perf_sample *sample)
{
	const struct perf_event_header *header = record;
	if ((uintptr_t)record % WORD != 0)
		return fail(EINVAL, "a perf record must be aligned to %zu bytes", WORD);
	if (size < sizeof(*header) || header->size < sizeof(*header) || header->size > size)
		return fail(EINVAL, "a perf record does not fit its %zu bytes", size);
	if (header->type != PERF_RECORD_SAMPLE)
		return 0;
	if ((attr->sample_type & PERF_SAMPLE_READ) && attr->read_format > KNOWN_READ_FORMATS)
		return fail(ENOTSUP, "the event has a read_format that this version does not know");

	*sample = (struct proc_perf_sample){
		.size = sizeof(*sample),
		.in_kernel =
			(header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
	};
	struct cursor cursor = cursor_native(header + 1, header->size - sizeof(*header));
	parse_fields(&cursor, attr, sample);
	return cursor.failed ? fail(EINVAL, "a sample is damaged, or is that of another event") : 1;
}

uint64_t perf_sample_regs_mask(void)
{
	uint64_t mask = UINT64_C(1) << perf_regs_64.pc | UINT64_C(1) << perf_regs_64.sp;
	for (size_t i = 0; i < perf_regs_64.dwarf_count; i++)
		mask |= UINT64_C(1) << perf_regs_64.dwarf[i];
	return mask;
}
