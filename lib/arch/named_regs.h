/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A processor's registers by name, and how to reach them through the register sets of ptrace and
 * core files. Each register lies at a fixed place in a bank. A bank is one register set as it is,
 * unless the processor has functions that convert it. The tables are constant.
 */
#ifndef ARCH_NAMED_REGS_H
#define ARCH_NAMED_REGS_H

#include <libproc/registers.h>

#include "arch/regset_access.h"

#define MAX_BANK_SIZE 1024

struct register_bank {
	unsigned id; /* the set's NT_* type, or whatever the functions below take it for */
	size_t size;

	/* Either may be NULL. `load` fails with -ENODATA if the thread has no such registers. */
	int (*load)(const struct register_bank *bank, const struct regset_access *sets,
		    void *bytes);
	int (*store)(const struct register_bank *bank, const struct regset_access *sets,
		     const void *bytes);
};

struct named_reg {
	struct proc_register info; /* without its number, which is its place in the table */
	const struct register_bank *bank;
	size_t offset;
};

struct named_regs {
	const char *gdb_architecture;
	const struct named_reg *regs; /* those that a thread may lack come last */
	unsigned count;
};

/* Registers with consecutive numbers. */
struct reg_range {
	const struct named_reg *regs;
	unsigned count;
};

int named_regs_find(const struct named_regs *table, const char *name, struct reg_range *range);
int named_regs_range(const struct named_regs *table, unsigned first, unsigned count,
		     struct reg_range *range);

/* These three are the public calls of like names. */
int named_regs_visit(const struct named_regs *table, const struct regset_access *sets,
		     proc_register_f *visit, void *arg, int *visitor_result);
ssize_t named_regs_read(struct reg_range range, const struct regset_access *sets, void *buffer,
			size_t size);
int named_regs_write(struct reg_range range, const struct regset_access *sets, const void *buffer,
		     size_t size);

#endif
