/* SPDX-License-Identifier: BSD-2-Clause */
/* How the System V ABIs of x86-64 and i386 pass arguments. x32 follows x86-64. */
#include "arch/passing.h"

#include "arch/x86/dwarf_regs.h"
#include "arch/x86/x86.h"
#include "base/macros.h"

static const uint8_t integer_registers[] = { RDI, RSI, RDX, RCX, R8, R9 };

const struct passing_rules x86_64_passing = {
	.integer_registers = integer_registers,
	.integer_count = ARRAY_LEN(integer_registers),
	.float_count = 8,
	.slot_size = 8,
	.first_slot = 8,
	.first_float_name = "xmm0",
};

const struct passing_rules i386_passing = {
	.slot_size = 4,
	.first_slot = 4,
	.first_float_name = "xmm0",
};
