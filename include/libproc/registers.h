/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * All the registers of a stopped thread, by name or number. A `tid` of 0 is the thread that caused
 * the stop. Values are in the target's byte order. See proc_read_register(3).
 */
#ifndef LIBPROC_REGISTERS_H
#define LIBPROC_REGISTERS_H

#include <libproc/library.h>

#ifdef __cplusplus
extern "C" {
#endif

enum proc_register_group {
	PROC_GROUP_GENERAL, /* with the program counter, the flags and the segment selectors */
	PROC_GROUP_FLOAT,
	PROC_GROUP_VECTOR,
	PROC_GROUP_SYSTEM
};

enum proc_register_type {
	PROC_REGISTER_SIGNED,
	PROC_REGISTER_UNSIGNED, /* or a part of a wider vector register */
	PROC_REGISTER_CODE_POINTER,
	PROC_REGISTER_DATA_POINTER,
	PROC_REGISTER_FLAGS,
	PROC_REGISTER_FLOAT,
	PROC_REGISTER_VECTOR /* of integers or floating-point numbers, of any size that fits */
};

#define PROC_MAX_REGISTER_SIZE 256

/* It lasts for the visit only, and what it points to as long as the library. */
struct proc_register {
	const char *name; /* as gdb spells it */
	unsigned number;  /* the same in every target of that processor; not DWARF's */
	unsigned size;	  /* in bytes */
	enum proc_register_type type;
	enum proc_register_group group;
	const char *const *flag_names; /* of PROC_REGISTER_FLAGS: a name or NULL for each bit */
	const char *gdb_feature;       /* the part of gdb's target description that has it */
};

/* Visits the registers that the thread has, by number. Those that it lacks leave gaps. */
typedef int proc_register_f(void *arg, const struct proc_register *reg);
int proc_visit_registers(struct proc_handle *handle, pid_t tid, proc_register_f *visit, void *arg);

/* A read needs room for the whole register, and returns its size. A write needs that size. */
ssize_t proc_read_register(struct proc_handle *handle, pid_t tid, const char *name, void *buffer,
			   size_t size);
int proc_write_register(struct proc_handle *handle, pid_t tid, const char *name, const void *buffer,
			size_t size);

/* The same for `count` registers from the number `first`. Their values follow without padding. */
ssize_t proc_read_registers(struct proc_handle *handle, pid_t tid, unsigned first, unsigned count,
			    void *buffer, size_t size);
int proc_write_registers(struct proc_handle *handle, pid_t tid, unsigned first, unsigned count,
			 const void *buffer, size_t size);

#ifdef __cplusplus
}
#endif

#endif
