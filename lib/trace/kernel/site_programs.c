/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/kernel/site_programs.h"

#include <sys/sysinfo.h>

#include "arch/kernel_regs.h"
#include "trace/kernel/draft.h"

/* Besides one for each processor, a pool has drafts for threads that sleep or are preempted. */
#define SPARE_DRAFTS	  512
#define SPARE_DRAFT_BYTES (16 * MIB)

/* The program's argument, the kernel's `struct pt_regs`. */
#define CONTEXT R9

static bool is_reachable(struct operand_register reg)
{
	return reg.size == 0 || reg.number < kernel_regs.dwarf_count;
}

bool site_programs_can_run(const struct site_plan *plan)
{
	for (size_t i = 0; i < plan->count; i++) {
		const struct operand *operand = &plan->fetches[i].operand;
		if (operand->kind == OPERAND_FLOAT_REGISTER || !is_reachable(operand->base) ||
		    !is_reachable(operand->index))
			return false;
	}
	return true;
}

static void emit_add_register(struct assembler *a, struct term sum, struct operand_register reg,
			      unsigned scale)
{
	if (reg.size == 0)
		return;
	emit_set(a, R1, memory_at(CONTEXT, kernel_regs.dwarf[reg.number], sizeof(uint64_t)));
	if (reg.shift != 0)
		emit_op(a, R1, BPF_RSH, IMM(reg.shift));
	emit_extend(a, R1, reg.size, false);
	if (scale != 1)
		emit_op(a, R1, BPF_MUL, IMM(scale));
	emit_op(a, sum, BPF_ADD, R1);
}

static void emit_sum(struct assembler *a, struct term sum, const struct operand *operand)
{
	emit_set(a, sum, IMM(operand->constant));
	emit_add_register(a, sum, operand->base, 1);
	emit_add_register(a, sum, operand->index, operand->scale);
	if (operand->adds_thread_pointer) {
		EMIT_CALL(a, get_current_task_btf);
		emit_op(a, sum, BPF_ADD,
			memory_at(R0, a->program->base->layout.task.thread_pointer,
				  sizeof(uint64_t)));
	}
}

/* A read that fails leaves zeroes, and has its sign bit set. A branch would cost the verifier. */
static void emit_fetch(struct assembler *a, struct term record, size_t index)
{
	const struct operand *operand = &a->program->site_plan->fetches[index].operand;
	struct term value = record_value(record, index);
	emit_set(a, value, IMM(0));
	if (operand->kind == OPERAND_UNKNOWN) {
		emit_op(a, RECORD(record, unknown), BPF_OR, IMM(UINT64_C(1) << index));
		return;
	}
	emit_sum(a, R7, operand);
	if (operand->kind == OPERAND_MEMORY) {
		emit_extend(a, R7, operand->word_size, false);
		emit_read_user(a, address_of(value), IMM(operand->size), R7);
		emit_op(a, R0, BPF_RSH, IMM(63));
		emit_op(a, R0, BPF_LSH, IMM(index));
		emit_op(a, RECORD(record, unknown), BPF_OR, R0);
		emit_set(a, R7, value);
	}
	emit_extend(a, R7, operand->size, operand->is_signed);
	emit_set(a, value, R7);
}

/* A uprobe also fires in a vfork child on older kernels, and for a moment after it was detached. */
static void emit_check_cookie(struct assembler *a, struct term record)
{
	emit_identify(a, record);
	EMIT_CALL(a, get_attach_cookie, CONTEXT);
	emit_op(a, R0, BPF_AND, IMM(UPROBE_SLOTS - 1));
	emit_op(a, R0, BPF_MUL, IMM(sizeof(struct uprobe_slot)));
	emit_op(a, R0, BPF_ADD, MAP_VALUE(a->program->base->shared.fd));
	emit_set(a, R1, MEMBER(R0, struct shared_state, uprobes[0].pid));
	emit_return_if(a, R1, BPF_JEQ, IMM(0));
	emit_return_if(a, R1, BPF_JNE, RECORD(record, pid));
	emit_set(a, RECORD(record, where), MEMBER(R0, struct shared_state, uprobes[0].where));
}

static size_t size_of_values(const struct site_plan *plan)
{
	return offsetof(struct raw_record, values[plan->count]);
}

static size_t size_of_strings(const struct site_plan *plan)
{
	size_t size = 0;
	for (size_t i = 0; i < plan->count; i++)
		if (plan->fetches[i].copy.kind == PROC_COPY_STRING)
			size += raw_item_span(plan->fetches[i].copy.max);
	return size;
}

static bool has_items(const struct site_plan *plan)
{
	return size_of_strings(plan) > 0 || (plan->flags & PLAN_STACK) != 0;
}

