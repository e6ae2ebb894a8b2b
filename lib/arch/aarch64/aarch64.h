/* SPDX-License-Identifier: BSD-2-Clause */
/* What the files of this folder give to the table in aarch64/arch.c. */
#ifndef ARCH_AARCH64_AARCH64_H
#define ARCH_AARCH64_AARCH64_H

#include "arch/arch.h"

extern const struct arch arch_aarch64;

struct plt_code aarch64_decode_plt(struct cursor code, uint64_t vaddr);

#endif
