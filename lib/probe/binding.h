/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds the definition to which a module's reference to a symbol is bound. If the loader has filled
 * the reference's GOT slot, the slot gives the answer. Otherwise, and for a file without a process,
 * we apply the loader's search rules.
 *
 * A `struct binding` belongs to one call, and borrows from that call's view. Nothing is locked.
 */
#ifndef PROBE_BINDING_H
#define PROBE_BINDING_H

#include "elf/relocations.h"
#include "probe/scope.h"
#include "space/space.h"

struct binding {
	const struct view *view;
	struct module *from; /* it has an object */
	struct scope scope;  /* built when it is first needed */
};

void binding_deinit(struct binding *binding);

struct definition {
	struct module *module;
	struct symbol symbol;
};

/*
 * Finds the definition of the symbol that a relocation of `from` names. Returns -ENOENT, and sets
 * no error message, if no module defines it.
 */
int binding_find_definition(struct binding *binding, const struct relocation *relocation,
			    const char *name, struct definition *definition);

struct slot_target {
	struct module *module; /* it has an object */
	uint64_t vaddr;
	bool is_variable; /* the slot is writable, so the program may have changed it */
};

/*
 * Reads where a relocated GOT slot or pointer points in the process. Returns -ENOENT, and sets no
 * error message, if the loader has not bound it.
 */
int binding_read_slot(const struct binding *binding, const struct relocation *relocation,
		      struct slot_target *target);

#endif
