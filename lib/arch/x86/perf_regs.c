/* SPDX-License-Identifier: BSD-2-Clause */
#include "arch/perf_regs.h"

#include <asm/perf_regs.h>

#include "base/macros.h"

#define R(name) PERF_REG_X86_##name

static const uint8_t dwarf_64[] = { R(AX),  R(DX),  R(CX),  R(BX),  R(SI),  R(DI),
				    R(BP),  R(SP),  R(R8),  R(R9),  R(R10), R(R11),
				    R(R12), R(R13), R(R14), R(R15), R(IP) };
static const uint8_t dwarf_32[] = { R(AX), R(CX), R(DX), R(BX), R(SP), R(BP), R(SI), R(DI), R(IP) };

const struct perf_regs perf_regs_64 = {
	.pc = R(IP),
	.sp = R(SP),
	.flags = R(FLAGS),
	.dwarf = dwarf_64,
	.dwarf_count = ARRAY_LEN(dwarf_64),
	.word_mask = UINT64_MAX,
};

const struct perf_regs perf_regs_32 = {
	.pc = R(IP),
	.sp = R(SP),
	.flags = R(FLAGS),
	.dwarf = dwarf_32,
	.dwarf_count = ARRAY_LEN(dwarf_32),
	.word_mask = UINT32_MAX,
};
