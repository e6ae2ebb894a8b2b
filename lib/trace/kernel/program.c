/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/kernel/program.h"

#include <signal.h>

#include "base/clock.h"
#include "base/error.h"

/*
 * Threads are held once the ring is half full. The first half takes some 25 ms of the busiest
 * thread's records, and the second is for those of the threads that have yet to be held.
 */
#define RING_SIZE (16 * MIB)
#define WATERMARK (RING_SIZE / 2)

#define MAX_PROCESSES 32768
#define MAX_SITES     65536

int program_load(const struct program *program, emitter *first)
{
	CLEANUP(assembler_deinit) struct assembler a = { .program = program };
	int error = assemble(&a, first);
	return error < 0 ? error : load_code(&a, program->type, program->base->types);
}

/* Leaves the `size` bytes at an offset from a kernel's pointer in R0, or 0 if that is bad. */
static void emit_read_kernel(struct assembler *a, struct term pointer, size_t offset, size_t size)
{
	struct term value = scratch_variable(a, size);
	emit_set(a, R3, plus(pointer, offset));
	EMIT_CALL(a, probe_read_kernel, address_of(value), IMM(size), R3);
	emit_set(a, R0, value);
}

static void emit_follow(struct assembler *a, struct term pointer, size_t offset)
{
	emit_read_kernel(a, pointer, offset, sizeof(uint64_t));
}

/* Returns the id of the task R1 in the host's pid namespace, or 0. */
static void find_id(struct assembler *a)
{
	const struct kernel_layout *layout = &a->program->base->layout;
	const struct host_view *host = &shared_state(a->program->base)->host;
	size_t upid = layout->pid.numbers + host->pid_level * layout->upid.size;

	emit_follow(a, R1, layout->task.thread_pid);
	emit_set(a, R6, R0);
	emit_read_kernel(a, R6, layout->pid.level, sizeof(unsigned));
	emit_return_if(a, R0, BPF_JLT, IMM(host->pid_level));
	emit_follow(a, R6, upid + layout->upid.ns);
	emit_return_if(a, R0, BPF_JNE, IMM(host->pid_ns));
	emit_read_kernel(a, R6, upid + layout->upid.nr, sizeof(pid_t));
	emit_return(a, R0);
}

static void emit_find_pid(struct assembler *a, struct term task)
{
	emit_follow(a, task, a->program->base->layout.task.group_leader);
	emit_function_call(a, find_id, R0);
}

void emit_identify(struct assembler *a, struct term record)
{
	if (shared_state(a->program->base)->host.pid_level == 0) {
		EMIT_CALL(a, get_current_pid_tgid);
		emit_set(a, RECORD(record, tid), R0);
		emit_op(a, R0, BPF_RSH, IMM(32));
	} else {
		EMIT_CALL(a, get_current_task);
		emit_function_call(a, find_id, R0);
		emit_set(a, RECORD(record, tid), R0);
		EMIT_CALL(a, get_current_task);
		emit_find_pid(a, R0);
	}
	emit_set(a, RECORD(record, pid), R0);
}

void emit_header(struct assembler *a, struct term record, enum raw_kind kind, size_t value_count)
{
	const struct host_view *host = &shared_state(a->program->base)->host;
	EMIT_CALL(a, ktime_get_ns);
	emit_op(a, R0, BPF_ADD, IMM(host->seconds * (int64_t)NANOSECONDS + host->nanoseconds));
	emit_set(a, RECORD(record, time), R0);
	emit_set(a, RECORD(record, size), IMM(offsetof(struct raw_record, values[value_count])));
	emit_set(a, RECORD(record, kind), IMM(kind));
	emit_set(a, RECORD(record, value_count), IMM(value_count));
	emit_set(a, RECORD(record, unknown), IMM(0));
}

void emit_find_process(struct assembler *a, struct term record)
{
	EMIT_CALL(a, map_lookup_elem, MAP(a->program->base->processes),
		  address_of(RECORD(record, pid)));
}

/*
 * The quick helper fails if a page is not resident. The slow one reads as a debugger does, and so
 * does not wait for a page that the target serves by userfaultfd.
 */
void emit_read_user(struct assembler *a, struct term to, struct term size, struct term addr)
{
	EMIT_CALL(a, probe_read_user, to, size, addr);
	if (!a->program->type.may_sleep)
		return;
	EMIT_IF(a, R0, BPF_JNE, IMM(0)) {
		EMIT_CALL(a, get_current_task_btf);
		EMIT_CALL(a, copy_from_user_task, to, size, addr, R0, IMM(0));
	}
}

void emit_count_drop(struct assembler *a)
{
	emit_set(a, R1, MAP_VALUE(a->program->base->shared.fd));
	emit_atomic(a, MEMBER(R1, struct shared_state, dropped), BPF_ADD, IMM(1));
}

void emit_output(struct assembler *a, struct term record, struct term size)
{
	emit_set(a, R3, size);
	EMIT_CALL(a, ringbuf_output, MAP(a->program->base->ring.fd), record, R3,
		  IMM(BPF_RB_NO_WAKEUP));
	EMIT_IF(a, R0, BPF_JNE, IMM(0))
		emit_count_drop(a);
}

