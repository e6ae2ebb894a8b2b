/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reading and writing the memory of a traced process or of its child.
 *
 * The functions return a negative errno on failure: -ESRCH if the address space is gone, and
 * -EAGAIN if they might succeed while a task is held.
 */
#ifndef CONTROL_CONTROLLER_TRACEE_H
#define CONTROL_CONTROLLER_TRACEE_H

#include "arch/trap.h"

struct traced_process;

/* The ways into one address space. Each access falls back from one to the next. */
struct tracee {
	int fd;	   /* /proc/TID/mem, or the error of opening it */
	pid_t tid; /* a task that has this memory, or 0 */
	bool held; /* that task is in a ptrace stop */
};

struct tracee tracee_open(pid_t held_tid);
void tracee_close(struct tracee tracee);

/* Valid until a task changes its state. It borrows the process's descriptor. */
struct tracee tracee_of(const struct traced_process *p);

/* These two return a count of bytes. */
long tracee_read(struct tracee tracee, uint64_t addr, void *bytes, size_t size);
long tracee_write(struct tracee tracee, uint64_t addr, const void *bytes, size_t size);

/* The same for one unit of code. A peek returns the unit, and a poke 0. */
int64_t tracee_peek(struct tracee tracee, uint64_t addr);
int tracee_poke(struct tracee tracee, uint64_t addr, code_unit unit);

/* The code around a breakpoint, by which a copy of its trap is recognized. */
#define BYTES_BEFORE 8
#define BYTES_FROM   24 /* from the breakpoint's address on */
#define UNITS_BEFORE (BYTES_BEFORE / TRAP_SIZE)
#define UNITS_AFTER  (BYTES_FROM / TRAP_SIZE - 1)

struct code_sample {
	code_unit before[UNITS_BEFORE];
	code_unit first;
	code_unit after[UNITS_AFTER];
};

/* Reads the code around `addr`. What lies outside the mapping reads as zeroes. */
int tracee_sample(struct tracee tracee, uint64_t addr, struct code_sample *code);

/* As tracee_read(), but gives the original code in place of our traps. */
long read_hiding_traps(struct traced_process *p, uint64_t addr, unsigned char *bytes, size_t size);

/* As tracee_write(), but where we have a trap, it changes the saved original instead. */
long write_keeping_traps(struct traced_process *p, uint64_t addr, const unsigned char *bytes,
			 size_t size);

#endif
