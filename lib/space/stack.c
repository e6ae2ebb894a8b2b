/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/stack.h"

#include "base/error.h"
#include "object/clone_suffix.h"
#include "object/unwinder.h"

#define WINDOW_ALIGNMENT (4 * KIB)
#define WINDOW_SIZE	 (8 * KIB)

/* Alternate signal stacks and coroutines add a few. */
#define MAX_STACKS 32

struct window {
	uint64_t start;
	size_t size;
	unsigned char bytes[WINDOW_SIZE];
};

/*
 * A walk reads upwards through the stack, and sometimes looks at code, so two windows on the target
 * save nearly every system call.
 */
struct reader {
	struct frame_memory memory;
	const struct view *view;
	size_t word_size;
	int error; /* a failure that says nothing about the stack */
	struct window windows[2];
	size_t last_used;
};

/* The part of one stack that a walk has passed through. */
struct stretch {
	uint64_t low;
	uint64_t high;
};

struct stack_walk {
	struct view *view;
	const struct frame_abi *abi;
	struct reader reader;

	struct proc_regs regs;
	bool is_return;	    /* the pc is a return address */
	bool by_pointer;    /* a frame pointer led to this frame */
	bool in_trampoline; /* its code returns from a signal handler */

	struct stretch stacks[MAX_STACKS];
	size_t stack_count;
};

static bool layout_has_code_at(const struct layout *layout, uint64_t addr)
{
	const struct mapping *mapping = layout_mapping_at(layout, addr);
	return mapping != NULL && (mapping->flags & MA_EXEC) != 0;
}

static bool window_holds(const struct reader *reader, const struct window *window, uint64_t addr)
{
	return fits(addr - window->start, reader->word_size, window->size);
}

static const struct window *window_on(struct reader *reader, uint64_t addr)
{
	if (!window_holds(reader, &reader->windows[reader->last_used], addr))
		reader->last_used = 1 - reader->last_used;
	struct window *window = &reader->windows[reader->last_used];
	if (window_holds(reader, window, addr))
		return window;

	window->start = align_down(addr, WINDOW_ALIGNMENT);
	ssize_t got = target_read(space_target(reader->view->space), window->start, window->bytes,
				  WINDOW_SIZE);
	window->size = got > 0 ? (size_t)got : 0;
	if (got == -ESRCH || (got < 0 && error_is_shortage((int)got)))
		reader->error = (int)got;
	return window_holds(reader, window, addr) ? window : NULL;
}

static bool read_word(struct frame_memory *memory, uint64_t addr, uint64_t *word)
{
	struct reader *reader = (struct reader *)memory;
	const struct window *window = window_on(reader, addr);
	if (window == NULL)
		return false;

	struct cursor cursor =
		cursor_native(window->bytes + (addr - window->start), reader->word_size);
	*word = cursor_uint(&cursor, reader->word_size);
	return true;
}

/* Gives 1 or 0. A JIT makes code without any event, so a miss looks at the process again. */
static int is_code(struct stack_walk *walk, uint64_t addr)
{
	if (layout_has_code_at(walk->view->layout, addr))
		return 1;

	int error = layout_module_at(walk->view->layout, addr) == NULL
			    ? view_refresh_at(walk->view, addr)
			    : 0;
	return error < 0 ? error : layout_has_code_at(walk->view->layout, addr);
}

/* A call can be a function's last instruction, so a return address belongs to the byte before. */
static uint64_t instruction_addr(const struct stack_walk *walk)
{
	return walk->regs.pc - walk->is_return;
}

static int step_by_unwind_data(struct stack_walk *walk, enum frame_step *step)
{
	uint64_t addr = instruction_addr(walk);
	const struct module *module = layout_module_at(walk->view->layout, addr);
	if (module == NULL || module->object == NULL)
		return -ENOENT;
	return unwinder_step(module->object, addr - module->info.bias, walk->abi,
			     &walk->reader.memory, &walk->regs, step);
}

/* A .cold part is jumped to, with its function's frame in place. Gives 1 or 0. */
static int starts_function(const struct stack_walk *walk)
{
	const struct module *module = layout_module_at(walk->view->layout, walk->regs.pc);
	if (module == NULL || module->object == NULL)
		return 0;

	struct symbol symbol;
	uint64_t vaddr = walk->regs.pc - module->info.bias;
	int error = object_symbol_at(module->object, vaddr, &symbol);
	if (error < 0)
		return error_is_shortage(error) ? error : 0;
	if (symbol.elf.st_value != vaddr ||
	    !symbol_type_is_function(GELF_ST_TYPE(symbol.elf.st_info)))
		return 0;

	enum suffix_kind role;
	error = suffix_kind_in(module->object, symbol.name, &role);
	if (error < 0)
		return error_is_shortage(error) ? error : 0;
	return role != SUFFIX_COLD;
}

/* Before a prologue, the frame pointer is still the caller's. But nothing has called _start. */
static int step_from_entry(struct stack_walk *walk, enum frame_step *step)
{
	struct frame_memory *memory = &walk->reader.memory;
	uint64_t return_addr;
	int result = starts_function(walk);
	if (result > 0)
		result = read_word(memory, walk->regs.sp, &return_addr) ? is_code(walk, return_addr)
									: 0;
	if (result <= 0)
		return result < 0 ? result : -ENOENT;
	*step = frame_undo_call(walk->abi, memory, &walk->regs);
	return 0;
}

