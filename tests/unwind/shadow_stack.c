/* SPDX-License-Identifier: BSD-2-Clause */
#include "unwind/shadow_stack.h"

/* A stack pointer that is further than this from a frame is on another stack. */
#define MAX_FRAME_SIZE 0x100000

enum transfer {
	TRANSFER_OTHER,
	TRANSFER_CALL,
	TRANSFER_RETURN,
	TRANSFER_INDIRECT_JUMP
};

/* All frames that there have been, by address. The latest comes first. */
static const struct shadow_frame *buckets[0x10000];

static const struct shadow_frame **bucket_of(uint64_t addr)
{
	return &buckets[addr % COUNT(buckets)];
}

/* A slot of 0 stands for any. */
static const struct shadow_frame *find_frame(uint64_t addr, uint64_t slot)
{
	const struct shadow_frame *frame = *bucket_of(addr);
	while (frame != NULL && (frame->addr != addr || (slot != 0 && frame->slot != slot)))
		frame = frame->next_in_bucket;
	return frame;
}

static void push(const struct shadow_frame **stack, uint64_t addr, uint64_t slot,
		 bool is_interrupted)
{
	struct shadow_frame *frame = malloc(sizeof(*frame));
	ENSURE(frame != NULL, "out of memory");
	*frame = (struct shadow_frame){ addr, slot, is_interrupted, *stack, *bucket_of(addr) };
	*stack = *bucket_of(addr) = frame;
}

static enum transfer transfer_at(const struct moment *moment)
{
	const unsigned char *code = moment->code;
	while (code < moment->code + 8 &&
	       ((*code != 0 && strchr("\x2e\x3e\x65\x66\x67\xf2\xf3", *code)) ||
		(moment->word_size == 8 && *code >> 4 == 4)))
		code++;

	/* i386 code calls the next instruction to learn its own address. */
	if (code[0] == 0xe8)
		return memcmp(code + 1, "\0\0\0", 4) != 0 ? TRANSFER_CALL : TRANSFER_OTHER;
	if (code[0] == 0xc2 || code[0] == 0xc3)
		return TRANSFER_RETURN;
	unsigned operation = code[0] == 0xff ? code[1] >> 3 & 7 : 0;
	if (operation == 2)
		return TRANSFER_CALL;
	return operation == 4 ? TRANSFER_INDIRECT_JUMP : TRANSFER_OTHER;
}

static bool is_below(const struct shadow_frame *frame, uint64_t sp)
{
	return frame->slot - sp < MAX_FRAME_SIZE;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static const struct shadow_frame *move_frames(const struct shadow_frame *frame, uint64_t distance)
{
	if (frame == NULL)
		return NULL;
	const struct shadow_frame *moved = move_frames(frame->caller, distance);
	push(&moved, frame->addr, frame->slot + distance, frame->is_interrupted);
	return moved;
}

/* Returns the callers after a jump to another stack, or to an outer frame. */
static const struct shadow_frame *land(const struct shadow_stack *stack, const struct moment *after)
{
	/* longjmp(), setcontext() and Go's scheduler return from an earlier call once more. */
	uint64_t slot = after->sp - after->word_size;
	const struct shadow_frame *frame = find_frame(after->pc, slot);
	if (frame != NULL)
		return frame->caller;

	/* An exception lands in an outer frame. */
	if (!stack->has_loaded_sp) {
		for (frame = stack->callers; frame != NULL && !is_below(frame, after->sp);)
			frame = frame->caller;
		return frame;
	}

	/* Go has moved a stack to make it larger; or a new one starts with a return address. */
	frame = find_frame(after->pc, 0);
	if (frame != NULL)
		return move_frames(frame->caller, slot - frame->slot);
	push(&frame, after->top, after->sp, false);
	return frame;
}

/* Follows an indirect jump, or a return to another place than the caller. */
static bool jump(struct shadow_stack *stack, const struct moment *after)
{
	const struct shadow_frame *frame = stack->callers;
	if (!stack->has_loaded_sp && frame != NULL && after->top == frame->addr) {
		/* A tail call, which in V8 may have moved the return address. */
		stack->callers = frame->caller;
		push(&stack->callers, frame->addr, after->sp, false);
		return false;
	}
	if (!stack->has_loaded_sp && (frame == NULL || is_below(frame, after->sp)))
		return false;
	stack->callers = land(stack, after);
	return true;
}

/* Whether it is a mov from memory to the stack pointer. */
static bool loads_sp(const struct moment *moment)
{
	const unsigned char *code = moment->code + (moment->word_size == 8);
	return (moment->word_size == 4 || (moment->code[0] | 1) == 0x49) && code[0] == 0x8b &&
	       code[1] < 0xc0 && (code[1] >> 3 & 7) == 4;
}

bool shadow_step(struct shadow_stack *stack, const struct moment *before,
		 const struct moment *after)
{
	enum transfer transfer = transfer_at(before);
	const struct shadow_frame *frame = stack->callers;
	bool has_landed = false;
	if (transfer == TRANSFER_CALL)
		push(&stack->callers, after->top, after->sp, false);
	else if (frame != NULL && after->pc == frame->addr &&
		 (transfer != TRANSFER_OTHER || frame->is_interrupted))
		stack->callers = frame->caller;
	else if (transfer != TRANSFER_OTHER)
		has_landed = jump(stack, after);
	stack->has_loaded_sp =
		transfer == TRANSFER_OTHER && (stack->has_loaded_sp || loads_sp(before));
	return has_landed;
}

void shadow_enter(struct shadow_stack *stack, const struct moment *entry)
{
	push(&stack->callers, entry->top, entry->sp, false);
}

void shadow_enter_handler(struct shadow_stack *stack, const struct moment *before,
			  const struct moment *after)
{
	push(&stack->callers, before->pc, after->sp, true);
	shadow_enter(stack, after);
}
