/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/kernel/draft.h"

#include "arch/host.h"
#include "arch/kernel_regs.h"
#include "control/copier.h"

#define MAX_PIECES (PROC_MAX_COPY / MIN_PAGE_SIZE + 3)

/* What the body of a loop returns. */
#define CONTINUE IMM(0)
#define BREAK	 IMM(1)

#define ITEM(pointer, member) MEMBER(pointer, struct raw_item, member)
#define COPY(member)	      MEMBER(R8, struct proc_copy, member)
#define USED		      RECORD(DRAFT_RECORD, size)

static size_t max_record_size(const struct draft_pool *pool)
{
	size_t stack = raw_item_span(sizeof(struct regs)) + raw_item_span(MAX_STACK_COPY);
	return pool->max_copied + (pool->has_stack ? stack : 0);
}

/* The verifier wants room for a whole piece at the highest offset. */
size_t draft_size(const struct draft_pool *pool)
{
	return sizeof(struct draft) + max_record_size(pool) + raw_item_span(MIN_PAGE_SIZE + 1);
}

int draft_pool_init(struct draft_pool *pool)
{
	pool->fd =
		create_map(BPF_MAP_TYPE_ARRAY, sizeof(uint32_t), draft_size(pool), pool->count, 0);
	return MIN(pool->fd, 0);
}

/* The body of a loop that leaves the key of a draft that it has taken at R2, or an invalid one. */
static void try_draft(struct assembler *a)
{
	emit_set(a, R6, R1);
	emit_set(a, R7, R2);
	EMIT_CALL(a, get_smp_processor_id);
	emit_op(a, R0, BPF_ADD, R6);
	emit_set(a, memory_at(R7, 0, sizeof(uint32_t)), R0);
	EMIT_CALL(a, map_lookup_elem, MAP(a->program->drafts.fd), R7);
	EMIT_IF(a, R0, BPF_JEQ, IMM(0))
		emit_return(a, BREAK);

	emit_set(a, R1, IMM(true));
	emit_atomic(a, MEMBER(R0, struct draft, is_taken), BPF_XCHG, R1);
	EMIT_IF(a, R1, BPF_JEQ, IMM(false))
		emit_return(a, BREAK);
	emit_return(a, CONTINUE);
}

void emit_begin_draft(struct assembler *a, struct term record, size_t size, struct label dropped)
{
	const struct draft_pool *pool = &a->program->drafts;
	struct term key = new_variable(a, sizeof(uint32_t));
	emit_set(a, key, IMM(pool->count));
	EMIT_CALL(a, loop, IMM(pool->count + 1), FUNCTION(try_draft), address_of(key), IMM(0));
	EMIT_CALL(a, map_lookup_elem, MAP(pool->fd), address_of(key));
	EMIT_IF(a, R0, BPF_JEQ, IMM(0)) {
		emit_count_drop(a);
		emit_jump(a, dropped);
	}
	emit_set(a, R6, R0);
	emit_set(a, DRAFT(key), key);
	emit_set(a, DRAFT(unread), IMM(0));
	EMIT_CALL(a, probe_read_kernel, DRAFT_RECORD, IMM(size), record);
}

void emit_end_draft(struct assembler *a)
{
	emit_set(a, R3, USED);
	emit_limit(a, R3, IMM(max_record_size(&a->program->drafts)));
	emit_output(a, DRAFT_RECORD, R3);
	emit_set(a, R1, IMM(false));
	emit_atomic(a, DRAFT(is_taken), BPF_XCHG, R1);
}

/* Starts a function whose argument is a draft's key. */
static void emit_begin_function(struct assembler *a)
{
	struct term key = new_variable(a, sizeof(uint32_t));
	emit_set(a, key, R1);
	EMIT_CALL(a, map_lookup_elem, MAP(a->program->drafts.fd), address_of(key));
	emit_return_if(a, R0, BPF_JEQ, IMM(0));
	emit_set(a, R6, R0);
}

/* Runs `body` up to `count` times. It must start with emit_begin_body(). */
static void emit_loop(struct assembler *a, size_t count, emitter *body)
{
	struct term draft = new_variable(a, sizeof(uint64_t));
	emit_set(a, draft, R6);
	EMIT_CALL(a, loop, IMM(count), FUNCTION(body), address_of(draft), IMM(0));
}

