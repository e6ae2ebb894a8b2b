/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What a module's references bind to. A slot that the loader has filled says so; for the others,
 * and offline, the loader's rules do. A binder belongs to one call, and borrows from its view.
 */
#ifndef PROBE_BINDING_H
#define PROBE_BINDING_H

#include "elf/relocations.h"
#include "probe/scope.h"
#include "space/space.h"

struct binder {
	const struct view *view;
	struct module *from; /* it has an object */
	struct scope scope;  /* built on first need */
};

void binder_deinit(struct binder *binder);

struct definition {
	struct module *module;
	struct symbol symbol;
};

/* Follows a relocation of `from` that names a symbol. -ENOENT, with no sentence, if it is unmet. */
int binder_follow(struct binder *binder, const struct relocation *relocation, const char *name,
		  struct definition *definition);

struct slot_target {
	struct module *module; /* it has an object */
	uint64_t vaddr;
	bool is_variable; /* so the program may have stored this there, and not the loader */
};

/* Gives where a GOT slot or a pointer leads. -ENOENT, with no sentence, if it is not bound. */
int binder_read_slot(const struct binder *binder, const struct relocation *relocation,
		     struct slot_target *target);

#endif
