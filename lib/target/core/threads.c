/* SPDX-License-Identifier: BSD-2-Clause */
/* The threads of a core, and their registers. */
#include "base/error.h"
#include "base/text.h"
#include "target/core/core_private.h"

ssize_t core_threads(struct target *target, pid_t *tids, size_t max)
{
	const struct core_target *core = core_of(target);
	if (core->notes.tids.count == 0)
		return fail(ENODATA, "the threads are lost: %s is truncated before them",
			    core->file.path);
	for (size_t i = 0; i < max && i < core->notes.tids.count; i++)
		tids[i] = core->notes.tids.items[i];
	return (ssize_t)core->notes.tids.count;
}

static int find_thread(struct core_target *core, pid_t tid, const struct core_thread **thread)
{
	*thread = core_notes_thread(&core->notes, tid != 0 ? tid : core->final_state.tid);
	if (*thread != NULL)
		return 0;
	if (core_threads(&core->target, NULL, 0) < 0)
		return -ENODATA;
	return fail(ESRCH, "the core file has no thread %d", tid);
}

/* Where the kernel writes the main thread's name, gdb writes that of the first argument. */
int core_thread_name(struct target *target, pid_t tid, char name[PROC_THREAD_NAME_MAX])
{
	const struct core_notes *notes = &core_of(target)->notes;
	const struct core_thread *thread;
	int error = find_thread(core_of(target), tid, &thread);
	if (error != 0)
		return error;
	if (notes->by_debugger)
		return fail(ENODATA, "a core file by a debugger has no names of threads");
	if (thread->tid != notes->pid)
		return fail(ENODATA, "a core file has the name of the main thread only");
	text_copy(name, PROC_THREAD_NAME_MAX, notes->command);
	return 0;
}

int core_thread_state(struct target *target, pid_t tid)
{
	const struct core_thread *thread;
	int error = find_thread(core_of(target), tid, &thread);
	return error != 0 ? error : PROC_THREAD_DUMPED;
}

static int need_regs(const struct core_target *core)
{
	if (core->arch != NULL && core->arch->core_regs != NULL)
		return 0;
	return fail(ENOTSUP,
		    "%s is of a processor whose registers cannot be read here (%zu-bit ELF "
		    "machine %u); names and memory can, and gdb-multiarch has the rest",
		    core->file.path, 8 * core->file.word_size, core->file.machine);
}

/* Gives a thread's registers in the order of the processor's `struct core_regs`. */
static int find_regs(struct core_target *core, pid_t tid, const uint64_t **words)
{
	const struct core_thread *thread;
	int error = need_regs(core);
	if (error == 0)
		error = find_thread(core, tid, &thread);
	if (error == 0)
		*words = &core->notes.regs.items[thread->first_reg];
	return error;
}

int core_get_regs(struct target *target, pid_t tid, struct proc_regs *regs)
{
	const uint64_t *words;
	int error = find_regs(core_of(target), tid, &words);
	if (error != 0)
		return error;

	const struct core_regs *layout = core_of(target)->arch->core_regs;
	*regs = (struct proc_regs){ .pc = words[layout->named[REG_PC]],
				    .sp = words[layout->named[REG_SP]],
				    .flags = words[layout->flags],
				    .known = ((uint64_t)1 << layout->dwarf_count) - 1 };
	for (size_t i = 0; i < layout->dwarf_count; i++)
		regs->dwarf[i] = words[layout->dwarf[i]];
	return 0;
}

static int get_named(struct core_target *core, pid_t tid, proc_reg_t reg, uint64_t *value)
{
	const uint64_t *words;
	int error = find_regs(core, tid, &words);
	if (error == 0)
		*value = words[core->arch->core_regs->named[reg]];
	return error;
}

int core_get_reg(struct target *target, proc_reg_t reg, unsigned long *value)
{
	uint64_t word;
	int error = get_named(core_of(target), 0, reg, &word);
	if (error == 0)
		*value = word;
	return error;
}

int core_stack_addr(struct target *target, pid_t tid, uint64_t *addr)
{
	return get_named(core_of(target), tid, REG_SP, addr);
}

ssize_t core_get_regset(struct target *target, pid_t tid, unsigned type, void *buffer, size_t size)
{
	struct core_target *core = core_of(target);
	const struct core_thread *thread;
	int error = type == NT_PRSTATUS ? need_regs(core) : 0;
	if (error == 0)
		error = find_thread(core, tid, &thread);
	if (error != 0)
		return error;

	const struct core_regset *regset = core_notes_regset(&core->notes, thread, type);
	if (regset == NULL)
		return fail(ENODATA, "the core file has no registers of type %#x for thread %d",
			    type, thread->tid);
	if (!fits(regset->core_offset, regset->size, (uint64_t)core->file.status.st_size))
		return fail(ENODATA, "the registers of thread %d are lost: %s is truncated",
			    thread->tid, core->file.path);
	ssize_t got =
		core_file_read(&core->file, regset->core_offset, buffer, MIN(size, regset->size));
	return got < 0 ? got : (ssize_t)regset->size;
}

int core_thread_syscall(struct target *target, pid_t tid, struct raw_syscall *call)
{
	const uint64_t *words;
	int error = find_regs(core_of(target), tid, &words);
	if (error != 0)
		return error;

	const struct core_regs *layout = core_of(target)->arch->core_regs;
	*call = (struct raw_syscall){ .number = (int32_t)words[layout->syscall_number],
				      .pc = words[layout->named[REG_PC]],
				      .by_usual_abi = true };
	for (size_t i = 0; i < PROC_MAX_ARGS; i++)
		call->args[i] = words[layout->syscall_args[i]];
	return call->number >= 0;
}

/*
 * The kernel writes the ids that the process had for its threads. A debugger writes its own, which
 * differ if it ran outside the process's namespace.
 */
pid_t core_outer_tid(struct target *target, pid_t inner_tid)
{
	const struct core_notes *notes = &core_of(target)->notes;
	return !notes->by_debugger || core_notes_thread(notes, inner_tid) != NULL ? inner_tid : 0;
}
