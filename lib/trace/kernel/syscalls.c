/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/kernel/syscalls.h"

#include <string.h>
#include <sys/sysinfo.h>

#include "arch/kernel_regs.h"
#include "trace/kernel/draft.h"

#define PLANS_PER_ABI (PROC_MAX_SYSCALLS + 1)

struct call_plan {
	struct syscall_plan plan;
	uint8_t entry_copies; /* these three have a bit for each argument */
	uint8_t exit_copies;
	uint8_t inputs;	     /* the entry's copies that the call does not change */
	uint8_t starts_task; /* a new thread or program leaves the call, without having entered it
			      */
	uint8_t ends_stack;  /* the thread will be gone or replaced before it could be held */
	uint8_t unused[3];
};

/* These registers point to the same in all functions here. R6 is the task, and then a draft. */
#define TASK	      R6
#define REGS	      R7
#define PLAN(member)  MEMBER(R8, struct call_plan, member)
#define STATE(member) MEMBER(R9, struct call_state, member)

#define ENTRY_SIZE offsetof(struct raw_record, values[PROC_MAX_ARGS])
#define EXIT_SIZE  offsetof(struct raw_record, values[1])

static struct term register_at(size_t offset)
{
	return memory_at(REGS, offset, sizeof(uint64_t));
}

static void emit_find_task(struct assembler *a)
{
	EMIT_CALL(a, get_current_task_btf);
	emit_set(a, TASK, R0);
	EMIT_CALL(a, task_pt_regs, TASK);
	emit_set(a, REGS, R0);
}

/* Points R9 at the thread's state, or sets it to NULL. */
static void emit_find_state(struct assembler *a, uint64_t flags)
{
	EMIT_CALL(a, task_storage_get, MAP(a->program->call_states), TASK, IMM(0), IMM(flags));
	emit_set(a, R9, R0);
}

/* Points R8 at the plan whose index is in memory. Returns unless the call is recorded. */
static void emit_find_plan(struct assembler *a, struct term index)
{
	EMIT_CALL(a, map_lookup_elem, MAP(a->program->call_plans), address_of(index));
	emit_return_if(a, R0, BPF_JEQ, IMM(0));
	emit_set(a, R8, R0);
	emit_return_if(a, PLAN(plan.flags), BPF_JEQ, IMM(0));
}

/* Returns unless the thread's process is one of ours. */
static void emit_check_process(struct assembler *a, struct term record)
{
	emit_identify(a, record);
	emit_find_process(a, record);
	emit_return_if(a, R0, BPF_JEQ, IMM(0));
}

/* Sets a record's `abi` and `where` by the registers, and `index` to that of the call's plan. */
static void emit_identify_call(struct assembler *a, struct term record, struct term index)
{
	struct term number = R1;
	struct term abi = R2;
	struct label known = new_label(a);
	emit_set(a, number, register_at(kernel_regs.syscall_number));
	emit_extend(a, number, sizeof(int), true);
	emit_set(a, abi, IMM(kernel_regs.compat.abi));
	emit_jump_if(a, memory_at(TASK, a->program->base->layout.task.status, sizeof(uint32_t)),
		     BPF_JSET, IMM(kernel_regs.compat_bit), known);
	emit_set(a, abi, IMM(kernel_regs.native.abi));
	EMIT_IF(a, number, BPF_JSGE, IMM(kernel_regs.mark)) {
		emit_set(a, abi, IMM(kernel_regs.marked.abi));
		emit_op(a, number, BPF_SUB, IMM(kernel_regs.mark));
	}
	emit_label(a, known);
	emit_set(a, RECORD(record, abi), abi);
	emit_set(a, RECORD(record, where), number);

	emit_limit(a, number, IMM(PROC_MAX_SYSCALLS));
	emit_op(a, abi, BPF_MUL, IMM(PLANS_PER_ABI));
	emit_op(a, abi, BPF_ADD, number);
	emit_set(a, index, abi);
}

