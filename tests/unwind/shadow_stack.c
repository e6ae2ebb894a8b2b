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

/* All frames that there have been, by address and slot. The latest comes first. */
static const struct shadow_frame *buckets[0x10000];

static const struct shadow_frame **bucket_of(uint64_t addr, uint64_t slot)
{
	return &buckets[(addr * 31 + slot) % COUNT(buckets)];
}

static const struct shadow_frame *find_frame(uint64_t addr, uint64_t slot)
{
	const struct shadow_frame *frame = *bucket_of(addr, slot);
	while (frame != NULL && (frame->addr != addr || frame->slot != slot))
		frame = frame->next_in_bucket;
	return frame;
}

static void push(const struct shadow_frame **stack, uint64_t addr, uint64_t slot,
		 bool is_interrupted)
{
	struct shadow_frame *frame = malloc(sizeof(*frame));
	ENSURE(frame != NULL, "out of memory");
	*frame =
		(struct shadow_frame){ addr, slot, is_interrupted, *stack, *bucket_of(addr, slot) };
	*stack = *bucket_of(addr, slot) = frame;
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

/* Follows an indirect jump, or a return to another place than the caller. */
static bool jump(const struct shadow_frame **stack, const struct moment *after, bool by_return)
{
	const struct shadow_frame *frame = *stack;
	if (frame == NULL)
		return false;

	/* A tail call, which in V8 may have moved the return address. */
	if (after->top == frame->addr) {
		*stack = frame->caller;
		push(stack, frame->addr, after->sp, false);
		return false;
	}
	if (!by_return && is_below(frame, after->sp))
		return false;

	/* longjmp() and setcontext() return from an earlier call once more. */
	const struct shadow_frame *earlier = find_frame(after->pc, after->sp - after->word_size);
	if (earlier != NULL) {
		*stack = earlier->caller;
	} else if (by_return) {
		/* makecontext() has stored a return address on the new stack. */
		*stack = NULL;
		push(stack, after->top, after->sp, false);
	} else {
		/* An exception lands in an outer frame. */
		while (*stack != NULL && !is_below(*stack, after->sp))
			*stack = (*stack)->caller;
	}
	return true;
}

bool shadow_step(const struct shadow_frame **stack, const struct moment *before,
		 const struct moment *after)
{
	enum transfer transfer = transfer_at(before);
	const struct shadow_frame *frame = *stack;
	if (transfer == TRANSFER_CALL)
		push(stack, after->top, after->sp, false);
	else if (frame != NULL && after->pc == frame->addr &&
		 (transfer != TRANSFER_OTHER || frame->is_interrupted))
		*stack = frame->caller;
	else if (transfer != TRANSFER_OTHER)
		return jump(stack, after, transfer == TRANSFER_RETURN);
	return false;
}

void shadow_enter_handler(const struct shadow_frame **stack, const struct moment *before,
			  const struct moment *after)
{
	push(stack, before->pc, after->sp, true);
	push(stack, after->top, after->sp, false);
}
