/* SPDX-License-Identifier: BSD-2-Clause */
/* Where a file keeps its call frame information. */
#ifndef UNWIND_CFI_SECTIONS_H
#define UNWIND_CFI_SECTIONS_H

#include "elf/section_data.h"

/* Finds .eh_frame_hdr and .eh_frame, also without section headers. Either may be empty. */
int cfi_find_eh_frame(const struct image *image, struct section_data *header,
		      struct section_data *frames);

/* Finds .debug_frame in a file, or else in its debug file, which may be NULL. */
int cfi_find_debug_frame(const struct image *image, const struct image *debug,
			 struct section_data *data);

#endif