static enum frame_step step_by_convention(struct stack_walk *walk, bool came_by_pointer)
{
	struct frame_memory *memory = &walk->reader.memory;
	enum frame_step step = frame_leave_signal(walk->abi, memory, &walk->regs);
	if (step == FRAME_NO_RULE && !walk->is_return)
		step = frame_leave_clone(walk->abi, memory, &walk->regs);
	if (step != FRAME_NO_RULE)
		return step;

	/* In code that keeps no frame pointer, the register may be 0, or lead to a 0, by chance. */
	step = frame_follow_pointer(walk->abi, memory, &walk->regs);
	walk->by_pointer = true;
	bool ends = step == FRAME_OUTERMOST || (step == FRAME_CALLER && walk->regs.pc == 0);
	return ends && !came_by_pointer ? FRAME_NO_RULE : step;
}

static int take_step(struct stack_walk *walk, enum frame_step *step)
{
	bool came_by_pointer = walk->by_pointer;
	walk->by_pointer = false;

	/* Only a call through a bad pointer leaves a thread outside all code. */
	int result = walk->is_return ? 1 : is_code(walk, walk->regs.pc);
	if (result == 0)
		*step = frame_undo_call(walk->abi, &walk->reader.memory, &walk->regs);
	else if (result > 0)
		result = step_by_unwind_data(walk, step);

	if (result == -ENOENT && !walk->is_return)
		result = step_from_entry(walk, step);
	if (result == -ENOENT)
		*step = step_by_convention(walk, came_by_pointer);
	else if (result < 0)
		return result;
	return walk->reader.error;
}

/*
 * Records the new stack pointer, unless the walk has been there before. It stays level only in a
 * function that has popped its return address, as vfork() does, and drops only to another stack.
 */
static bool makes_progress(struct stack_walk *walk, bool may_stay_level)
{
	uint64_t sp = walk->regs.sp;
	struct stretch *current = &walk->stacks[walk->stack_count - 1];
	if (sp == current->high)
		return may_stay_level;
	for (size_t i = 0; i < walk->stack_count; i++)
		if (sp >= walk->stacks[i].low && sp <= walk->stacks[i].high)
			return false;

	if (sp > current->high && walk->is_return)
		current->high = sp;
	else if (walk->stack_count < MAX_STACKS)
		walk->stacks[walk->stack_count++] = (struct stretch){ sp, sp };
	else
		return false;
	return true;
}

static int finish(enum proc_stack_end *end, enum proc_stack_end reason)
{
	*end = reason;
	return 0;
}

/* Moves to the next frame and gives 1, or gives 0 and says why there is none. */
static int next_frame(struct stack_walk *walk, enum proc_stack_end *end)
{
	bool was_return = walk->is_return;
	enum frame_step step = FRAME_NO_RULE;
	int error = take_step(walk, &step);
	if (error < 0)
		return error;

	walk->in_trampoline = step == FRAME_INTERRUPTED;
	walk->is_return = step == FRAME_CALLER;
	if (step == FRAME_NO_RULE)
		return finish(end, PROC_STACK_NO_RULE);
	if (step == FRAME_UNREADABLE)
		return finish(end, PROC_STACK_UNREADABLE);
	if (step == FRAME_OUTERMOST || (walk->is_return && walk->regs.pc == 0))
		return finish(end, PROC_STACK_COMPLETE);
	if (!makes_progress(walk, !was_return))
		return finish(end, PROC_STACK_DAMAGED);

	int result = walk->is_return ? is_code(walk, instruction_addr(walk)) : 1;
	return result != 0 ? result : finish(end, PROC_STACK_DAMAGED);
}

static ssize_t walk_frames(struct stack_walk *walk, struct proc_addr *frames, size_t max,
			   enum proc_stack_end *end)
{
	for (size_t count = 0; count < max; count++) {
		frames[count] = (struct proc_addr){ walk->regs.pc, walk->is_return };
		int result = next_frame(walk, end);
		if (result < 0)
			return result;

		/* A handler returns to the start of the trampoline, which no call precedes. */
		if (walk->in_trampoline)
			frames[count].is_return = false;
		if (result == 0)
			return (ssize_t)count + 1;
	}
	*end = PROC_STACK_TRUNCATED;
	return (ssize_t)max;
}

ssize_t stack_walk(struct space *space, const struct proc_regs *regs, struct proc_addr *frames,
		   size_t max, enum proc_stack_end *end)
{
	SCOPED_VIEW(view, space);
	const struct frame_abi *abi = view.layout->arch != NULL ? view.layout->arch->frames : NULL;
	if (abi == NULL)
		return fail(ENOTSUP, "stacks of this kind of program cannot be walked");

	struct stack_walk walk = {
		.view = &view,
		.abi = abi,
		.reader = { .memory = { read_word }, .view = &view, .word_size = abi->word_size },
		.regs = *regs,
		.stacks = { { regs->sp, regs->sp } },
		.stack_count = 1,
	};
	frame_move(abi, &walk.regs, regs->pc, regs->sp);
	return walk_frames(&walk, frames, max, end);
}