static void emit_note_arguments(struct assembler *a, const struct kernel_abi *abi)
{
	EMIT_IF(a, STATE(abi), BPF_JEQ, IMM(abi->abi)) {
		emit_set(a, STATE(pointer_size), IMM(abi->pointer_size));
		for (size_t i = 0; i < PROC_MAX_ARGS; i++) {
			emit_set(a, R1, register_at(abi->args[i]));
			emit_extend(a, R1, abi->arg_size, false);
			emit_set(a, STATE(args[i]), R1);
		}
	}
}

/* A call that is still open has lost its exit. */
static void emit_open_call(struct assembler *a, struct term record, struct term index)
{
	emit_find_state(a, BPF_LOCAL_STORAGE_GET_F_CREATE);
	EMIT_IF(a, R9, BPF_JEQ, IMM(0)) {
		emit_count_drop(a);
		emit_return(a, IMM(0));
	}
	EMIT_IF(a, STATE(is_open), BPF_JNE, IMM(false))
		emit_count_drop(a);
	emit_set(a, STATE(is_open), IMM(true));
	emit_set(a, STATE(must_hold), IMM(false));
	emit_set(a, STATE(unread), IMM(0));
	emit_set(a, STATE(abi), RECORD(record, abi));
	emit_set(a, STATE(number), RECORD(record, where));
	emit_set(a, STATE(plan_index), index);
	emit_note_arguments(a, &kernel_regs.native);
	emit_note_arguments(a, &kernel_regs.compat);
	emit_note_arguments(a, &kernel_regs.marked);
}

static void emit_add_copies(struct assembler *a, struct term due, struct term result)
{
	for (size_t i = 0; i < PROC_MAX_ARGS; i++)
		emit_set(a, DRAFT(call.args[i]), STATE(args[i]));
	emit_set(a, DRAFT(call.result), result);
	emit_set(a, DRAFT(call.due), due);
	emit_set(a, DRAFT(call.plan_index), STATE(plan_index));
	emit_set(a, DRAFT(call.pointer_size), STATE(pointer_size));
	emit_add_arguments(a);
}

static void emit_add_stack_of_call(struct assembler *a)
{
	emit_add_stack(a, STATE(must_hold));
	EMIT_IF(a, STATE(must_hold), BPF_JSET, PLAN(ends_stack)) {
		emit_add_part_of_stack(a);
		emit_set(a, STATE(must_hold), IMM(false));
	}
}

static void emit_output_entry(struct assembler *a, struct term record)
{
	struct label done = new_label(a);
	emit_header(a, record, RAW_SYSENTRY, PROC_MAX_ARGS);
	for (size_t i = 0; i < PROC_MAX_ARGS; i++)
		emit_set(a, record_value(record, i), STATE(args[i]));

	emit_set(a, R1, PLAN(plan.flags));
	emit_op(a, R1, BPF_AND, IMM(PLAN_STACK));
	emit_op(a, R1, BPF_OR, PLAN(entry_copies));
	EMIT_IF(a, R1, BPF_JEQ, IMM(0)) {
		emit_output(a, record, IMM(ENTRY_SIZE));
		emit_jump(a, done);
	}
	emit_begin_draft(a, record, ENTRY_SIZE, done);
	emit_add_copies(a, PLAN(entry_copies), IMM(UINT64_MAX));
	emit_set(a, STATE(unread), DRAFT(unread));
	emit_op(a, STATE(unread), BPF_AND, PLAN(inputs));
	if (a->program->drafts.has_stack)
		EMIT_IF(a, PLAN(plan.flags), BPF_JSET, IMM(PLAN_STACK))
			emit_add_stack_of_call(a);
	emit_end_draft(a);
	emit_label(a, done);
}

/* With `is_late`, the thread is at the call's exit already. Returns 1 if the call is recorded. */
static void emit_entry(struct assembler *a, bool is_late)
{
	struct term record = new_buffer(a, ENTRY_SIZE);
	struct term index = new_variable(a, sizeof(uint32_t));
	emit_find_task(a);
	emit_identify_call(a, record, index);
	emit_find_plan(a, index);
	if (is_late) {
		emit_return_if(a, RECORD(record, where), BPF_JEQ, IMM(-1));
		EMIT_IF(a, PLAN(starts_task), BPF_JNE, IMM(false))
			emit_return_if(a, register_at(kernel_regs.syscall_result), BPF_JSGE,
				       IMM(0));
	}
	emit_check_process(a, record);
	emit_open_call(a, record, index);
	emit_output_entry(a, record);
	emit_return(a, IMM(is_late));
}

