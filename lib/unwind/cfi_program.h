/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The interpreter of DW_CFA_* instructions, which gives the row of a function's unwind table that
 * applies at one address. It keeps no state, allocates nothing, and bounds its work on any input.
 */
#ifndef UNWIND_CFI_PROGRAM_H
#define UNWIND_CFI_PROGRAM_H

#include "unwind/cfi_index.h"
#include "unwind/rule.h"

/*
 * The row's expressions point into the index that gave `match`. Fails as cfi_index_find() does;
 * -ENOENT means that the instructions are damaged.
 */
int cfi_row_at(const struct frame_abi *abi, const struct cfi_match *match, uint64_t vaddr,
	       struct unwind_row *row);

/* The same for a function that was parsed from `copy`, which is all of a section. */
bool cfi_row_in_copy(const struct frame_abi *abi, const struct section_data *section,
		     struct cursor copy, const struct cfi_function *function, uint64_t vaddr,
		     struct unwind_row *row);

#endif
