/* SPDX-License-Identifier: BSD-2-Clause */
/* Filling a raw record from a held task's registers and memory. */
#include "control/controller/controller.h"
#include "control/copier.h"

static struct ring *ring_of(const struct task *task)
{
	return &task->process->controller->recorder.shared->ring;
}

struct raw_record *record_begin(const struct task *task, enum raw_kind kind, uint64_t where)
{
	struct raw_record *record = ring_record_at(ring_of(task), ring_of(task)->written);
	*record = (struct raw_record){ .size = sizeof(*record),
				       .kind = (uint8_t)kind,
				       .pid = task->process->pid,
				       .tid = task->tid,
				       .time = clock_ns(),
				       .where = where };
	return record;
}

void record_end(const struct raw_record *record, const struct task *task)
{
	ring_of(task)->written += record->size;
}

void record_add_values(struct raw_record *record, const void *values, size_t count)
{
	freestanding_copy(&record->values[record->value_count], values, count * sizeof(uint64_t));
	record->value_count += (uint16_t)count;
	record->size += (uint32_t)(count * sizeof(uint64_t));
}

static size_t read_any(const void *arg, uint64_t addr, void *bytes, size_t size)
{
	const struct task *task = arg;
	struct tracee tracee = { task->process->memory_fd, task->tid, true };
	long got = size > 0 ? tracee_read(tracee, addr, bytes, size) : 0;
	return (size_t)MAX(got, 0);
}

static struct thread_memory memory_of(const struct task *task)
{
	struct traced_process *p = task->process;
	return (struct thread_memory){ task->tid, syscall_layout(&task->regs).pointer_size,
				       read_any, task,
				       process_traces_calls(p) ? &p->readable_pages : NULL };
}

static bool is_due_now(const struct proc_copy *copy, bool at_exit)
{
	return copy->at_exit != (at_exit ? PROC_COPY_AT_ENTRY : PROC_COPY_AT_EXIT);
}

void record_add_copies(struct raw_record *record, const struct task *task,
		       const struct syscall_plan *plan)
{
	const struct proc_syscall *call = &task->call.syscall;
	bool at_exit = record->kind == RAW_SYSEXIT;
	if (at_exit && call->result < 0 && call->result >= -MAX_ERRNO)
		return;
	const struct thread_memory memory = memory_of(task);
	for (size_t i = 0; i < PROC_MAX_ARGS; i++)
		if (is_due_now(&plan->copies[i], at_exit))
			record_copy_argument(record, &memory, &plan->copies[i], call->args, i,
					     at_exit ? (uint64_t)call->result : UINT64_MAX);
}

static bool evaluate(const struct task *task, const struct proc_regs *regs,
		     const struct operand *operand, uint64_t *value)
{
	*value = 0;
	if (operand->kind == OPERAND_UNKNOWN)
		return false;
	if (operand->kind == OPERAND_FLOAT_REGISTER) {
		if (!regs_fetch_float(task->tid, operand->base.number, value))
			return false;
	} else {
		uint64_t sum = operand_sum(operand, regs->dwarf, regs_thread_pointer(&task->regs));
		if (operand->kind == OPERAND_SUM)
			*value = sum;
		else if (read_any(task, sum, value, operand->size) != operand->size)
			return false;
	}
	*value = operand_extend(operand, *value);
	return true;
}

void record_add_fetches(struct raw_record *record, const struct task *task,
			const struct site_plan *plan)
{
	const struct thread_memory memory = memory_of(task);
	struct proc_regs regs;
	regs_export(&task->regs, &regs);
	for (size_t i = 0; i < plan->count; i++) {
		uint64_t value;
		if (!evaluate(task, &regs, &plan->fetches[i].operand, &value))
			record->unknown |= UINT64_C(1) << i;
		record_add_values(record, &value, 1);
	}
	for (size_t i = 0; i < plan->count; i++)
		if (plan->fetches[i].copy.kind == PROC_COPY_STRING && record->values[i] != 0 &&
		    (record->unknown >> i & 1) == 0)
			record_copy_string(record, &memory, i, plan->fetches[i].copy.max);
}

void record_add_regs(struct raw_record *record, const struct task *task)
{
	struct raw_item *item = record_begin_item(record, ITEM_REGS, 0);
	struct regs regs = task_regs_for_client(task);
	freestanding_copy(item->bytes, &regs, sizeof(regs));
	record_end_item(record, item, sizeof(regs), PROC_DATA_WHOLE);
}

bool record_add_stack(struct raw_record *record, const struct task *task)
{
	uint64_t start = regs_scratch_addr(&task->regs, 0);
	uint64_t size =
		MIN(task->process->stack_top - start, regs_thread_pointer(&task->regs) - start);
	struct raw_item *item = record_begin_item(record, ITEM_STACK, start);
	if (size > MAX_STACK_COPY || read_any(task, start, item->bytes, size) != size)
		return false;
	record_end_item(record, item, size, PROC_DATA_WHOLE);
	return true;
}