/* Leaves the number of the turn in R7. */
static void emit_begin_body(struct assembler *a)
{
	emit_set(a, R6, memory_at(R2, 0, sizeof(uint64_t)));
	emit_set(a, R7, R1);
}

/* Points `reg` at the next item, plus `offset`. The limit is never reached, but proves that. */
static void emit_find_item(struct assembler *a, struct term reg, struct term offset)
{
	emit_set(a, R1, USED);
	emit_op(a, R1, BPF_ADD, offset);
	emit_limit(a, R1, IMM(a->program->drafts.max_copied));
	emit_set(a, reg, DRAFT_RECORD);
	emit_op(a, reg, BPF_ADD, R1);
}

static void emit_item_header(struct assembler *a, struct term item, struct term source,
			     struct term addr, struct term size, struct term end)
{
	emit_set(a, ITEM(item, addr), addr);
	emit_set(a, ITEM(item, size), size);
	emit_set(a, ITEM(item, source), source);
	emit_set(a, ITEM(item, end), end);
	emit_set(a, ITEM(item, is_mark), IMM(false));

	emit_set(a, R1, size);
	emit_op(a, R1, BPF_ADD, IMM(sizeof(struct raw_item) + 7));
	emit_op(a, R1, BPF_AND, IMM(-8));
	emit_op(a, USED, BPF_ADD, R1);
}

/* Ends the draft's `item`, and leaves its address in R7. */
static void emit_end_item(struct assembler *a)
{
	emit_find_item(a, R7, IMM(0));
	emit_item_header(a, R7, DRAFT(value.source), DRAFT(item.addr), DRAFT(item.got),
			 DRAFT(item.end));
	emit_op(a, DRAFT(value.budget), BPF_SUB, DRAFT(item.got));
	EMIT_IF(a, DRAFT(item.end), BPF_JEQ, IMM(PROC_DATA_UNREADABLE)) {
		emit_set(a, R1, IMM(1));
		emit_op(a, R1, BPF_LSH, DRAFT(value.source));
		emit_op(a, DRAFT(unread), BPF_OR, R1);
	}
}

/* Leaves in R0 how many bytes an item may take. */
static void emit_find_room(struct assembler *a, struct term max)
{
	emit_set(a, R1, USED);
	emit_limit(a, R1, IMM(MAX_BEFORE_STACK));
	emit_set(a, R0, IMM(MAX_BEFORE_STACK));
	emit_op(a, R0, BPF_SUB, R1);
	emit_limit(a, R0, DRAFT(value.budget));
	emit_limit(a, R0, max);
}

static void emit_break_with(struct assembler *a, enum proc_data_end end)
{
	emit_set(a, DRAFT(item.end), IMM(end));
	emit_return(a, BREAK);
}

/* A piece lies within one page, so it can be read either whole or not at all. */
static void copy_piece(struct assembler *a)
{
	struct term addr = R7;
	struct term size = R8;
	struct term to = R9;
	emit_begin_body(a);
	emit_set(a, size, DRAFT(item.wanted));
	emit_op(a, size, BPF_SUB, DRAFT(item.got));
	EMIT_IF(a, size, BPF_JEQ, IMM(0))
		emit_return(a, BREAK);
	EMIT_IF(a, DRAFT(item.got), BPF_JLT, DRAFT(item.is_string))
		emit_limit(a, size, IMM(FIRST_PIECE));

	emit_set(a, addr, DRAFT(item.addr));
	emit_op(a, addr, BPF_ADD, DRAFT(item.got));
	emit_set(a, R1, addr);
	emit_op(a, R1, BPF_AND, IMM(MIN_PAGE_SIZE - 1));
	emit_set(a, R2, IMM(MIN_PAGE_SIZE));
	emit_op(a, R2, BPF_SUB, R1);
	emit_limit(a, size, R2);
	emit_limit(a, size, IMM(MIN_PAGE_SIZE));

	emit_find_item(a, to, DRAFT(item.got));
	emit_op(a, to, BPF_ADD, IMM(sizeof(struct raw_item)));
	emit_read_user(a, to, size, addr);
	EMIT_IF(a, R0, BPF_JNE, IMM(0))
		emit_break_with(a, PROC_DATA_UNREADABLE);

	/* Copying a string onto itself gives its size with the NUL. */
	EMIT_IF(a, DRAFT(item.is_string), BPF_JNE, IMM(false)) {
		EMIT_CALL(a, probe_read_kernel_str, to, plus(size, 1), to);
		EMIT_IF(a, R0, BPF_JLE, size) {
			emit_op(a, DRAFT(item.got), BPF_ADD, plus(R0, (size_t)-1));
			emit_break_with(a, PROC_DATA_WHOLE);
		}
	}
	emit_op(a, DRAFT(item.got), BPF_ADD, size);
	emit_return(a, CONTINUE);
}

