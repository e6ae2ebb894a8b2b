/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Warnings wait here until the client reads. Each text is given once, since every exec of a build
 * would repeat it.
 */
#ifndef TRACE_WARNINGS_H
#define TRACE_WARNINGS_H

#include <libproc_ext.h>

#include "base/macros.h"
#include "base/vector.h"

struct warning {
	enum proc_warning kind;
	char *text;
};

struct warnings {
	VECTOR(struct warning) all; /* the latest ones */
	size_t given;
	bool one_was_lost; /* for lack of memory */
};

void warnings_deinit(struct warnings *warnings);

void warn_of(struct warnings *warnings, enum proc_warning kind, const char *format, ...)
	PRINTF_LIKE(3, 4);

static inline bool warnings_are_due(const struct warnings *warnings)
{
	return warnings->given < warnings->all.count || warnings->one_was_lost;
}

/* Takes one that is due. Its text lasts until the next warn_of(). */
struct proc_record warnings_take(struct warnings *warnings);

#endif
