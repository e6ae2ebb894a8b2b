/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A function's arguments by its prototype in DWARF or CTF. Their places are those of the C calling
 * convention, if the function is known to follow it. Otherwise they are DWARF's locations, where
 * those can be believed. Nothing is guessed: what is left is unknown.
 */
#ifndef PROBE_PROTOTYPE_ARGS_H
#define PROBE_PROTOTYPE_ARGS_H

#include "probe/arguments.h"

/* The site is an entry. Returns -ENOENT, with no error message, if there is no prototype. */
int prototype_args_describe(struct view *view, const struct proc_site *site, uint64_t addr,
			    struct arguments *arguments);

#endif
