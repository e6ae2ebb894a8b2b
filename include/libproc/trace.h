/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Tracing: describe what to record, hand over processes, and read timed records (records.h) in
 * batches. One thread at a time may use a trace. See proc_trace_create(3). Since 1.1.
 */
#ifndef LIBPROC_TRACE_H
#define LIBPROC_TRACE_H

#include <libproc/records.h>

#ifdef __cplusplus
extern "C" {
#endif

struct proc_trace;

#define PROC_TRACE_CHILDREN 0x01 /* follow the children that are born from now on */
#define PROC_TRACE_PTRACE   0x02 /* do without the kernel engine, even if it may be used */
#define PROC_TRACE_CRASHES  0x04 /* give PROC_RECORD_CRASH */
#define PROC_TRACE_NO_NAMES 0x08 /* no address will be named, unless it is part of a stack */

struct proc_trace_options {
	size_t size;
	uint64_t flags;	     /* PROC_TRACE_* */
	unsigned blocked_ms; /* give PROC_RECORD_BLOCKED for a call that takes longer; 0 for none */
	size_t max_frames;   /* of a stack; 0 for 10,000 */
};

struct proc_trace *proc_trace_create(const struct proc_trace_options *options);

/* Lets every process go, and drops the records that have not been read. It accepts NULL. */
void proc_trace_destroy(struct proc_trace *trace);

/* The most that is copied for one value: bytes in all, and the members of a list. */
#define PROC_MAX_COPY	   32768
#define PROC_MAX_COPY_LIST 256

#define PROC_MAX_VALUES 16

#define PROC_PROBE_STACK     0x01 /* add the stack to each record */
#define PROC_PROBE_NO_VALUES 0x02 /* record no arguments */
#define PROC_PROBE_AUTO	     0x04 /* take the arguments' count, names and types from CTF or DWARF */
#define PROC_PROBE_OPTIONAL  0x08 /* it is neither an error nor a warning if nothing matches */

/* Without `types`, a function has six arguments and a USDT probe its own, all PROC_VALUE_HEX. */
struct proc_probe_options {
	size_t size;
	uint64_t flags; /* PROC_PROBE_* */
	const enum proc_value_type *types;
	size_t type_count; /* at most PROC_MAX_VALUES */
	size_t max_string; /* bytes to copy of a PROC_VALUE_STRING; 0 for 1,024 */
	void *cookie;	   /* for `struct proc_probe` */
};

/* Adds a probe in the notation of proc_resolve(). Of two that match one site, the first counts. */
int proc_trace_add_probe(struct proc_trace *trace, const char *probe,
			 const struct proc_probe_options *options);

/* How to copy the memory at which a system call's argument points. */
enum proc_copy_kind {
	PROC_COPY_NONE,
	PROC_COPY_STRING,  /* up to a NUL */
	PROC_COPY_FIXED,   /* `max` bytes */
	PROC_COPY_COUNTED, /* `unit` bytes times the low 32 bits of the argument `count_arg` */
	PROC_COPY_RESULT,  /* `unit` bytes times the call's result */
	PROC_COPY_STRINGS, /* each string of an array that ends with NULL */
	PROC_COPY_IOVEC,   /* each buffer of `count_arg` iovecs; at the exit, up to the result */

	/* A list: the struct msghdr, its name, its control data, then as PROC_COPY_IOVEC */
	PROC_COPY_MSGHDR
};

/* The most that is copied of a message's name and of its control data. */
#define PROC_MAX_COPY_ANCILLARY 256

/* Nothing is copied at the exit of a call that has failed. */
enum proc_copy_time {
	PROC_COPY_AT_ENTRY,
	PROC_COPY_AT_EXIT,
	PROC_COPY_AT_BOTH /* the exit's copy is a second one; not for a list */
};

struct proc_copy {
	uint8_t kind;	   /* enum proc_copy_kind */
	uint8_t at_exit;   /* enum proc_copy_time */
	uint8_t count_arg; /* counted from 0 */
	uint8_t unit;
	uint32_t max; /* bytes, of each member if it is a list; at most PROC_MAX_COPY */

	/* Unless `if_bits` is 0: copy only if it has the bit (argument `if_arg` modulo 64) */
	uint64_t if_bits;
	uint8_t if_arg;
	uint8_t unused[7];
};

#define PROC_SYSCALL_ENTRY 0x01 /* give PROC_RECORD_SYSENTRY */
#define PROC_SYSCALL_EXIT  0x02 /* give PROC_RECORD_SYSEXIT and PROC_RECORD_BLOCKED; the default */
#define PROC_SYSCALL_STACK 0x04

struct proc_syscall_options {
	size_t size;
	uint64_t flags; /* PROC_SYSCALL_* */
	uint64_t abis;	/* bit N chooses the `enum proc_abi` N; 0 chooses all */
	struct proc_copy copies[PROC_MAX_ARGS];
	void *cookie; /* for `struct proc_record` */
};

/*
 * Adds the system calls whose names match a glob. One that is newer than the library goes by its
 * number. For a call that was added before, the flags add up, and the first copies and cookie stay.
 * Returns how many calls matched, in all those ABIs together.
 */
int proc_trace_add_syscalls(struct proc_trace *trace, const char *glob,
			    const struct proc_syscall_options *options);

/*
 * Takes a stopped handle that is fresh from proc_open_pid() or proc_open_command(), and frees it on
 * failure too. All probes and system calls must have been added.
 */
int proc_trace_add_process(struct proc_trace *trace, struct proc_handle *handle);

/*
 * Installs the probes, and resumes the processes. This call, or for a command a later read, fails
 * if a probe is malformed (EINVAL) or can never match (ENOENT). The command has then run no code of
 * its own, and proc_trace_destroy() kills it.
 */
int proc_trace_start(struct proc_trace *trace);

/* Returns a descriptor, owned by the trace, that is readable when it is time to read. */
int proc_trace_fd(struct proc_trace *trace);

/*
 * Visits a batch of records, and returns how many: 0 if none came within `timeout_ms`, for which
 * -1 is no limit. A visit that returns non-zero acts as proc_trace_stop(). Each thread's records
 * come in order. A process waits for a reader that falls behind.
 */
typedef int proc_record_f(void *arg, const struct proc_record *record);
ssize_t proc_trace_read(struct proc_trace *trace, int timeout_ms, proc_record_f *visit, void *arg);

/* Ends the trace. Read on until PROC_RECORD_END, by when every process has been let go. */
int proc_trace_stop(struct proc_trace *trace);

enum proc_engine {
	PROC_ENGINE_CONTROLLER, /* ptrace alone */
	PROC_ENGINE_KERNEL	/* BPF, wherever that gives the same records */
};

/* Returns the `enum proc_engine` of a trace that has started. */
int proc_trace_engine(struct proc_trace *trace);

#ifdef __cplusplus
}
#endif

#endif