static void on_entry(struct assembler *a)
{
	emit_entry(a, false);
}

/* A call that a seccomp filter answers passes only the exit's tracepoint. ptrace sees both ends. */
static void make_up_entry(struct assembler *a)
{
	emit_entry(a, true);
}

/* Writes the exit of the open call, with the copies `due`. Without a result, it only has these. */
static void emit_output_exit(struct assembler *a, struct term record, struct term due,
			     bool has_result)
{
	struct label done = new_label(a);
	emit_header(a, record, RAW_SYSEXIT, 1);
	emit_set(a, RECORD(record, abi), STATE(abi));
	emit_set(a, RECORD(record, where), STATE(number));
	emit_set(a, RECORD(record, unknown), IMM(!has_result));
	emit_set(a, record_value(record, 0), register_at(kernel_regs.syscall_result));
	EMIT_IF(a, due, BPF_JEQ, IMM(0)) {
		emit_output(a, record, IMM(EXIT_SIZE));
		emit_jump(a, done);
	}
	emit_begin_draft(a, record, EXIT_SIZE, done);
	emit_add_copies(a, due, record_value(record, 0));
	emit_op(a, STATE(unread), BPF_AND, DRAFT(unread));
	emit_end_draft(a);
	emit_label(a, done);
}

/* Points R9 at the state of the call that is ending. Returns unless that is recorded. */
static void emit_close_call(struct assembler *a)
{
	struct label open = new_label(a);
	emit_find_state(a, 0);
	EMIT_IF(a, R9, BPF_JNE, IMM(0))
		emit_jump_if(a, STATE(is_open), BPF_JNE, IMM(false), open);
	emit_function_call(a, make_up_entry, IMM(0));
	emit_return_if(a, R0, BPF_JEQ, IMM(0));
	emit_find_state(a, 0);
	emit_return_if(a, R9, BPF_JEQ, IMM(0));
	emit_label(a, open);
	emit_set(a, STATE(is_open), IMM(false));
}

static void on_exit_of_call(struct assembler *a)
{
	struct term record = new_buffer(a, EXIT_SIZE);
	struct term due = new_variable(a, sizeof(uint64_t));
	emit_find_task(a);
	emit_close_call(a);
	emit_check_process(a, record);
	emit_find_plan(a, STATE(plan_index));

	EMIT_IF(a, PLAN(plan.flags), BPF_JSET, IMM(PLAN_EXIT)) {
		emit_set(a, due, STATE(unread));
		EMIT_IF(a, register_at(kernel_regs.syscall_result), BPF_JLT, IMM(-MAX_ERRNO))
			emit_op(a, due, BPF_OR, PLAN(exit_copies));
		emit_output_exit(a, record, due, true);
	}
	emit_op(a, STATE(must_hold), BPF_OR, STATE(unread));
	emit_check_ring(a, STATE(must_hold));
	EMIT_IF(a, STATE(must_hold), BPF_JNE, IMM(false))
		emit_hold(a, record);
	emit_return(a, IMM(0));
}

/* The kernel has read the exec's arguments, and is about to drop their memory. */
static void on_exec(struct assembler *a)
{
	struct term record = new_buffer(a, EXIT_SIZE);
	emit_find_task(a);
	emit_find_state(a, 0);
	emit_return_if(a, R9, BPF_JEQ, IMM(0));
	emit_return_if(a, STATE(is_open), BPF_JEQ, IMM(false));
	emit_return_if(a, STATE(unread), BPF_JEQ, IMM(0));
	emit_check_process(a, record);
	emit_output_exit(a, record, STATE(unread), false);
	emit_set(a, STATE(unread), IMM(0));
	emit_return(a, IMM(0));
}

static bool is_one_of(enum proc_abi abi, size_t number, const char *const *names)
{
	const char *name = syscall_name(abi, (long)number);
	while (name != NULL && *names != NULL && strcmp(*names, name) != 0)
		names++;
	return name != NULL && *names != NULL;
}