/* Of a string, one byte more than fits is read, as it may be the NUL. */
static void copy_item(struct assembler *a)
{
	struct term room = R8;
	emit_begin_function(a);
	emit_find_room(a, DRAFT(item.wanted));
	emit_set(a, room, R0);
	emit_op(a, R0, BPF_ADD, DRAFT(item.is_string));
	emit_set(a, DRAFT(item.wanted), R0);
	emit_limit(a, DRAFT(item.wanted), DRAFT(item.size));
	emit_set(a, DRAFT(item.got), IMM(0));
	emit_set(a, DRAFT(item.end), IMM(PROC_DATA_CUT));

	emit_loop(a, MAX_PIECES, copy_piece);
	EMIT_IF(a, DRAFT(item.got), BPF_JEQ, DRAFT(item.size))
		emit_set(a, DRAFT(item.end), IMM(PROC_DATA_WHOLE));
	emit_limit(a, DRAFT(item.got), room);
	emit_end_item(a);
	emit_return(a, IMM(0));
}

static void emit_copy(struct assembler *a, struct term addr, struct term size, struct term max,
		      bool is_string)
{
	emit_set(a, DRAFT(item.addr), addr);
	emit_set(a, DRAFT(item.size), size);
	emit_set(a, DRAFT(item.wanted), max);
	emit_set(a, DRAFT(item.is_string), IMM(is_string));
	emit_function_call(a, copy_item, DRAFT(key));
}

static void emit_copy_bytes(struct assembler *a, struct term addr, struct term size,
			    struct term max)
{
	emit_copy(a, addr, size, max, false);
}

static void emit_copy_string(struct assembler *a, struct term addr, struct term max)
{
	emit_copy(a, addr, IMM(UINT64_MAX), max, true);
}

static void emit_begin_value(struct assembler *a, struct term source)
{
	emit_set(a, DRAFT(value.source), source);
	emit_set(a, DRAFT(value.budget), IMM(PROC_MAX_COPY));
}

void emit_add_string(struct assembler *a, size_t source, struct term addr, size_t max)
{
	emit_begin_value(a, IMM(source));
	emit_copy_string(a, addr, IMM(max));
}

/* Reads the word at the index R3 of the value's `array` into a register, or jumps. */
static void emit_read_word(struct assembler *a, struct term reg, struct label unreadable)
{
	struct term word = new_variable(a, sizeof(uint64_t));
	emit_op(a, R3, BPF_MUL, DRAFT(call.pointer_size));
	emit_op(a, R3, BPF_ADD, DRAFT(value.array));
	emit_set(a, R2, DRAFT(call.pointer_size));
	emit_limit(a, R2, IMM(word.size));
	emit_set(a, word, IMM(0));
	EMIT_CALL(a, probe_read_user, address_of(word), R2, R3);
	emit_jump_if(a, R0, BPF_JNE, IMM(0), unreadable);
	emit_set(a, reg, word);
}

/* The end of the body of a list's loop, at which it jumps if the list is not whole. */
struct list_ends {
	struct label cut;
	struct label unreadable;
};

static void emit_check_list_room(struct assembler *a, struct list_ends ends)
{
	emit_jump_if(a, R7, BPF_JEQ, IMM(PROC_MAX_COPY_LIST), ends.cut);
	emit_find_room(a, DRAFT(value.max));
	emit_jump_if(a, R0, BPF_JEQ, IMM(0), ends.cut);
}

static void emit_mark(struct assembler *a, struct label label, enum proc_data_end end)
{
	emit_label(a, label);
	emit_set(a, DRAFT(item.addr), DRAFT(value.array));
	emit_set(a, DRAFT(item.got), IMM(0));
	emit_set(a, DRAFT(item.end), IMM(end));
	emit_end_item(a);
	emit_set(a, ITEM(R7, is_mark), IMM(true));
	emit_return(a, BREAK);
}

