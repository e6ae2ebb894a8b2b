/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/thread.h"

#include "trace/process.h"

static struct registry_key key_of(const struct trace_process *process, pid_t tid)
{
	return (struct registry_key){ { (uint64_t)tid, (uint64_t)process->pid } };
}

struct trace_thread *thread_find(const struct trace_process *process, pid_t tid)
{
	struct registry_key key = key_of(process, tid);
	return registry_find(&process->trace->thread_table, &key);
}

int thread_find_or_add(struct trace_process *process, pid_t tid, struct trace_thread **thread)
{
	*thread = thread_find(process, tid);
	if (*thread != NULL)
		return 0;

	struct trace_thread *added = malloc(sizeof(*added));
	if (added == NULL)
		return fail_memory();
	*added = (struct trace_thread){ .link.key = key_of(process, tid),
					.process = process,
					.tid = tid };
	registry_add(&process->trace->thread_table, &added->link);
	TAILQ_INSERT_TAIL(&process->threads, added, in_process);
	*thread = added;
	return 0;
}

void thread_end(struct trace_thread *thread, uint64_t time)
{
	syscall_end_thread(thread, time);
	open_calls_deinit(&thread->calls);
	free(thread->jumps.setjmps.items);
	registry_remove(&thread->process->trace->thread_table, &thread->link);
	TAILQ_REMOVE(&thread->process->threads, thread, in_process);
	free(thread);
}