static void emit_output_with_items(struct assembler *a, struct term record, struct term must_hold)
{
	const struct site_plan *plan = a->program->site_plan;
	struct label done = new_label(a);
	emit_begin_draft(a, record, size_of_values(plan), done);
	for (size_t i = 0; i < plan->count; i++) {
		if (plan->fetches[i].copy.kind != PROC_COPY_STRING)
			continue;
		struct term addr = record_value(DRAFT_RECORD, i);
		EMIT_IF(a, addr, BPF_JNE, IMM(0))
			emit_add_string(a, i, addr, plan->fetches[i].copy.max);
	}
	if ((plan->flags & PLAN_STACK) != 0)
		emit_add_stack(a, must_hold);
	emit_end_draft(a);
	emit_label(a, done);
}

static void emit_check_for_site(struct assembler *a, struct term record, struct term must_hold)
{
	struct term key = new_buffer(a, sizeof(struct site_key));
	emit_set(a, MEMBER(key, struct site_key, pid), RECORD(record, pid));
	emit_set(a, MEMBER(key, struct site_key, addr),
		 record_value(record, a->program->site_plan->site_value));
	EMIT_CALL(a, map_lookup_elem, MAP(a->program->base->sites), key);
	EMIT_IF(a, R0, BPF_JEQ, IMM(0))
		emit_set(a, must_hold, IMM(true));
}

/* It returns 0, or a perf event would take a sample too. */
static void on_hit(struct assembler *a)
{
	const struct site_plan *plan = a->program->site_plan;
	struct term record = new_buffer(a, size_of_values(plan));
	struct term must_hold = R8;
	emit_set(a, CONTEXT, R1);
	emit_check_cookie(a, record);
	emit_header(a, record, RAW_SITE, plan->count);
	emit_set(a, RECORD(record, abi), IMM(0));
	for (size_t i = 0; i < plan->count; i++)
		emit_fetch(a, record, i);

	emit_set(a, must_hold, IMM((plan->flags & PLAN_HOLD) != 0));
	if ((plan->flags & PLAN_HOLD_FOR_SITE) != 0)
		emit_check_for_site(a, record, must_hold);
	if (has_items(plan))
		emit_output_with_items(a, record, must_hold);
	else
		emit_output(a, record, IMM(size_of_values(plan)));
	emit_check_ring(a, must_hold);
	EMIT_IF(a, must_hold, BPF_JNE, IMM(false))
		emit_hold(a, record);
	emit_return(a, IMM(0));
}

/* Sizes are rounded up, so that most plans share a pool. */
static int find_pool(struct site_programs *programs, const struct site_plan *plan,
		     struct draft_pool *pool)
{
	*pool = (struct draft_pool){ .max_copied = 4 * KIB,
				     .has_stack = (plan->flags & PLAN_STACK) != 0 };
	while (pool->max_copied < size_of_values(plan) + size_of_strings(plan))
		pool->max_copied *= 4;
	pool->max_copied = MIN(pool->max_copied, MAX_COPIED);
	VECTOR_FOR(other, &programs->pools) {
		if (other->max_copied == pool->max_copied && other->has_stack == pool->has_stack) {
			*pool = *other;
			return 0;
		}
	}
	pool->count =
		(size_t)get_nprocs_conf() + MIN(SPARE_DRAFTS, SPARE_DRAFT_BYTES / draft_size(pool));
	int error = VECTOR_RESERVE(&programs->pools, 1);
	if (error == 0)
		error = draft_pool_init(pool);
	return error < 0 ? error : VECTOR_PUSH(&programs->pools, *pool);
}

int site_programs_get(struct site_programs *programs, const struct site_plan *plan)
{
	VECTOR_FOR(loaded, &programs->loaded)
		if (loaded->plan == plan)
			return loaded->fd;

	struct program program = {
		programs->base,
		{ BPF_PROG_TYPE_KPROBE, programs->attach_type, .may_sleep = true },
		.site_plan = plan,
	};
	int error = has_items(plan) ? find_pool(programs, plan, &program.drafts) : 0;
	AUTO_CLOSE int fd = error < 0 ? error : program_load(&program, on_hit);
	error = fd < 0 ? fd : VECTOR_PUSH(&programs->loaded, (struct site_program){ plan, fd });
	return error < 0 ? error : take_fd(&fd);
}

void site_programs_deinit(struct site_programs *programs)
{
	VECTOR_FOR(loaded, &programs->loaded)
		close(loaded->fd);
	VECTOR_FOR(pool, &programs->pools)
		close(pool->fd);
	free(programs->loaded.items);
	free(programs->pools.items);
}
