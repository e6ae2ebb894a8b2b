/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Working out from a core's memory what its notes should have said. The kernel leaves NT_FILE out
 * when it would be too large, and gcore writes its notes last, so that truncation takes them first.
 * These calls keep no state, and fail only for a shortage.
 */
#ifndef TARGET_CORE_RECOVERY_H
#define TARGET_CORE_RECOVERY_H

#include "target/core/finder.h"

/* Looks for the auxiliary vector at the top of the main stack. */
int recover_auxv(struct core_file *core, struct auxv *auxv);

/*
 * Fills the empty `notes->files` with the segments of the loaded ELF files. They are found by their
 * headers in memory and by the loader's link map, which also names them.
 */
int recover_files(struct core_file *core, struct core_notes *notes, const struct finder *finder,
		  uint64_t page_size);

#endif
