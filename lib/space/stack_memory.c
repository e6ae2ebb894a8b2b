/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/stack_memory.h"

#include "base/error.h"

/* What a client's reader costs for each byte is not known, so it is asked for less at a time. */
#define CLIENT_READ_SIZE (4 * KIB)

static bool reads_target(const struct proc_unwind_options *options)
{
	return options->stack == NULL && options->read == NULL;
}

static size_t read_target(struct stack_memory *memory, uint64_t addr, void *buffer, size_t size)
{
	ssize_t got = target_read(space_target(memory->view->space), addr, buffer, size);
	if (got == -ESRCH || (got < 0 && error_is_shortage((int)got)))
		memory->error = (int)got;
	return (size_t)MAX(got, 0);
}

/* Reads from the client's copy, or else from its reader up to where the copy starts. */
static size_t read_client(const struct proc_unwind_options *options, uint64_t addr, void *buffer,
			  size_t size)
{
	uint64_t offset = addr - options->stack_addr;
	if (offset < options->stack_size) {
		size = MIN(size, options->stack_size - offset);
		memcpy(buffer, (const unsigned char *)options->stack + offset, size);
		return size;
	}

	if (options->stack_size > 0 && addr < options->stack_addr)
		size = MIN(size, options->stack_addr - addr);
	ssize_t got =
		options->read != NULL ? options->read(options->read_arg, addr, buffer, size) : 0;
	return got > 0 ? MIN((size_t)got, size) : 0;
}

/* Reads at most `size` bytes, and goes on after a short read until it has `needed`. */
static size_t read_at_least(struct stack_memory *memory, uint64_t addr, unsigned char *buffer,
			    size_t needed, size_t size)
{
	size = MIN(size, UINT64_MAX - addr);
	if (reads_target(memory->options))
		return read_target(memory, addr, buffer, size);

	size_t done = 0;
	for (size_t got = 1; got > 0 && done < MIN(needed, size); done += got)
		got = read_client(memory->options, addr + done, buffer + done, size - done);
	return done;
}

/*
 * A walk moves up the stack, so reading ahead saves most calls. A read that runs off the end of a
 * mapping takes the target's slow path, so stop there. The main stack may have grown below its
 * known start, but its end stays.
 */
static size_t read_ahead_size(const struct stack_memory *memory, uint64_t addr)
{
	if (!reads_target(memory->options))
		return CLIENT_READ_SIZE;
	const struct mappings *mappings = &memory->view->layout->mappings;
	size_t next = VECTOR_BOUNDARY(mappings, mapping, mapping->end <= addr);
	uint64_t left = next < mappings->count ? mappings->items[next].end - addr : UINT64_MAX;
	return MIN(left, sizeof(memory->buffer));
}

size_t stack_memory_read_code(struct stack_memory *memory, uint64_t addr, void *buffer, size_t size)
{
	if (!reads_target(memory->options))
		return read_at_least(memory, addr, buffer, size, size);

	struct code_block *code = &memory->code;
	if (!fits(addr - code->addr, size, code->size)) {
		code->addr = align_down(addr, CODE_BLOCK_SIZE);
		code->size =
			read_target(memory, code->addr, code->bytes,
				    MIN(read_ahead_size(memory, code->addr), sizeof(code->bytes)));
	}
	size_t offset = MIN(addr - code->addr, code->size);
	size = MIN(size, code->size - offset);
	memcpy(buffer, code->bytes + offset, size);
	return size;
}

static void set_window(struct unwind_memory *window, const void *bytes, uint64_t addr, size_t size)
{
	window->bytes = bytes;
	window->addr = addr;
	window->size = size;
}

static void move_window(struct unwind_memory *window, uint64_t addr, size_t size)
{
	struct stack_memory *memory = (struct stack_memory *)window;
	const struct proc_unwind_options *options = memory->options;
	set_window(window, options->stack, options->stack_addr, options->stack_size);
	if (memory_window_holds(window, addr, size))
		return;

	size_t ahead = MAX(size, read_ahead_size(memory, addr));
	size_t got = read_at_least(memory, addr, memory->buffer, size, ahead);

	/* A client's reader may refuse a whole request because of its end. */
	if (got < size && options->read != NULL)
		got = read_at_least(memory, addr, memory->buffer, size, size);
	set_window(window, memory->buffer, addr, got);
}

void stack_memory_init(struct stack_memory *memory, const struct proc_unwind_options *options,
		       const struct view *view)
{
	memory->window = (struct unwind_memory){ .move = move_window };
	memory->options = options;
	memory->view = view;
	memory->error = 0;
	memory->code.addr = memory->code.size = 0;
}
