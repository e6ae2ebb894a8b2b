/* SPDX-License-Identifier: BSD-2-Clause */
/* How stack and lockstat show a lock: by the variable that it lies in, or else by its address. */
#ifndef TOOLS_COMMON_LOCK_NAME_H
#define TOOLS_COMMON_LOCK_NAME_H

#include "common/tool.h"

struct lock_name {
	uint64_t addr; /* or PROC_UNKNOWN */
	char *symbol;  /* such as table+0x28; or NULL */
	char *label;   /* for text: app`table+0x28, or the address */
};

/* The name has its own strings, and may outlive the handle. */
void lock_name_init(struct lock_name *name, struct proc_handle *handle, uint64_t addr);
void lock_name_deinit(struct lock_name *name);

#endif