void emit_check_ring(struct assembler *a, struct term flag)
{
	EMIT_CALL(a, ringbuf_query, MAP(a->program->base->ring.fd), IMM(BPF_RB_AVAIL_DATA));
	EMIT_IF(a, R0, BPF_JGT, IMM(WATERMARK))
		emit_set(a, flag, IMM(true));
}

/* R6 is the task. A stop signal discards a pending SIGCONT, which the host must send again. */
static void emit_stop_signal(struct assembler *a, struct term record)
{
	const struct kernel_layout *layout = &a->program->base->layout;
	emit_read_kernel(a, R6, layout->task.pending, sizeof(uint64_t));
	emit_set(a, R7, R0);
	emit_follow(a, R6, layout->task.signal);
	emit_read_kernel(a, R0, layout->shared_pending, sizeof(uint64_t));
	emit_op(a, R7, BPF_OR, R0);
	EMIT_CALL(a, send_signal_thread, IMM(SIGSTOP));
	EMIT_IF(a, R0, BPF_JNE, IMM(0))
		emit_count_drop(a);
	EMIT_IF(a, R7, BPF_JSET, IMM(1 << (SIGCONT - 1))) {
		emit_header(a, record, RAW_SIGCONT_LOST, 0);
		emit_output(a, record, IMM(sizeof(struct raw_record)));
	}
}

/* Nobody but the controller would take the signal away. A tracer is its tracee's `parent`. */
void emit_hold(struct assembler *a, struct term record)
{
	const struct kernel_layout *layout = &a->program->base->layout;
	struct label done = new_label(a);
	emit_find_process(a, record);
	emit_jump_if(a, R0, BPF_JEQ, IMM(0), done);
	emit_set(a, R7, MEMBER(R0, struct process_entry, controller));

	EMIT_CALL(a, get_current_task);
	emit_set(a, R6, R0);
	emit_read_kernel(a, R6, layout->task.ptrace, sizeof(unsigned));
	emit_jump_if(a, R0, BPF_JEQ, IMM(0), done);
	emit_follow(a, R6, layout->task.parent);
	emit_find_pid(a, R0);
	emit_jump_if(a, R0, BPF_JNE, R7, done);
	emit_stop_signal(a, record);
	emit_label(a, done);
}

#define HOST(member) MEMBER(R9, struct shared_state, host.member)

/* This runs in the host. /proc cannot tell how deep a pid namespace is nested. */
static void note_host_view(struct assembler *a)
{
	const struct kernel_layout *layout = &a->program->base->layout;
	emit_set(a, R9, MAP_VALUE(a->program->base->shared.fd));
	EMIT_CALL(a, get_current_task);
	emit_set(a, R6, R0);

	emit_follow(a, R6, layout->task.thread_pid);
	emit_set(a, R7, R0);
	emit_read_kernel(a, R7, layout->pid.level, sizeof(unsigned));
	emit_set(a, HOST(pid_level), R0);
	emit_op(a, R0, BPF_MUL, IMM(layout->upid.size));
	emit_op(a, R7, BPF_ADD, R0);
	emit_follow(a, R7, layout->pid.numbers + layout->upid.ns);
	emit_set(a, HOST(pid_ns), R0);

	if (layout->has_time_ns) {
		emit_follow(a, R6, layout->task.nsproxy);
		emit_follow(a, R0, layout->time_ns);
		EMIT_CALL(a, probe_read_kernel, address_of(HOST(seconds)), IMM(2 * sizeof(int64_t)),
			  plus(R0, layout->time_offset));
	}
	emit_return(a, IMM(0));
}

static int learn_host_view(const struct program_base *base)
{
	const struct program program = { base, .type = { .type = BPF_PROG_TYPE_RAW_TRACEPOINT } };
	AUTO_CLOSE int fd = program_load(&program, note_host_view);
	return fd < 0 ? fd : run_program(fd);
}

static int create_maps(struct program_base *base)
{
	base->processes = create_map(BPF_MAP_TYPE_HASH, sizeof(pid_t), sizeof(struct process_entry),
				     MAX_PROCESSES, BPF_F_NO_PREALLOC);
	if (base->processes < 0)
		return base->processes;
	base->sites = create_map(BPF_MAP_TYPE_HASH, sizeof(struct site_key), sizeof(bool),
				 MAX_SITES, BPF_F_NO_PREALLOC);
	return base->sites < 0 ? base->sites : kernel_ring_init(&base->ring, RING_SIZE);
}

int program_base_init(struct program_base *base, size_t task_storage_size)
{
	*base = (struct program_base){ .processes = -1, .sites = -1 };
	base->types = load_types(task_storage_size);
	if (base->types < 0)
		return base->types;
	int error = shared_array_init(&base->shared, sizeof(struct shared_state), 1);
	if (error == 0)
		error = kernel_layout_read(&base->layout);
	if (error == 0)
		error = learn_host_view(base);
	return error < 0 ? error : create_maps(base);
}

void program_base_deinit(struct program_base *base)
{
	kernel_ring_deinit(&base->ring);
	shared_array_deinit(&base->shared);
	cleanup_close(&base->types);
	cleanup_close(&base->processes);
	cleanup_close(&base->sites);
}