static struct call_plan compile(const struct syscall_plan *plan)
{
	struct call_plan compiled = { .plan = *plan };
	for (size_t i = 0; i < PROC_MAX_ARGS; i++) {
		uint8_t bit = (uint8_t)((plan->copies[i].kind != PROC_COPY_NONE) << i);
		enum proc_copy_time time = plan->copies[i].at_exit;
		compiled.entry_copies |= time != PROC_COPY_AT_EXIT ? bit : 0;
		compiled.exit_copies |= time != PROC_COPY_AT_ENTRY ? bit : 0;
		compiled.inputs |= time == PROC_COPY_AT_ENTRY ? bit : 0;
	}
	return compiled;
}

struct plan_needs {
	bool stack;
	bool exec_hook;
};

static struct plan_needs fill_table(struct call_plan *table, const struct syscall_plans *plans)
{
	static const char *const forks[] = { "fork", "vfork", "clone", "clone3", NULL };
	static const char *const execs[] = { "execve", "execveat", NULL };
	static const char *const exits[] = { "exit", "exit_group", NULL };
	struct plan_needs needs = { 0 };
	for (size_t i = 0; i < (size_t)ABI_COUNT * PLANS_PER_ABI; i++) {
		enum proc_abi abi = (enum proc_abi)(i / PLANS_PER_ABI);
		size_t number = i % PLANS_PER_ABI;
		const struct syscall_plan *plan = &plans->of[abi][number];
		if ((plan->flags & PLAN_RECORDED) == 0)
			continue;
		bool is_exec = is_one_of(abi, number, execs);
		table[i] = compile(plan);
		table[i].starts_task = is_exec || is_one_of(abi, number, forks);
		table[i].ends_stack = is_exec || is_one_of(abi, number, exits);
		needs.stack |= (plan->flags & PLAN_STACK) != 0;
		needs.exec_hook |= is_exec && table[i].inputs != 0;
	}
	return needs;
}

static int attach(struct syscall_links *links, const struct program *program, emitter *first,
		  const char *tracepoint)
{
	AUTO_CLOSE int fd = program_load(program, first);
	int link = fd < 0 ? fd : attach_tracepoint(fd, tracepoint);
	if (link >= 0)
		links->fds[links->count++] = link;
	return MIN(link, 0);
}

static int attach_to_exec(struct syscall_links *links, struct program program)
{
	int function = program.base->layout.exec_function;
	if (function == 0)
		return attach(links, &program, on_exec, "sched_prepare_exec");
	program.type = (struct program_type){ BPF_PROG_TYPE_TRACING, BPF_TRACE_FENTRY,
					      .attach_btf_id = (uint32_t)function };
	return attach(links, &program, on_exec, NULL);
}

int syscall_links_init(struct syscall_links *links, const struct program_base *base,
		       const struct syscall_plans *plans)
{
	CLEANUP(shared_array_deinit) struct shared_array table = { 0 };
	int error = shared_array_init(&table, sizeof(struct call_plan),
				      (size_t)ABI_COUNT * PLANS_PER_ABI);
	if (error < 0)
		return error;
	struct plan_needs needs = fill_table(table.values, plans);

	AUTO_CLOSE int states = create_task_storage(base->types, sizeof(struct call_state));
	if (states < 0)
		return states;

	/* The kernel runs a program at most once at a time on each processor. */
	struct program program = {
		base,
		{ .type = BPF_PROG_TYPE_RAW_TRACEPOINT },
		.drafts = { .count = (ARRAY_LEN(links->fds) + 1) * (size_t)get_nprocs_conf(),
			    .max_copied = MAX_COPIED,
			    .has_stack = needs.stack },
		.call_plans = table.fd,
		.call_states = states,
	};
	error = draft_pool_init(&program.drafts);
	if (error == 0)
		error = attach(links, &program, on_exit_of_call, "sys_exit");
	if (error == 0)
		error = attach(links, &program, on_entry, "sys_enter");
	if (error == 0 && needs.exec_hook)
		error = attach_to_exec(links, program);
	cleanup_close(&program.drafts.fd);
	return error;
}

void syscall_links_deinit(struct syscall_links *links)
{
	for (size_t i = 0; i < links->count; i++)
		close(links->fds[i]);
}
