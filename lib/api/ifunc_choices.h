/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An indirect function (STT_GNU_IFUNC) has several implementations, of which the process chooses
 * one. This reads the choice from the process's GOT slots each time. The handle also saves each
 * choice that it has seen, to answer after the process has exited. While other threads use the
 * handle, that list only grows, so it needs no lock.
 */
#ifndef API_IFUNC_CHOICES_H
#define API_IFUNC_CHOICES_H

#include "api/api.h"
#include "probe/binding.h"

static inline bool is_indirect(const struct symbol *symbol)
{
	return GELF_ST_TYPE(symbol->elf.st_info) == STT_GNU_IFUNC;
}

/*
 * Turns each indirect function that has a choice into an STT_FUNC with the implementation's size
 * and run-time address, which may lie in another module. The other definitions stay as they are.
 */
int ifunc_choices_apply(struct proc_handle *handle, const struct view *view,
			struct definition *definitions, size_t count);

/* Forgets the choices in modules that are no longer loaded. No other thread may use the handle. */
void ifunc_choices_drop_unloaded(struct proc_handle *handle);

void ifunc_choices_destroy(struct ifunc_choice *choices);

#endif
