/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Sampling processes by the CPU clock, with their threads and children. It never stops them. One
 * thread at a time may use a sampler. See proc_sampler_create(3). Since 1.1.
 */
#ifndef LIBPROC_SAMPLER_H
#define LIBPROC_SAMPLER_H

#include <libproc/recording.h>
#include <libproc/stacks.h>

#ifdef __cplusplus
extern "C" {
#endif

struct proc_sampler;

struct proc_sampler_options {
	size_t size;
	unsigned hertz;	   /* samples for each second on a processor; 0 for 999 */
	size_t stack_size; /* bytes of stack to copy for a sample; 0 for the default */
	const struct proc_options *files; /* where debug files are; or NULL */
};

/* If sampling is not allowed, proc_errmsg() says what to change. */
struct proc_sampler *proc_sampler_create(const struct proc_sampler_options *options);

/* It accepts NULL. */
void proc_sampler_destroy(struct proc_sampler *sampler);

#define PROC_SAMPLE_FROM_EXEC 0x01 /* start at its next exec, as for a child that waits to run */

/* Starts to sample a process, and the children that it has from now on. */
int proc_sampler_add_process(struct proc_sampler *sampler, pid_t pid, unsigned flags);

/* A sample, and all that its handles lend, lasts for its visit only. The structure may grow. */
struct proc_sample {
	pid_t pid;
	pid_t tid;
	const char *thread_name; /* "" if it is not known */
	uint64_t time;		 /* in nanoseconds, by CLOCK_MONOTONIC */
	uint64_t period;	 /* the nanoseconds on a processor that it stands for */

	/* The thread's own stack, innermost frame first. It is empty during an exec. */
	struct proc_handle *handle; /* names addresses as of `time`; NULL if there are no frames */
	const struct proc_addr *frames;
	size_t frame_count;
	enum proc_stack_end stack_end; /* PROC_STACK_TRUNCATED if it is deeper than its copy */

	/* If it was in the kernel, those frames, innermost first. */
	struct proc_handle *kernel; /* NULL if they cannot be named */
	const struct proc_addr *kernel_frames;
	size_t kernel_frame_count;
};

/* Returns a descriptor, owned by the sampler, that is readable when it is time to read. */
int proc_sampler_fd(struct proc_sampler *sampler);

/*
 * Visits a batch of samples, after a wait of at most `timeout_ms`, for which -1 is no limit.
 * Returns 1, or 0 once all processes have ended or it was stopped, and all samples were visited.
 * A visit that returns non-zero acts as proc_sampler_stop().
 */
typedef int proc_sample_f(void *arg, const struct proc_sample *sample);
int proc_sampler_read(struct proc_sampler *sampler, int timeout_ms, proc_sample_f *visit,
		      void *arg);

/* Takes no more samples. Read on until the result is 0. */
int proc_sampler_stop(struct proc_sampler *sampler);

struct proc_sampler_status {
	size_t size;
	uint64_t samples;      /* that were visited */
	uint64_t lost_samples; /* that the kernel dropped, as it or the reader was behind */
	uint64_t lost_changes; /* mmaps, forks and execs that it dropped, which costs names */
	uint64_t throttles;    /* times that it paused the sampling, to bound its own work */
	size_t stack_size;     /* that is copied */

	/* Why time in the kernel is not sampled or not named, and what to change; or NULL */
	const char *kernel_problem;

	uint64_t detached; /* processes sampled no further, as an exec raised privileges */
	uint64_t cpu_time; /* in nanoseconds, sampled or not; PROC_UNKNOWN before the end */
	uint64_t waiting;  /* samples whose visit waits for a jitdump */
};

int proc_sampler_get_status(struct proc_sampler *sampler, struct proc_sampler_status *status);

/* For a caller of perf_event_open(): a PERF_RECORD_SAMPLE. What it lacks is 0. */
struct proc_perf_sample {
	size_t size;
	pid_t pid;
	pid_t tid;
	uint64_t time;
	uint64_t period;
	uint64_t ip;
	uint64_t id; /* of the event */
	bool in_kernel;

	/* For proc_unwind_opts(). The copy is of the stack from `regs.sp` up. */
	bool has_regs;
	struct proc_regs regs;
	const void *stack;
	size_t stack_size;

	/* The two parts of the kernel's own walk, innermost first */
	const uint64_t *kernel_chain;
	size_t kernel_chain_count;
	const uint64_t *user_chain;
	size_t user_chain_count;
};

/* Returns 1, or 0 for a record that is no sample. The result points into `record`. */
int proc_parse_perf_sample(const struct perf_event_attr *attr, const void *record, size_t size,
			   struct proc_perf_sample *sample);

/* Returns the `sample_regs_user` that a walk needs on this machine. */
uint64_t proc_perf_regs_mask(void);

#ifdef __cplusplus
}
#endif

#endif
