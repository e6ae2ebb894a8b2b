/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/lock_name.h"

#include <inttypes.h>

void lock_name_init(struct lock_name *name, struct proc_handle *handle, uint64_t addr)
{
	*name = (struct lock_name){ .addr = addr };
	if (addr == PROC_UNKNOWN) {
		name->label = must_format("(unknown)");
		return;
	}

	const struct proc_addr place = { .addr = addr };
	struct proc_location location;
	if (proc_symbolize(handle, &place, 1, &location, sizeof(location)) != 0 ||
	    location.name == NULL) {
		name->label = must_format("0x%" PRIx64, addr);
		return;
	}
	name->symbol = location.offset != 0
			       ? must_format("%s+0x%" PRIx64, location.demangled, location.offset)
			       : must_format("%s", location.demangled);
	name->label = must_format("%s`%s", location.object->name, name->symbol);
}

void lock_name_deinit(struct lock_name *name)
{
	free(name->symbol);
	free(name->label);
}
