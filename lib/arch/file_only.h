/* SPDX-License-Identifier: BSD-2-Clause */
/* The tables of the processors that have no folder. Only arch.c uses them. */
#ifndef ARCH_FILE_ONLY_H
#define ARCH_FILE_ONLY_H

#include "arch/arch.h"

extern const struct arch file_only_arches[];
extern const size_t file_only_arch_count;

#endif
