/* SPDX-License-Identifier: BSD-2-Clause */
/* Filling a raw record from a held task's registers and memory. */
#include <sys/uio.h>

#include "control/controller/controller.h"

#define MAX_ERRNO 4095

/* Most strings end within this many bytes. */
#define FIRST_PIECE 256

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

static struct raw_item *begin_item(struct raw_record *record, size_t source, uint64_t addr)
{
	struct raw_item *item = (struct raw_item *)(void *)((char *)record + record->size);
	*item = (struct raw_item){ .addr = addr, .source = (uint8_t)source };
	return item;
}

static void end_item(struct raw_record *record, struct raw_item *item, size_t size,
		     enum proc_data_end end)
{
	item->size = (uint32_t)size;
	item->end = (uint8_t)end;
	record->size += (uint32_t)raw_item_span(size);
}

static size_t read_any(const struct task *task, uint64_t addr, void *bytes, size_t size)
{
	struct tracee tracee = { task->process->memory_fd, task->tid, true };
	long got = size > 0 ? tracee_read(tracee, addr, bytes, size) : 0;
	return (size_t)MAX(got, 0);
}

/*
 * Reads what the program itself could. /proc/TID/mem ignores a page's protection.
 * process_vm_readv() does not, but alone it would wait for a page that the target serves by
 * userfaultfd.
 */
static size_t read_permitted(const struct task *task, uint64_t addr, void *bytes, size_t size)
{
	size_t got = read_any(task, addr, bytes, size);
	struct iovec ours = { bytes, got };
	struct iovec theirs = { (void *)addr, got };
	long permitted = got > 0 ? freestanding_syscall(SYS_process_vm_readv, task->tid,
							(long)&ours, 1, (long)&theirs, 1, 0)
				 : 0;
	return permitted >= 0 ? (size_t)permitted : permitted == -EFAULT ? 0 : got;
}

/* Where a copy goes, and how many bytes its value may still take. */
struct copier {
	struct raw_record *record;
	const struct task *task;
	size_t source;
	size_t budget;
};

static size_t room_for(const struct copier *copier, size_t max)
{
	size_t used = copier->record->size;
	return MIN(MIN(max, copier->budget), MAX_BEFORE_STACK - MIN(used, MAX_BEFORE_STACK));
}

static void end_copy(struct copier *copier, struct raw_item *item, size_t size,
		     enum proc_data_end end)
{
	end_item(copier->record, item, size, end);
	copier->budget -= size;
}

static void copy_bytes(struct copier *copier, uint64_t addr, uint64_t size, size_t max)
{
	struct raw_item *item = begin_item(copier->record, copier->source, addr);
	size_t wanted = MIN(size, room_for(copier, max));
	size_t got = read_permitted(copier->task, addr, item->bytes, wanted);
	end_copy(copier, item, got,
		 got < wanted ? PROC_DATA_UNREADABLE
		 : got < size ? PROC_DATA_CUT
			      : PROC_DATA_WHOLE);
}

/* One byte more than fits is read, as it may be the NUL. */
static void copy_string(struct copier *copier, uint64_t addr, size_t max)
{
	struct raw_item *item = begin_item(copier->record, copier->source, addr);
	size_t limit = room_for(copier, max);
	size_t length = 0;
	for (size_t piece = FIRST_PIECE; length <= limit; piece = MIN_PAGE_SIZE) {
		size_t wanted = MIN(piece, limit + 1 - length);
		size_t got =
			read_permitted(copier->task, addr + length, item->bytes + length, wanted);
		size_t end = length + got;
		while (length < end && item->bytes[length] != '\0')
			length++;
		if (length < end || got < wanted) {
			end_copy(copier, item, length,
				 length < end ? PROC_DATA_WHOLE : PROC_DATA_UNREADABLE);
			return;
		}
	}
	end_copy(copier, item, limit, PROC_DATA_CUT);
}

static void end_list(struct copier *copier, uint64_t addr, enum proc_data_end end)
{
	struct raw_item *item = begin_item(copier->record, copier->source, addr);
	item->is_mark = true;
	end_item(copier->record, item, 0, end);
}

static bool read_word(const struct task *task, uint64_t array, size_t index, uint64_t *word)
{
	size_t size = syscall_layout(&task->regs).pointer_size;
	*word = 0;
	return read_permitted(task, array + index * size, word, size) == size;
}

static void copy_strings(struct copier *copier, uint64_t array, size_t max)
{
	for (size_t i = 0;; i++) {
		uint64_t addr;
		bool readable = read_word(copier->task, array, i, &addr);
		if (readable && addr == 0)
			return;
		if (!readable || i == PROC_MAX_COPY_LIST || room_for(copier, max) == 0) {
			end_list(copier, array, readable ? PROC_DATA_CUT : PROC_DATA_UNREADABLE);
			return;
		}
		copy_string(copier, addr, max);
	}
}

