/* SPDX-License-Identifier: BSD-2-Clause */
#include "unwind/stacks.h"

void build_nest(const char *compiler)
{
	sh("rm -f nest && %s -O1 -D_GNU_SOURCE -pthread -o nest $FIXTURES/unwind/nest.c", compiler);
}

struct target start_asleep(const char *command)
{
	struct target target = target_start("%s", command);
	ATF_REQUIRE_STREQ("ready", target_line(&target));
	sh("while grep -q '^State:.[^S]' /proc/%d/task/*/status; do :; done", target.pid);
	return target;
}

static void name_frames(struct proc_handle *handle, struct stack *stack, ssize_t count)
{
	ATF_REQUIRE_MSG(count > 0, "%s", proc_errmsg());
	stack->count = (size_t)count;
	stack->names = format(" ");
	for (ssize_t i = 0; i < count; i++) {
		const char *name =
			name_at(handle, stack->frames[i].addr - stack->frames[i].is_return);
		stack->names = format("%s%s ", stack->names, name[0] != '\0' ? name : "?");
	}
}

struct stack walk(struct proc_handle *handle, pid_t tid)
{
	struct stack stack;
	name_frames(handle, &stack, proc_unwind(handle, tid, stack.frames, MAX_FRAMES, &stack.end));
	return stack;
}

struct stack walk_with(struct proc_handle *handle, const struct proc_unwind_options *options)
{
	struct stack stack;
	name_frames(handle, &stack,
		    proc_unwind_opts(handle, options, stack.frames, MAX_FRAMES, &stack.end));
	return stack;
}

struct rule_file rule_file_open(const char *path, uint64_t code_addr)
{
	struct rule_file file = { .code_addr = code_addr };
	file.handle = proc_open_file(path, NULL);
	ATF_REQUIRE_MSG(file.handle != NULL, "%s", proc_errmsg());
	file.word_size = proc_getmodel(file.handle) == PR_MODEL_LP64 ? 8 : 4;
	return file;
}

static unsigned sp_number(size_t word_size)
{
	return word_size == 8 ? 7 : 4;
}

uint64_t invented_register(unsigned number)
{
	return 0x40000000 + 0x1000000 * (uint64_t)number;
}

uint64_t invented_word(const struct rule_file *file, uint64_t addr)
{
	return file->code_addr + 1 + addr % WORD_VALUES;
}

static ssize_t read_invented(void *arg, uint64_t addr, void *buffer, size_t size)
{
	const struct rule_file *file = arg;
	uint64_t word = invented_word(file, addr);
	size = size < file->word_size ? size : file->word_size;
	memcpy(buffer, &word, size);
	return (ssize_t)size;
}

static size_t step(const struct rule_file *file, struct proc_addr at, struct proc_frame frames[2])
{
	struct proc_regs regs = { .pc = at.addr,
				  .sp = invented_register(sp_number(file->word_size)) };
	for (unsigned number = 0; number < 2 * file->word_size; number++) {
		regs.dwarf[number] = invented_register(number);
		regs.known |= 1U << number;
	}
	struct rule_file arg = *file;
	struct proc_unwind_options options = { .size = sizeof(options),
					       .is_return = at.is_return,
					       .regs = &regs,
					       .read = read_invented,
					       .read_arg = &arg };
	ssize_t count =
		proc_unwind_frames(file->handle, &options, frames, 2, sizeof(*frames), NULL);
	ENSURE(count > 0, "%s", proc_errmsg());
	return (size_t)count;
}

size_t rule_file_step(const struct rule_file *file, uint64_t pc, struct proc_frame frames[2])
{
	return step(file, (struct proc_addr){ pc, false }, frames);
}

size_t rule_file_return(const struct rule_file *file, uint64_t pc, struct proc_frame frames[2])
{
	return step(file, (struct proc_addr){ pc, true }, frames);
}