static void emit_end_list_body(struct assembler *a, struct list_ends ends)
{
	emit_return(a, CONTINUE);
	emit_mark(a, ends.cut, PROC_DATA_CUT);
	emit_mark(a, ends.unreadable, PROC_DATA_UNREADABLE);
}

static void copy_listed_string(struct assembler *a)
{
	struct list_ends ends = { new_label(a), new_label(a) };
	emit_begin_body(a);
	emit_set(a, R3, R7);
	emit_read_word(a, R8, ends.unreadable);
	EMIT_IF(a, R8, BPF_JEQ, IMM(0))
		emit_return(a, BREAK);
	emit_check_list_room(a, ends);
	emit_copy_string(a, R8, DRAFT(value.max));
	emit_end_list_body(a, ends);
}

/* Only the first `total` bytes of the buffers count. */
static void copy_iovec(struct assembler *a)
{
	struct list_ends ends = { new_label(a), new_label(a) };
	const struct term words[] = { R8, R9 };
	emit_begin_body(a);
	EMIT_IF(a, R7, BPF_JGE, DRAFT(value.count))
		emit_return(a, BREAK);
	for (size_t i = 0; i < ARRAY_LEN(words); i++) {
		emit_set(a, R3, plus(R7, i));
		emit_op(a, R3, BPF_ADD, R7);
		emit_read_word(a, words[i], ends.unreadable);
	}
	emit_check_list_room(a, ends);
	emit_limit(a, R9, DRAFT(value.total));
	emit_op(a, DRAFT(value.total), BPF_SUB, R9);
	emit_copy_bytes(a, R8, R9, DRAFT(value.max));
	emit_end_list_body(a, ends);
}

static void copy_message(struct assembler *a)
{
	struct label done = new_label(a);
	emit_begin_function(a);
	emit_set(a, R7, DRAFT(call.pointer_size));
	emit_op(a, R7, BPF_MUL, IMM(MESSAGE_WORDS));
	emit_copy_bytes(a, DRAFT(value.array), R7, R7);
	emit_jump_if(a, DRAFT(value.count), BPF_JEQ, IMM(0), done);

	struct term words[MESSAGE_WORDS];
	for (size_t i = 0; i < MESSAGE_WORDS; i++) {
		words[i] = new_variable(a, sizeof(uint64_t));
		emit_set(a, R3, IMM(i));
		emit_read_word(a, words[i], done);
	}
	emit_op(a, words[MESSAGE_NAME_SIZE], BPF_AND, IMM(UINT32_MAX));
	for (size_t i = MESSAGE_NAME; i <= MESSAGE_CONTROL; i += MESSAGE_CONTROL - MESSAGE_NAME) {
		EMIT_IF(a, words[i], BPF_JEQ, IMM(0))
			emit_set(a, words[i + 1], IMM(0));
		emit_copy_bytes(a, words[i], words[i + 1], IMM(PROC_MAX_COPY_ANCILLARY));
	}
	emit_set(a, DRAFT(value.array), words[MESSAGE_IOV]);
	emit_set(a, DRAFT(value.count), words[MESSAGE_IOV_COUNT]);
	emit_loop(a, PROC_MAX_COPY_LIST + 1, copy_iovec);
	emit_label(a, done);
	emit_return(a, IMM(0));
}

static void emit_get_argument(struct assembler *a, struct term reg, struct term index)
{
	emit_set(a, R1, index);
	emit_limit(a, R1, IMM(PROC_MAX_ARGS - 1));
	emit_op(a, R1, BPF_MUL, IMM(sizeof(uint64_t)));
	emit_op(a, R1, BPF_ADD, R6);
	emit_set(a, reg, MEMBER(R1, struct draft, call.args[0]));
}

/* Goes on with the next turn of the loop unless `bits` has the bit `index`, modulo 64. */
static void emit_require_bit(struct assembler *a, struct term bits, struct term index)
{
	emit_set(a, R1, bits);
	emit_op(a, R1, BPF_RSH, index);
	emit_op(a, R1, BPF_AND, IMM(1));
	EMIT_IF(a, R1, BPF_JEQ, IMM(0))
		emit_return(a, CONTINUE);
}

