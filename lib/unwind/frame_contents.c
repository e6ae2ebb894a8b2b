/* SPDX-License-Identifier: BSD-2-Clause */
#include "unwind/frame_contents.h"

/* Values above this stand for the registers' original values. */
#define MAX_OFFSET (1 << 30)

#define NO_REGISTER ROW_REGISTERS

static int32_t original(unsigned number)
{
	return MAX_OFFSET + 1 + (int32_t)number;
}

static bool is_offset(int64_t value)
{
	return value >= -MAX_OFFSET && value <= MAX_OFFSET;
}

static int32_t add(int32_t value, int64_t offset)
{
	if (offset == 0)
		return value;
	return is_offset(value) && is_offset(value + offset) ? (int32_t)(value + offset)
							     : VALUE_UNKNOWN;
}

static void forget_all(struct frame_contents *contents)
{
	contents->is_realigned = false;
	for (size_t i = 0; i < ROW_REGISTERS; i++)
		contents->values[i] = contents->slots[i] = VALUE_UNKNOWN;
}

void contents_init(struct frame_contents *contents, const struct frame_abi *abi)
{
	forget_all(contents);
	for (unsigned number = 0; number < abi->registers; number++)
		if ((abi->preserved & REGISTER_BIT(number)) != 0)
			contents->values[number] = original(number);
	contents->values[abi->sp] = contents->slots[abi->return_register] =
		-(int32_t)abi->word_size;
}

void contents_init_in_frame(struct frame_contents *contents, const struct frame_abi *abi)
{
	forget_all(contents);
	contents->slots[abi->return_register] = -(int32_t)abi->word_size;
	contents->values[abi->fp] = contents->slots[abi->fp] = -2 * (int32_t)abi->word_size;
}

bool contents_is_original(const struct frame_contents *contents, unsigned number)
{
	return contents->values[number] == original(number);
}

bool contents_has_frame_pointer(const struct frame_contents *contents, const struct frame_abi *abi)
{
	return is_offset(contents->values[abi->fp]) &&
	       contents->values[abi->fp] == contents->slots[abi->fp];
}

static unsigned holder_of(const struct frame_contents *contents, unsigned number)
{
	unsigned holder = 0;
	while (holder < NO_REGISTER && contents->values[holder] != original(number))
		holder++;
	return holder;
}

bool contents_has_return_address(const struct frame_contents *contents, const struct frame_abi *abi)
{
	return contents->slots[abi->return_register] != VALUE_UNKNOWN ||
	       holder_of(contents, abi->return_register) != NO_REGISTER;
}

/* A pop gives up the slot. */
static int32_t load(struct frame_contents *contents, int32_t slot, bool pops)
{
	for (unsigned number = 0; is_offset(slot) && number < ROW_REGISTERS; number++) {
		if (contents->slots[number] != slot)
			continue;
		if (pops)
			contents->slots[number] = VALUE_UNKNOWN;
		return original(number);
	}
	return VALUE_UNKNOWN;
}

static void store(struct frame_contents *contents, int32_t slot, int32_t value)
{
	if (!is_offset(slot))
		return;
	load(contents, slot, true);
	if (value > MAX_OFFSET && contents->slots[value - original(0)] == VALUE_UNKNOWN)
		contents->slots[value - original(0)] = slot;
}

/*
 * V8 changes the arguments of a tail call by pushing the return address again. That is as good as a
 * new call, whose caller owns any frame that has been built meanwhile.
 */
static bool pushes_return_address(const struct frame_contents *contents,
				  const struct frame_abi *abi,
				  const struct instruction *instruction)
{
	const struct move *move = &instruction->move;
	int32_t slot = contents->slots[abi->return_register];
	if (move->kind == MOVE_PUSH_WORD)
		return slot != VALUE_UNKNOWN &&
		       slot == add(contents->values[move->base], move->offset) &&
		       contents_is_original(contents, abi->fp);
	return move->kind == MOVE_STORE && instruction->stack_change < 0 && slot == VALUE_UNKNOWN &&
	       contents->values[move->reg] == original(abi->return_register);
}

static void start_anew(struct frame_contents *contents, const struct frame_abi *abi)
{
	const struct frame_contents old = *contents;
	contents_init(contents, abi);
	for (unsigned number = 0; number < abi->registers; number++)
		if (number != abi->sp && !contents_is_original(&old, number) &&
		    (number != abi->fp || !contents_has_frame_pointer(&old, abi)))
			contents->values[number] = VALUE_UNKNOWN;
}

/*
 * gcc aligns a stack by keeping the CFA in a register, and pushing a copy of the return address on
 * the aligned stack. The epilogue sets the stack pointer from that register again.
 */
static void realign(struct frame_contents *contents, const struct frame_abi *abi, unsigned base)
{
	bool holds_cfa = contents->values[base] == 0;
	start_anew(contents, abi);
	contents->is_realigned = true;
	contents->values[base] = holds_cfa ? original(abi->sp) : VALUE_UNKNOWN;
}

static bool ends_realignment(const struct frame_contents *contents, const struct frame_abi *abi,
			     const struct move *move)
{
	return move->kind == MOVE_COPY && move->reg == abi->sp &&
	       contents->values[move->base] == original(abi->sp) &&
	       move->offset == -(int32_t)abi->word_size;
}

