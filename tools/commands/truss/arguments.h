/* SPDX-License-Identifier: BSD-2-Clause */
/* Prints a call's arguments as its row describes them. */
#ifndef TOOLS_TRUSS_ARGUMENTS_H
#define TOOLS_TRUSS_ARGUMENTS_H

#include "commands/truss/table.h"

/*
 * Prints them with commas between, or as strings in the open JSON array. Returns the type of the
 * result, which may depend on them.
 */
const struct type *print_arguments(const struct decoder *decoder, const struct row *row,
				   const struct proc_record *record);

#endif
