/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/line_table.h"

#include "base/error.h"

/* No linker makes a piece of code so long. */
#define MAX_SEQUENCE_SIZE INT32_MAX

/* A block's rows, with one for each address. */
struct decoded_block {
	int32_t offsets[LINE_BATCH]; /* from the first row; INT32_MAX after the last */
	struct line_position positions[];
};

struct line_block {
	uint64_t vaddr;		       /* of its first row */
	struct decoded_block *decoded; /* NULL until it is needed */
	uint32_t count;
	uint32_t sequence_length; /* in blocks; set in the first block of a sequence */
};

/* The sequence that is being read. */
struct sequence {
	size_t first_block;
	uint64_t last_vaddr;
	bool disordered;
};

static int end_sequence(struct line_table *table, const struct image *image,
			const struct sequence *sequence, uint64_t end)
{
	size_t first = sequence->first_block;
	uint64_t start = table->blocks.count > first ? table->blocks.items[first].vaddr : end;
	if (sequence->disordered || start >= end || end - start >= MAX_SEQUENCE_SIZE ||
	    !image_has_code_at(image, start)) {
		table->blocks.count = table->starts.count = first;
		return 0;
	}

	table->blocks.items[first].sequence_length = (uint32_t)(table->blocks.count - first);
	return spans_add(&table->sequences, start, end, (uint32_t)first);
}

static int add_block(struct line_table *table, struct sequence *sequence, struct line_state start,
		     const struct line_row *rows, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		sequence->disordered |= rows[i].vaddr < sequence->last_vaddr;
		sequence->last_vaddr = rows[i].vaddr;
	}
	int error = VECTOR_PUSH(&table->starts, start);
	return error < 0 ? error
			 : VECTOR_PUSH(&table->blocks,
				       (struct line_block){ .vaddr = rows->vaddr,
							    .count = (uint32_t)count });
}

static int add_sequences(struct line_table *table, struct unit *unit)
{
	struct sequence sequence = { 0 };
	struct line_state state;
	int error = line_program_load(&table->program, unit, &state);
	while (error == 0 && table->blocks.count < UINT32_MAX) {
		const struct line_state start = state;
		struct line_row rows[LINE_BATCH];
		size_t count = line_program_run(&table->program, &state, rows);
		if (count == 0)
			break;

		const struct line_row *last = &rows[count - 1];
		count -= last->ends_sequence;
		if (count > 0)
			error = add_block(table, &sequence, start, rows, count);
		if (error == 0 && last->ends_sequence) {
			error = end_sequence(table, unit->file->data.image, &sequence, last->vaddr);
			sequence = (struct sequence){ .first_block = table->blocks.count };
		}
	}
	return error;
}

int line_table_init(struct line_table *table, struct unit *unit)
{
	*table = (struct line_table){ 0 };
	int error = line_program_init(&table->program, unit);
	if (error == 0)
		error = add_sequences(table, unit);
	if (error < 0 && error != -ENOENT) {
		line_table_deinit(table);
		return error;
	}
	spans_seal(&table->sequences);
	return 0;
}

void line_table_deinit(struct line_table *table)
{
	line_program_deinit(&table->program);
	VECTOR_FOR(block, &table->blocks)
		free(block->decoded);
	free(table->blocks.items);
	free(table->starts.items);
	spans_deinit(&table->sequences);
	*table = (struct line_table){ 0 };
}

/* Of several rows for one address, the last is the one that describes the instruction. */
static NEVER_INLINE int decode_block(const struct line_table *table, struct line_block *block)
{
	struct line_state state = table->starts.items[block - table->blocks.items];
	struct line_row rows[LINE_BATCH];
	line_program_run(&table->program, &state, rows);

	size_t last = 0;
	for (size_t i = 1; i < block->count; i++) {
		last += rows[i].vaddr != rows[last].vaddr;
		rows[last] = rows[i];
	}
	size_t size = sizeof(struct decoded_block) + (last + 1) * sizeof(struct line_position);
	struct decoded_block *decoded = malloc(size);
	if (decoded == NULL)
		return fail_memory();

	for (size_t i = 0; i < LINE_BATCH; i++)
		decoded->offsets[i] =
			i <= last ? (int32_t)MIN(rows[i].vaddr - block->vaddr, INT32_MAX)
				  : INT32_MAX;
	for (size_t i = 0; i <= last; i++)
		decoded->positions[i] =
			(struct line_position){ rows[i].file, rows[i].line, rows[i].column };
	block->decoded = decoded;
	return (int)size;
}

int line_table_find(struct line_table *table, uint64_t vaddr, const struct line_position **found)
{
	*found = NULL;
	const struct span *sequence = spans_find(&table->sequences, vaddr);
	if (sequence == NULL)
		return 0;

	struct line_block *block = &table->blocks.items[sequence->value];
	block += ARRAY_BOUNDARY(block, block->sequence_length, each, each->vaddr <= vaddr) - 1;
	int added = block->decoded == NULL ? decode_block(table, block) : 0;
	if (added < 0)
		return added;

	/* A few vector instructions beat the mispredicted branches of a search. */
	const struct decoded_block *decoded = block->decoded;
	int32_t offset = (int32_t)(vaddr - block->vaddr);
	int passed = 0;
	for (size_t i = 0; i < LINE_BATCH; i++)
		passed += decoded->offsets[i] <= offset;
	*found = &decoded->positions[passed - 1];
	return added;
}

size_t line_table_memory(const struct line_table *table)
{
	return table->program.code_size +
	       table->program.files.all.capacity * sizeof(struct line_file) +
	       table->blocks.capacity * (sizeof(struct line_block) + sizeof(struct line_state)) +
	       spans_memory(&table->sequences);
}
