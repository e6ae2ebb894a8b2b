/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Screens unwind rules before libdw runs them. It makes room for every register up to the highest
 * that they name, and copies all that at each DW_CFA_remember_state, so a few damaged bytes would
 * have it allocate gigabytes. An FDE with such rules is blanked in our copy, and then covers
 * nothing.
 */
#ifndef UNWIND_SCREEN_H
#define UNWIND_SCREEN_H

#include <elfutils/libdw.h>

#include "elf/memory_elf.h"
#include "unwind/cfi.h"

struct screen {
	struct memory_elf_section table;
	struct memory_elf_section eh_frame;
	struct cfi_header header; /* no rows if all is screened already */
};

/* Screens all that libdw will search entry by entry. The screen borrows the excerpt's bytes. */
void screen_init(struct screen *screen, const struct memory_elf_section *table,
		 const struct memory_elf_section *eh_frame,
		 const struct memory_elf_section *debug_frame);

/* Screens the FDE to which the search table will lead libdw. */
void screen_at(const struct screen *screen, uint64_t vaddr);

/* Whether libdwfl can evaluate a frame's expressions, for its first `registers`, and survive. */
bool screen_expressions(Dwarf_Frame *rules, unsigned registers);

#endif
