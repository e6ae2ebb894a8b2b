/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * kallsyms gives no sizes. These functions give each symbol of a group the size that it is known to
 * have at least, counting the padding after it, and fill the group's segments. They leave the
 * symbols in order of address. An address that no segment holds is not the group's.
 */
#ifndef TARGET_KERNEL_EXTENTS_H
#define TARGET_KERNEL_EXTENTS_H

#include "target/kernel/bpf_programs.h"
#include "target/kernel/modules.h"
#include "target/mapping.h"

/* The addresses of the linker script's symbols of these names, or 0. */
struct kernel_bounds {
	uint64_t stext;
	uint64_t etext;
	uint64_t start_rodata;
	uint64_t end_rodata;
	uint64_t init_begin;
	uint64_t init_end;
	uint64_t end; /* only with CONFIG_KALLSYMS_ALL */
};

/* Fails with -ENOEXEC if the group lacks a part of the kernel's code. */
int extents_of_kernel(struct symbol_group *group, struct kernel_bounds *bounds);

/* `module` is NULL if there is no /proc/modules. */
int extents_of_module(struct symbol_group *group, const struct kernel_bounds *bounds,
		      const struct kernel_module *module);

/* For the owners that are no modules: BPF, ftrace and kprobes. */
bool is_generated(const struct symbol_group *group);
int extents_of_generated(struct symbol_group *group, const struct kernel_bounds *bounds,
			 const struct bpf_programs *programs);

/* False for an address of the kernel proper, and for a user's. */
bool may_hold_loaded_code(const struct kernel_bounds *bounds, uint64_t addr);

#endif