void contents_apply(struct frame_contents *contents, const struct frame_abi *abi,
		    uint64_t preserved, const struct instruction *instruction)
{
	const struct move *move = &instruction->move;
	if (instruction->flow == FLOW_PADDING)
		return;
	bool pushes = pushes_return_address(contents, abi, instruction);
	if (pushes && move->base != abi->sp) {
		realign(contents, abi, move->base);
		return;
	}
	if (pushes || ends_realignment(contents, abi, move)) {
		start_anew(contents, abi);
		return;
	}

	int32_t *values = contents->values;
	int32_t place = add(values[move->base], move->offset);
	int32_t moved = place;
	if (move->kind == MOVE_STORE)
		store(contents, place, values[move->reg]);
	else if (move->kind == MOVE_LOAD || move->kind == MOVE_LEAVE)
		moved = load(contents, place, instruction->stack_effect != STACK_ADD);
	else if (instruction->stack_effect == STACK_POP)
		load(contents, values[abi->sp], true);

	uint64_t lost = instruction->flow == FLOW_CALL ? ~preserved : instruction->outputs;
	for (unsigned number = 0; number < abi->registers; number++)
		if (number != abi->sp && (lost & REGISTER_BIT(number)) != 0)
			values[number] = VALUE_UNKNOWN;
	if (move->kind == MOVE_LEAVE)
		values[abi->sp] = add(place, (int64_t)abi->word_size);
	else if (instruction->stack_effect == STACK_UNKNOWN)
		values[abi->sp] = VALUE_UNKNOWN;
	else
		values[abi->sp] = add(values[abi->sp], instruction->stack_change);
	if (move->kind == MOVE_COPY || move->kind == MOVE_LOAD || move->kind == MOVE_LEAVE)
		values[move->reg] = moved;
	if (!is_offset(values[abi->sp]))
		values[abi->sp] = VALUE_UNKNOWN;
}

static bool merge_value(int32_t *value, int32_t other)
{
	if (*value == other || *value == VALUE_UNKNOWN)
		return false;
	*value = VALUE_UNKNOWN;
	return true;
}

bool contents_merge(struct frame_contents *contents, const struct frame_contents *other)
{
	bool changed = other->is_realigned && !contents->is_realigned;
	contents->is_realigned |= other->is_realigned;
	for (size_t i = 0; i < ROW_REGISTERS; i++) {
		changed |= merge_value(&contents->values[i], other->values[i]);
		changed |= merge_value(&contents->slots[i], other->slots[i]);
	}
	return changed;
}

/* A frame pointer comes first, since it holds even if a callee pops its arguments. */
static unsigned choose_base(const struct frame_contents *contents, const struct frame_abi *abi)
{
	if (contents_has_frame_pointer(contents, abi))
		return abi->fp;
	if (is_offset(contents->values[abi->sp]))
		return abi->sp;
	unsigned base = 0;
	while (base < NO_REGISTER && !is_offset(contents->values[base]))
		base++;
	return base;
}

/* A copy of the stack has no slot that lies below the stack pointer. */
static struct row_location locate(const struct frame_contents *contents,
				  const struct frame_abi *abi, unsigned number)
{
	int32_t slot = contents->slots[number];
	bool is_original = contents_is_original(contents, number);
	unsigned holder = holder_of(contents, number);
	if (slot != VALUE_UNKNOWN && (holder == NO_REGISTER || slot >= contents->values[abi->sp]))
		return (struct row_location){ .kind = LOCATION_SAVED, .offset = (uint64_t)slot };
	if (is_original)
		return (struct row_location){ .kind = LOCATION_SAME };
	if (holder != NO_REGISTER)
		return (struct row_location){ .kind = LOCATION_REGISTER, .base = holder };
	return (struct row_location){ .kind = LOCATION_UNDEFINED };
}

bool contents_to_row(const struct frame_contents *contents, const struct frame_abi *abi,
		     uint64_t preserved, struct unwind_row *row)
{
	*row = (struct unwind_row){ .kind = FRAME_ENTRY, .return_register = abi->return_register };
	for (unsigned number = 0; number < abi->registers; number++)
		if ((preserved & REGISTER_BIT(number)) != 0 || number == abi->return_register)
			row->registers[number] = locate(contents, abi, number);

	if (contents->is_realigned) {
		row->registers[abi->sp] = locate(contents, abi, abi->sp);
		if (row->registers[abi->sp].kind == LOCATION_UNDEFINED)
			return false;
	}

	/* With the return address off the stack, all that is there belongs to the caller. */
	enum location_kind kind = row->registers[abi->return_register].kind;
	if (kind == LOCATION_REGISTER) {
		row->cfa = (struct row_location){ .kind = LOCATION_REGISTER, .base = abi->sp };
		for (unsigned number = 0; number < abi->registers; number++)
			if (row->registers[number].kind == LOCATION_SAVED)
				row->registers[number].kind = contents_is_original(contents, number)
								      ? LOCATION_SAME
								      : LOCATION_UNDEFINED;
		if (contents_has_frame_pointer(contents, abi))
			row->registers[abi->fp].kind = LOCATION_SAME;
		return true;
	}

	unsigned base = choose_base(contents, abi);
	if (base == NO_REGISTER)
		return false;
	row->cfa = (struct row_location){ .kind = LOCATION_REGISTER,
					  .base = base,
					  .offset = -(uint64_t)contents->values[base] };
	return kind == LOCATION_SAVED;
}
