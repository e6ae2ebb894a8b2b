/* SPDX-License-Identifier: BSD-2-Clause */
#include "unwind/lookahead.h"

#define MAX_INSTRUCTIONS 24

/* The instructions from the pc up to the first that may go elsewhere. */
struct run {
	struct instruction last;
	struct instruction previous;
	int64_t sp;	    /* before the last, from the stack pointer at the pc */
	int64_t highest_sp; /* if it is above `sp`, the top of the stack was pushed on the way */
	bool is_sp_lost;    /* the two count from where it was last set */
	uint64_t written;   /* these have a bit for each register */
	uint64_t replaced;  /* it is written, and its value is not read before that */
};

static bool run_ahead(const struct nearby_code *nearby, const struct frame_abi *abi,
		      struct run *run)
{
	*run = (struct run){ .last.vaddr = nearby->pc_offset };
	struct instruction *last = &run->last;
	uint64_t read = 0;
	for (unsigned count = 0; count < MAX_INSTRUCTIONS; count++) {
		if (!nearby_code_decode(nearby, abi, last->vaddr + last->size, last))
			return false;
		if (last->flow != FLOW_NEXT && last->flow != FLOW_PADDING)
			return true;
		run->previous = *last;
		read |= last->inputs & ~run->written;
		run->written |= last->outputs;
		run->replaced = run->written & ~read;
		run->sp += last->stack_change;
		run->highest_sp = MAX(run->highest_sp, run->sp);
		if (last->stack_effect == STACK_UNKNOWN) {
			run->is_sp_lost = true;
			run->sp = run->highest_sp = 0;
		}
	}
	return false;
}

static bool is_based_on_sp(const struct frame_abi *abi, const struct unwind_row *row)
{
	return row->cfa.kind == LOCATION_REGISTER && row->cfa.base == abi->sp &&
	       row->registers[abi->return_register].kind != LOCATION_REGISTER;
}

/* The registers that a run pops are lost, since the row was wrong about their frame. */
static void replace_row(const struct frame_abi *abi, const struct run *run, struct unwind_row *row)
{
	*row = (struct unwind_row){
		.kind = FRAME_CALL,
		.return_register = abi->return_register,
		.preserved = row->preserved & ~run->written,
		.cfa = { .kind = LOCATION_REGISTER,
			 .base = abi->sp,
			 .offset = (uint64_t)run->sp + abi->word_size },
	};
	row->registers[abi->return_register] =
		(struct row_location){ .kind = LOCATION_SAVED, .offset = -abi->word_size };
}

bool lookahead_mend_row(const struct nearby_code *nearby, const struct frame_abi *abi,
			struct unwind_row *row)
{
	/* i386's lazy binder enters a function by a return that pops arguments. */
	struct run run;
	if (row->kind != FRAME_CALL || !run_ahead(nearby, abi, &run) ||
	    run.last.flow != FLOW_RETURN || run.last.pops_arguments)
		return true;
	if (run.sp != run.highest_sp)
		return run.is_sp_lost || !is_based_on_sp(abi, row);

	/* After it has realigned a stack, gcc never says that the frame pointer is restored. */
	for (unsigned number = 0; number < abi->registers; number++)
		if ((row->preserved & ~run.written & REGISTER_BIT(number)) != 0 &&
		    row->registers[number].kind == LOCATION_SAVED_AT_EXPRESSION)
			row->registers[number].kind = LOCATION_SAME;

	/* i386's swapcontext() switches stacks before it loads the registers of the new one. */
	row->preserved &= ~run.replaced;

	bool is_right =
		is_based_on_sp(abi, row)
			? row->cfa.offset == (uint64_t)run.sp + abi->word_size &&
				  row->registers[abi->return_register].kind == LOCATION_SAVED
			: row->registers[abi->sp].kind == LOCATION_UNSPECIFIED;
	if (!run.is_sp_lost && !is_right)
		replace_row(abi, &run, row);
	return true;
}

/* Once the handler is installed, only the call of a debugger's hook precedes the jump to it. */
/* NOLINTNEXTLINE(misc-no-recursion): the budget bounds it */
static bool leads_to_jump(const struct nearby_code *nearby, const struct frame_abi *abi,
			  uint64_t offset, unsigned calls, unsigned *budget)
{
	struct instruction next;
	for (; *budget > 0 && nearby_code_decode(nearby, abi, offset, &next); offset += next.size) {
		--*budget;
		calls += next.flow == FLOW_CALL;
		if (calls > 1)
			return false;
		if (instruction_jumps(&next) && next.target > offset &&
		    leads_to_jump(nearby, abi, next.target, calls, budget))
			return true;
		if (!instruction_has_next(&next))
			return next.flow == FLOW_INDIRECT_JUMP;
	}
	return false;
}

/* Only a function that calls __builtin_eh_return() saves the register that holds a result. */
bool lookahead_installs_handler(const struct nearby_code *nearby, const struct frame_abi *abi,
				const struct unwind_row *row)
{
	unsigned budget = 8 * MAX_INSTRUCTIONS;
	return row->kind == FRAME_CALL &&
	       row->registers[abi->result_register].kind == LOCATION_SAVED &&
	       leads_to_jump(nearby, abi, nearby->pc_offset, 0, &budget);
}

bool lookahead_return_register(const struct nearby_code *nearby, const struct frame_abi *abi,
			       unsigned *number)
{
	struct run run;
	if (!run_ahead(nearby, abi, &run) || run.last.flow != FLOW_RETURN)
		return false;
	*number = run.previous.move.reg;
	return run.previous.move.kind == MOVE_STORE && run.previous.stack_change < 0 &&
	       (run.written & (REGISTER_BIT(*number) | REGISTER_BIT(abi->fp))) == 0;
}

static bool sets_frame_pointer(const struct frame_abi *abi, const struct move *move)
{
	return move->kind == MOVE_COPY && move->reg == abi->fp && move->base == abi->sp &&
	       move->offset == 0;
}

enum frame_progress lookahead_progress(const struct nearby_code *nearby,
				       const struct frame_abi *abi, uint64_t *depth)
{
	int64_t sp = 0;
	struct instruction next;
	uint64_t offset = nearby->pc_offset;
	for (unsigned count = 0; count < MAX_INSTRUCTIONS; count++) {
		if (!nearby_code_decode(nearby, abi, offset, &next))
			break;
		bool sets = sets_frame_pointer(abi, &next.move);
		if (sets || next.flow == FLOW_RETURN) {
			sp += sets ? (int64_t)abi->word_size : 0;
			*depth = (uint64_t)sp;
			return sp >= 0 ? PROGRESS_NO_FRAME : PROGRESS_UNKNOWN;
		}

		bool pushes = next.move.kind == MOVE_STORE && next.move.reg == abi->fp;
		if (!pushes && ((next.inputs | next.outputs) & REGISTER_BIT(abi->fp)) != 0)
			return PROGRESS_IN_FRAME;
		if (next.stack_effect == STACK_UNKNOWN ||
		    (next.flow != FLOW_JUMP && !instruction_has_next(&next)))
			break;
		if (next.flow == FLOW_CALL)
			return PROGRESS_UNKNOWN;
		sp += next.stack_change;
		offset = next.flow == FLOW_JUMP ? next.target : offset + next.size;
	}
	return PROGRESS_UNKNOWN;
}
