/* SPDX-License-Identifier: BSD-2-Clause */
/* What a trace gives (trace.h). The library allocates these structures, and they may grow. */
#ifndef LIBPROC_RECORDS_H
#define LIBPROC_RECORDS_H

#include <libproc/stacks.h>
#include <libproc/syscalls.h>

#ifdef __cplusplus
extern "C" {
#endif

enum proc_record_kind {
	PROC_RECORD_PROBE,
	PROC_RECORD_SYSENTRY,
	PROC_RECORD_SYSEXIT, /* it has the entry's values and stack too */
	PROC_RECORD_BLOCKED, /* a call has yet to return; its PROC_RECORD_SYSEXIT follows */
	PROC_RECORD_SIGNAL,  /* it is being delivered */
	PROC_RECORD_CRASH,   /* the process is dying of the signal that this thread took */
	PROC_RECORD_FORK,    /* or a vfork, or a clone that makes a process */
	PROC_RECORD_EXEC,    /* `handle` now has the new program, and the old threads are gone */
	PROC_RECORD_THREAD_EXIT,
	PROC_RECORD_EXIT, /* the last record of a process that has ended */
	PROC_RECORD_WARNING,
	PROC_RECORD_END /* the last record of all */
};

enum proc_probe_kind {
	PROC_PROBE_ENTRY,
	PROC_PROBE_RETURN,
	PROC_PROBE_INLINE,
	PROC_PROBE_PLACE, /* a line or an offset */
	PROC_PROBE_USDT
};

/* All sites of one label, in all processes. It lasts as long as the trace. */
struct proc_probe {
	const char *label; /* such as libc.so.6`malloc:return */
	enum proc_probe_kind kind;
	size_t index; /* probes are numbered from 0 */
	void *cookie;
	bool withdrawn; /* `libz` took libzstd until libz came, so its records were not meant */
};

enum proc_value_type {
	PROC_VALUE_HEX,
	PROC_VALUE_SIGNED,
	PROC_VALUE_UNSIGNED,
	PROC_VALUE_FLOAT,
	PROC_VALUE_POINTER, /* an address that is worth naming */
	PROC_VALUE_STRING,
	PROC_VALUE_OPAQUE /* such as a structure that is passed by value; it has no bits */
};

enum proc_data_end {
	PROC_DATA_WHOLE,
	PROC_DATA_CUT,	     /* there is more than was to be copied */
	PROC_DATA_UNREADABLE /* it runs into memory that cannot be read, perhaps at once */
};

/* A copy of the target's memory. That of a string lacks the NUL. */
struct proc_data {
	uint64_t addr;
	const unsigned char *bytes;
	size_t size;
	enum proc_data_end end;
};

struct proc_value {
	const char *name; /* the parameter's, or NULL */
	enum proc_value_type type;
	bool known;    /* it could be read */
	uint8_t size;  /* of its type, in bytes; 0 if neither debug data nor a note gives that */
	uint64_t bits; /* a signed value of known size is sign-extended */
	double real;   /* for PROC_VALUE_FLOAT */

	/* What it points to: one copy, or one for each member of a list. NULL has none. */
	const struct proc_data *const *data;
	size_t data_count;
	enum proc_data_end list_end;
};

enum proc_warning {
	PROC_WARNING_OTHER,
	PROC_WARNING_WAITING,	/* a probe matches nothing yet */
	PROC_WARNING_UNMATCHED, /* at the end: it never did */
	PROC_WARNING_LOSS,	/* records are missing */
	PROC_WARNING_HARM	/* something of ours could not be taken out of a process */
};

/* A record, and all that it points to but the probe, lasts for its visit only. */
struct proc_record {
	enum proc_record_kind kind;
	pid_t pid;	  /* 0 in a warning and at the end */
	pid_t tid;	  /* 0 if it is about no one thread */
	uint64_t time;	  /* in nanoseconds, by CLOCK_MONOTONIC */
	uint64_t elapsed; /* since the entry: at a return, a call's exit, or in a blocked call */

	/*
	 * Names addresses as they were at `time`. The process has run on, so its memory and
	 * registers say nothing of the record. Do not control it, or free the handle.
	 */
	struct proc_handle *handle;

	const struct proc_probe *probe; /* at PROC_RECORD_PROBE */
	struct proc_syscall_id syscall; /* these two are for the three kinds of system call */
	void *cookie;

	/* The arguments. A return has those of its entry, but without `data`. */
	const struct proc_value *const *values;
	size_t value_count;

	/*
	 * At a return, the integer result. At a call's exit, an error is its negative errno, or one
	 * of the kernel's codes for a restart. A call that never returned has none.
	 */
	bool has_result;
	int64_t result;

	/*
	 * With PROC_PROBE_AUTO, a function's result by its prototype, without `data`; or NULL. One
	 * that is void or not in the integer register clears `has_result`.
	 */
	const struct proc_value *typed_result;

	/* If a stack was asked for, and at a crash. That of a return starts in the caller. */
	bool has_stack;
	const struct proc_addr *frames;
	size_t frame_count;
	enum proc_stack_end stack_end;

	int signal;	     /* these two are for a signal and a crash */
	const void *siginfo; /* a siginfo_t, as this host lays it out */
	int status;	     /* at PROC_RECORD_EXIT, as waitpid() gives it */
	pid_t child;	     /* these two are for PROC_RECORD_FORK */
	bool is_followed;
	enum proc_warning warning;
	const char *message; /* of a warning; it may quote the target */
};

#ifdef __cplusplus
}
#endif

#endif