/* Points R8 at the `struct proc_copy` of the argument R7, unless that is not to be copied now. */
static void emit_find_copy(struct assembler *a)
{
	emit_require_bit(a, DRAFT(call.due), R7);
	EMIT_CALL(a, map_lookup_elem, MAP(a->program->call_plans),
		  address_of(DRAFT(call.plan_index)));
	emit_return_if(a, R0, BPF_JEQ, IMM(0));
	emit_set(a, R8, R7);
	emit_limit(a, R8, IMM(PROC_MAX_ARGS - 1));
	emit_op(a, R8, BPF_MUL, IMM(sizeof(struct proc_copy)));
	emit_op(a, R8, BPF_ADD, plus(R0, offsetof(struct syscall_plan, copies)));
	EMIT_IF(a, COPY(if_bits), BPF_JNE, IMM(0)) {
		emit_get_argument(a, R2, COPY(if_arg));
		emit_op(a, R2, BPF_AND, IMM(63));
		emit_require_bit(a, COPY(if_bits), R2);
	}
}

static void emit_describe_value(struct assembler *a)
{
	emit_begin_value(a, R7);
	emit_set(a, DRAFT(value.max), COPY(max));
	emit_get_argument(a, DRAFT(value.array), R7);
	emit_get_argument(a, R2, COPY(count_arg));
	emit_extend(a, R2, sizeof(uint32_t), false);
	emit_set(a, DRAFT(value.count), R2);
	emit_set(a, DRAFT(value.total), DRAFT(call.result));
	EMIT_IF(a, COPY(at_exit), BPF_JEQ, IMM(PROC_COPY_AT_ENTRY))
		emit_set(a, DRAFT(value.total), IMM(UINT64_MAX));
}

static void copy_argument(struct assembler *a)
{
	struct term addr = DRAFT(value.array);
	struct term kind = R9;
	emit_begin_body(a);
	emit_find_copy(a);
	emit_describe_value(a);
	emit_return_if(a, addr, BPF_JEQ, IMM(0));

	emit_set(a, kind, COPY(kind));
	EMIT_IF(a, kind, BPF_JEQ, IMM(PROC_COPY_STRING))
		emit_copy_string(a, addr, COPY(max));
	EMIT_IF(a, kind, BPF_JEQ, IMM(PROC_COPY_FIXED))
		emit_copy_bytes(a, addr, COPY(max), COPY(max));
	EMIT_IF(a, kind, BPF_JEQ, IMM(PROC_COPY_COUNTED)) {
		emit_op(a, DRAFT(value.count), BPF_MUL, COPY(unit));
		emit_copy_bytes(a, addr, DRAFT(value.count), COPY(max));
	}
	EMIT_IF(a, kind, BPF_JEQ, IMM(PROC_COPY_RESULT)) {
		emit_op(a, DRAFT(value.total), BPF_MUL, COPY(unit));
		emit_copy_bytes(a, addr, DRAFT(value.total), COPY(max));
	}
	EMIT_IF(a, kind, BPF_JEQ, IMM(PROC_COPY_STRINGS))
		emit_loop(a, PROC_MAX_COPY_LIST + 1, copy_listed_string);
	EMIT_IF(a, kind, BPF_JEQ, IMM(PROC_COPY_IOVEC))
		emit_loop(a, PROC_MAX_COPY_LIST + 1, copy_iovec);
	EMIT_IF(a, kind, BPF_JEQ, IMM(PROC_COPY_MSGHDR)) {
		/* A count of 0 asks for the header alone. */
		emit_set(a, DRAFT(value.count), IMM(1));
		EMIT_IF(a, COPY(at_exit), BPF_JEQ, IMM(PROC_COPY_AT_BOTH))
			EMIT_IF(a, DRAFT(value.total), BPF_JEQ, IMM(UINT64_MAX))
				emit_set(a, DRAFT(value.count), IMM(0));
		emit_function_call(a, copy_message, DRAFT(key));
	}
	emit_return(a, CONTINUE);
}

static void copy_arguments(struct assembler *a)
{
	emit_begin_function(a);
	emit_loop(a, PROC_MAX_ARGS, copy_argument);
	emit_return(a, IMM(0));
}

void emit_add_arguments(struct assembler *a)
{
	emit_function_call(a, copy_arguments, DRAFT(key));
}