/* Only the first `total` bytes of the buffers count. */
static void copy_iovecs(struct copier *copier, uint64_t array, size_t count, uint64_t total,
			size_t max)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t addr;
		uint64_t size;
		bool readable = read_word(copier->task, array, 2 * i, &addr) &&
				read_word(copier->task, array, 2 * i + 1, &size);
		if (!readable || i == PROC_MAX_COPY_LIST || room_for(copier, max) == 0) {
			end_list(copier, array, readable ? PROC_DATA_CUT : PROC_DATA_UNREADABLE);
			return;
		}
		size = MIN(size, total);
		total -= size;
		copy_bytes(copier, addr, size, max);
	}
}

/* Each member of the header takes a word, though a length may use only half of it. */
static void copy_message(struct copier *copier, uint64_t addr, uint64_t total, size_t max)
{
	enum {
		NAME,
		NAME_SIZE,
		IOV,
		IOV_COUNT,
		CONTROL,
		CONTROL_SIZE,
		FLAGS,
		WORDS
	};
	uint64_t words[WORDS];
	size_t size = WORDS * syscall_layout(&copier->task->regs).pointer_size;
	copy_bytes(copier, addr, size, size);
	for (size_t i = 0; i < WORDS; i++)
		if (!read_word(copier->task, addr, i, &words[i]))
			return;
	copy_bytes(copier, words[NAME], words[NAME] != 0 ? (uint32_t)words[NAME_SIZE] : 0,
		   PROC_MAX_COPY_ANCILLARY);
	copy_bytes(copier, words[CONTROL], words[CONTROL] != 0 ? words[CONTROL_SIZE] : 0,
		   PROC_MAX_COPY_ANCILLARY);
	copy_iovecs(copier, words[IOV], words[IOV_COUNT], total, max);
}

static void copy_argument(struct copier *copier, const struct proc_copy *copy, uint64_t addr)
{
	const struct proc_syscall *call = &copier->task->call.syscall;
	uint64_t count = (uint32_t)call->args[copy->count_arg];
	uint64_t result = copier->record->kind == RAW_SYSEXIT ? (uint64_t)call->result : UINT64_MAX;
	switch (copy->kind) {
	case PROC_COPY_STRING:
		copy_string(copier, addr, copy->max);
		break;
	case PROC_COPY_FIXED:
		copy_bytes(copier, addr, copy->max, copy->max);
		break;
	case PROC_COPY_COUNTED:
		copy_bytes(copier, addr, count * copy->unit, copy->max);
		break;
	case PROC_COPY_RESULT:
		copy_bytes(copier, addr, result * copy->unit, copy->max);
		break;
	case PROC_COPY_STRINGS:
		copy_strings(copier, addr, copy->max);
		break;
	case PROC_COPY_IOVEC:
		copy_iovecs(copier, addr, count, result, copy->max);
		break;
	case PROC_COPY_MSGHDR:
		copy_message(copier, addr, result, copy->max);
		break;
	default:
		break;
	}
}

static bool is_due_now(const struct proc_copy *copy, const struct proc_syscall *call, bool at_exit)
{
	return copy->at_exit != (at_exit ? PROC_COPY_AT_ENTRY : PROC_COPY_AT_EXIT) &&
	       (copy->if_bits == 0 || (copy->if_bits >> call->args[copy->if_arg] % 64 & 1) != 0);
}

void record_add_copies(struct raw_record *record, const struct task *task,
		       const struct syscall_plan *plan)
{
	const struct proc_syscall *call = &task->call.syscall;
	bool at_exit = record->kind == RAW_SYSEXIT;
	if (at_exit && call->result < 0 && call->result >= -MAX_ERRNO)
		return;
	for (size_t i = 0; i < PROC_MAX_ARGS; i++)
		if (call->args[i] != 0 && is_due_now(&plan->copies[i], call, at_exit))
			copy_argument(&(struct copier){ record, task, i, PROC_MAX_COPY },
				      &plan->copies[i], call->args[i]);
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
			copy_string(&(struct copier){ record, task, i, PROC_MAX_COPY },
				    record->values[i], plan->fetches[i].copy.max);
}

void record_add_regs(struct raw_record *record, const struct task *task)
{
	struct raw_item *item = begin_item(record, ITEM_REGS, 0);
	struct regs regs = task_regs_for_client(task);
	freestanding_copy(item->bytes, &regs, sizeof(regs));
	end_item(record, item, sizeof(regs), PROC_DATA_WHOLE);
}

bool record_add_stack(struct raw_record *record, const struct task *task)
{
	uint64_t start = regs_scratch_addr(&task->regs, 0);
	uint64_t size =
		MIN(task->process->stack_top - start, regs_thread_pointer(&task->regs) - start);
	struct raw_item *item = begin_item(record, ITEM_STACK, start);
	if (size > MAX_STACK_COPY || read_any(task, start, item->bytes, size) != size)
		return false;
	end_item(record, item, size, PROC_DATA_WHOLE);
	return true;
}
