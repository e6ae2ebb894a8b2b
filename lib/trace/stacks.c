/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/stacks.h"

#include <string.h>

#include "arch/frame.h"
#include "space/stack.h"
#include "trace/process.h"

/* Outside the copy, only code can be trusted to be as it was. */
static ssize_t read_code(void *space, uint64_t addr, void *buffer, size_t size)
{
	SCOPED_VIEW(view, space);
	const struct mapping *mapping = layout_mapping_at(view.layout, addr);
	if (mapping == NULL || (mapping->flags & MA_EXEC) == 0)
		return 0;
	return target_read(space_target(space), addr, buffer, MIN(size, mapping->end - addr));
}

static void move_to(const struct arch *arch, struct return_place place, struct proc_regs *regs)
{
	regs->pc = regs->dwarf[arch->calls->pc] = place.addr;
	regs->sp = regs->dwarf[arch->calls->sp] = place.sp;
}

int stack_of_record(struct trace_process *process, const struct raw_record *raw,
		    const struct return_place *from, struct proc_record *record)
{
	struct proc_trace *trace = process->trace;
	record->has_stack = true;
	record->frames = trace->frames;
	record->frame_count = 0;
	record->stack_end = PROC_STACK_UNREADABLE;
	const struct raw_item *item = raw_find_item(raw, ITEM_REGS);
	if (item == NULL)
		return 0;

	struct regs stored;
	struct proc_regs regs;
	memcpy(&stored, item->bytes, sizeof(stored));
	regs_export(&stored, &regs);
	if (from != NULL)
		move_to(process->arch, *from, &regs);
	struct proc_unwind_options options = { .is_return = from != NULL, .regs = &regs };
	const struct raw_item *copy = raw_find_item(raw, ITEM_STACK);
	if (copy != NULL) {
		options.stack = copy->bytes;
		options.stack_size = copy->size;
		options.stack_addr = copy->addr;
		options.read = read_code;
		options.read_arg = process->space;
	}

	struct stack_output output = { .addrs = trace->frames, .max = trace->options.max_frames };
	ssize_t count = stack_walk(process->space, &options, &output);
	if (count < 0)
		return error_is_shortage((int)count) ? (int)count : 0;
	record->frame_count = (size_t)count;
	record->stack_end = output.end;
	return 0;
}