/* Fills the `struct regs` at `regs`. R8 gets the thread pointer. */
static void emit_copy_regs(struct assembler *a, struct term regs)
{
	const struct kernel_layout *layout = &a->program->base->layout;
	for (size_t at = kernel_regs.common_size; at < sizeof(struct regs); at += sizeof(uint64_t))
		emit_set(a, memory_at(regs, at, sizeof(uint64_t)), IMM(0));
	EMIT_CALL(a, get_current_task_btf);
	emit_set(a, R8, memory_at(R0, layout->task.thread_pointer, sizeof(uint64_t)));
	emit_set(a, memory_at(regs, kernel_regs.thread_pointer_offset, sizeof(uint64_t)), R8);
	EMIT_IF(a, memory_at(R0, layout->task.status, sizeof(uint32_t)), BPF_JSET,
		IMM(kernel_regs.compat_bit)) {
		emit_set(a, memory_at(regs, kernel_regs.compat_flag_offset, sizeof(bool)),
			 IMM(true));
		emit_set(a, R8,
			 memory_at(R0, layout->task.compat_thread_pointer, sizeof(uint64_t)));
	}
	EMIT_CALL(a, task_pt_regs, R0);
	EMIT_CALL(a, probe_read_kernel, regs, IMM(kernel_regs.common_size), R0);
}

/* Copies the stack from R7 to its top, which is R8 bytes above, or jumps. */
static void emit_copy_stack(struct assembler *a, struct term item, struct label failed)
{
	emit_jump_if(a, R8, BPF_JGT, IMM(MAX_STACK_COPY), failed);
	emit_read_user(a, plus(item, sizeof(struct raw_item)), R8, R7);
	emit_jump_if(a, R0, BPF_JNE, IMM(0), failed);
	emit_item_header(a, item, IMM(ITEM_STACK), R7, R8, IMM(PROC_DATA_WHOLE));
	emit_return(a, IMM(true));
}

/* Returns whether the stack was added. Many stacks would soon fill the rest of a full ring. */
static void add_stack(struct assembler *a)
{
	struct term regs = plus(R9, sizeof(struct raw_item));
	struct term stack_item = plus(R9, raw_item_span(sizeof(struct regs)));
	struct term is_full = new_variable(a, sizeof(uint64_t));
	emit_begin_function(a);
	emit_find_item(a, R9, IMM(0));
	emit_copy_regs(a, regs);
	emit_item_header(a, R9, IMM(ITEM_REGS), IMM(0), IMM(sizeof(struct regs)),
			 IMM(PROC_DATA_WHOLE));

	emit_set(a, is_full, IMM(false));
	emit_check_ring(a, is_full);
	emit_return_if(a, is_full, BPF_JNE, IMM(false));
	emit_find_process(a, DRAFT_RECORD);
	emit_return_if(a, R0, BPF_JEQ, IMM(0));

	emit_set(a, R7, memory_at(regs, kernel_regs.sp, sizeof(uint64_t)));
	emit_op(a, R7, BPF_SUB, IMM(kernel_regs.red_zone));
	emit_op(a, R7, BPF_AND, IMM(-8));
	emit_set(a, R1, MEMBER(R0, struct process_entry, stack_top));
	emit_op(a, R1, BPF_SUB, R7);
	emit_op(a, R8, BPF_SUB, R7);
	emit_limit(a, R8, R1);

	/* The red zone may reach into a page that has never been touched, and so holds nothing. */
	struct label without_red_zone = new_label(a);
	struct label failed = new_label(a);
	emit_copy_stack(a, stack_item, without_red_zone);
	emit_label(a, without_red_zone);
	emit_op(a, R7, BPF_ADD, IMM(kernel_regs.red_zone));
	emit_op(a, R8, BPF_SUB, IMM(kernel_regs.red_zone));
	emit_copy_stack(a, stack_item, failed);
	emit_label(a, failed);
	emit_return(a, IMM(false));
}

void emit_add_stack(struct assembler *a, struct term must_hold)
{
	emit_function_call(a, add_stack, DRAFT(key));
	EMIT_IF(a, R0, BPF_JEQ, IMM(false))
		emit_set(a, must_hold, IMM(true));
}

void emit_add_part_of_stack(struct assembler *a)
{
	emit_begin_value(a, IMM(ITEM_STACK));
	EMIT_CALL(a, get_current_task_btf);
	EMIT_CALL(a, task_pt_regs, R0);
	emit_copy_bytes(a, memory_at(R0, kernel_regs.sp, sizeof(uint64_t)), IMM(UINT64_MAX),
			IMM(PROC_MAX_COPY));
}
