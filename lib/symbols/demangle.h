/* SPDX-License-Identifier: BSD-2-Clause */
/* Demangles C++ and Rust names through libiberty, with limits on stack, time and output. */
#ifndef SYMBOLS_DEMANGLE_H
#define SYMBOLS_DEMANGLE_H

#include <stdbool.h>

enum demangle_form {
	DEMANGLE_FULL,	   /* ns::f(int) const */
	DEMANGLE_NAME_ONLY /* ns::f */
};

static inline bool demangle_applies(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* Gives a heap string, or NULL with success if the name does not demangle. */
int demangle(const char *name, enum demangle_form form, char **demangled);

#endif
