/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The DWARF of one file: a copy of its sections, which never moves, and a libdw session on that
 * copy, which can be ended and begun again. Its owner serializes access. A zeroed structure stands
 * for a file without DWARF.
 */
#ifndef DWARF_DEBUG_DATA_H
#define DWARF_DEBUG_DATA_H

#include <elfutils/libdw.h>
#include <pthread.h>

#include "elf/memory_elf.h"

enum debug_section {
	DEBUG_INFO,
	DEBUG_ABBREV,
	DEBUG_STR,
	DEBUG_STR_OFFSETS,
	DEBUG_RNGLISTS,
	DEBUG_RANGES,
	DEBUG_ADDR,
	DEBUG_LINE,
	DEBUG_LINE_STR,
	DEBUG_LOCLISTS,
	DEBUG_LOC,
	DEBUG_SECTIONS
};

enum debug_kind {
	DEBUG_WHOLE,	 /* all but the location lists, which are large and seldom needed */
	DEBUG_LOCATIONS, /* those alone */
	DEBUG_SPLIT	 /* a .dwo file */
};

struct debug_data {
	struct memory_elf copy;
	struct cursor sections[DEBUG_SECTIONS];

	Elf *elf;
	Dwarf *dwarf;
	pthread_t first_thread;
	bool shared; /* another thread has used the session too */
};

/* Returns -ENOENT, with no error message, if the image has no DWARF. */
int debug_data_init(struct debug_data *data, const struct image *image, enum debug_kind kind);
void debug_data_deinit(struct debug_data *data);

/* Begins a session unless there is one. Call it before each use of `dwarf`. */
int debug_data_begin(struct debug_data *data);

/* Ends a session in which libdw may have run out of memory. */
void debug_data_abandon(struct debug_data *data);

static inline bool debug_data_present(const struct debug_data *data)
{
	return data->copy.file.bytes != NULL;
}

#endif
