/* SPDX-License-Identifier: BSD-2-Clause */
/* Decodes x86 instructions with Zydis. That needs libc, so the controller cannot use this file. */
#include <Zydis/Zydis.h>

#include "arch/instruction.h"
#include "arch/x86/dwarf_regs.h"
#include "arch/x86/x86.h"
#include "base/error.h"

/* Debian has no archive of Zydis. With weak references, a static program links without it. */
#pragma weak ZydisCalcAbsoluteAddress
#pragma weak ZydisDecoderDecodeFull
#pragma weak ZydisDecoderInit
#pragma weak ZydisRegisterGetLargestEnclosing

/* ax, cx, dx, si, di and r8 to r11. On i386, only the first three. */
#define CALL_CLOBBERED_64 0x0f37
#define CALL_CLOBBERED_32 0x0007

struct decoding {
	ZydisDecodedInstruction zydis;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	bool long_mode;
};

static ZydisRegister whole_register(ZydisRegister reg)
{
	return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
}

/* Zydis has the registers in the order of their encoding, as DWARF does for i386 only. */
static uint8_t dwarf_number(const struct decoding *decoding, ZydisRegister whole)
{
	static const uint8_t dwarf_64[] = { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI,
					    R8,	 R9,  R10, R11, R12, R13, R14, R15 };
	uint8_t encoding = (uint8_t)(whole - ZYDIS_REGISTER_RAX);
	return decoding->long_mode ? dwarf_64[encoding] : encoding;
}

static uint32_t register_bit(const struct decoding *decoding, ZydisRegister reg)
{
	ZydisRegister whole = whole_register(reg);
	if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15 || whole == ZYDIS_REGISTER_RSP)
		return 0;
	return UINT32_C(1) << dwarf_number(decoding, whole);
}

static bool names_one_register_twice(const struct decoding *decoding)
{
	const ZydisDecodedOperand *operands = decoding->operands;
	return operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       operands[0].reg.value == operands[1].reg.value;
}

/* The assembler pads i386 code with instructions such as `lea 0(%esi), %esi`. */
static bool copies_register_to_itself(const struct decoding *decoding)
{
	const ZydisDecodedOperand *operands = decoding->operands;
	if (decoding->zydis.mnemonic == ZYDIS_MNEMONIC_MOV)
		return names_one_register_twice(decoding);
	return operands[1].mem.base == operands[0].reg.value &&
	       operands[1].mem.index == ZYDIS_REGISTER_NONE && operands[1].mem.disp.value == 0;
}

static enum flow flow_of(const struct decoding *decoding, bool has_target)
{
	const ZydisDecodedInstruction *zydis = &decoding->zydis;
	if (zydis->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		return FLOW_UNKNOWN;

	switch (zydis->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		return FLOW_PADDING;
	case ZYDIS_MNEMONIC_LEA:
	case ZYDIS_MNEMONIC_MOV:
		return !decoding->long_mode && copies_register_to_itself(decoding) ? FLOW_PADDING
										   : FLOW_NEXT;
	case ZYDIS_MNEMONIC_CALL:
		return FLOW_CALL;
	case ZYDIS_MNEMONIC_JMP:
		return has_target ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
	case ZYDIS_MNEMONIC_RET:
		return FLOW_RETURN;
	case ZYDIS_MNEMONIC_INT3:
		return FLOW_BREAKPOINT;
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return FLOW_FAULT;
	default: /* Besides jcc, there are loop, jrcxz and xbegin. The other returns are iret's. */
		if (has_target)
			return FLOW_BRANCH;
		return zydis->meta.category == ZYDIS_CATEGORY_RET ? FLOW_UNKNOWN : FLOW_NEXT;
	}
}

static void take_memory(const struct decoding *decoding, const ZydisDecodedOperand *operand,
			struct instruction *decoded)
{
	const ZydisDecodedOperandMem *memory = &operand->mem;
	decoded->inputs |=
		register_bit(decoding, memory->base) | register_bit(decoding, memory->index);
	if (memory->segment == ZYDIS_REGISTER_FS || memory->segment == ZYDIS_REGISTER_GS ||
	    (memory->disp.value == 0 && memory->base != ZYDIS_REGISTER_RIP))
		return;

	decoded->accesses_constant = memory->type != ZYDIS_MEMOP_TYPE_AGEN;
	decoded->constant = (uint32_t)memory->disp.value;
	if (memory->base == ZYDIS_REGISTER_RIP) {
		decoded->constant_kind = CONSTANT_VADDR;
		decoded->constant = decoded->vaddr + decoded->size + (uint64_t)memory->disp.value;
	} else if (!decoding->long_mode && register_bit(decoding, memory->base) != 0 &&
		   (memory->index != ZYDIS_REGISTER_NONE || !decoded->accesses_constant)) {
		decoded->constant_kind = CONSTANT_GOT_OFFSET;
	} else {
		decoded->constant_kind = CONSTANT_ABSOLUTE;
	}
}

static void take_register(const struct decoding *decoding, const ZydisDecodedOperand *operand,
			  struct instruction *decoded)
{
	uint32_t bit = register_bit(decoding, operand->reg.value);
	if ((operand->actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE)))
		decoded->inputs |= bit;
	if ((operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0)
		decoded->outputs |= bit;
}

/* Of the immediate operands, only those that are moved, pushed or added are used as addresses. */
static void take_immediate(const struct decoding *decoding, const ZydisDecodedOperand *operand,
			   struct instruction *decoded)
{
	ZydisMnemonic mnemonic = decoding->zydis.mnemonic;
	if (mnemonic != ZYDIS_MNEMONIC_MOV && mnemonic != ZYDIS_MNEMONIC_PUSH &&
	    mnemonic != ZYDIS_MNEMONIC_ADD)
		return;
	decoded->constant_kind = CONSTANT_ABSOLUTE;
	decoded->constant = operand->imm.value.u;
	decoded->accesses_constant = false;
}

static bool is_stack_pointer(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       whole_register(operand->reg.value) == ZYDIS_REGISTER_RSP;
}

static bool sets_stack_pointer(const struct decoding *decoding)
{
	for (size_t i = 0; i < decoding->zydis.operand_count; i++)
		if (is_stack_pointer(&decoding->operands[i]) &&
		    (decoding->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0)
			return true;
	return false;
}

/* For an instruction that sets the stack pointer. */
static enum stack_effect stack_effect_of(const struct decoding *decoding,
					 const struct instruction *decoded, int32_t *change)
{
	const ZydisDecodedOperand *operands = decoding->operands;
	ZydisMnemonic mnemonic = decoding->zydis.mnemonic;
	int32_t width = decoding->zydis.operand_width / 8;
	switch (mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		/* Code can learn its own address by calling the next instruction. */
		*change = decoded->target == decoded->vaddr + decoded->size ? -width : 0;
		return STACK_ADD;
	case ZYDIS_MNEMONIC_PUSH:
		*change = -width;
		return STACK_ADD;
	case ZYDIS_MNEMONIC_POP:
		*change = width;
		return is_stack_pointer(&operands[0]) ? STACK_UNKNOWN : STACK_POP;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		if (operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
			return STACK_UNKNOWN;
		*change = (int32_t)(mnemonic == ZYDIS_MNEMONIC_ADD ? operands[1].imm.value.u
								   : -operands[1].imm.value.u);
		return STACK_ADD;
	default:
		return STACK_UNKNOWN;
	}
}

/* Whether it is a general register of the full width. */
static bool is_word(const struct decoding *decoding, ZydisRegister reg)
{
	return decoding->long_mode ? reg >= ZYDIS_REGISTER_RAX && reg <= ZYDIS_REGISTER_R15
				   : reg >= ZYDIS_REGISTER_EAX && reg <= ZYDIS_REGISTER_EDI;
}

static struct move make_move(const struct decoding *decoding, enum move_kind kind,
			     const ZydisDecodedOperand *operand, ZydisRegister base, int64_t offset)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
	    !is_word(decoding, operand->reg.value) || !is_word(decoding, base))
		return (struct move){ .kind = MOVE_NONE };
	return (struct move){ (uint8_t)kind,
			      dwarf_number(decoding, whole_register(operand->reg.value)),
			      dwarf_number(decoding, whole_register(base)), (int32_t)offset };
}

static struct move memory_move(const struct decoding *decoding, enum move_kind kind,
			       const ZydisDecodedOperand *operand,
			       const ZydisDecodedOperandMem *memory)
{
	if (memory->index != ZYDIS_REGISTER_NONE || memory->segment == ZYDIS_REGISTER_FS ||
	    memory->segment == ZYDIS_REGISTER_GS)
		return (struct move){ .kind = MOVE_NONE };
	return make_move(decoding, kind, operand, memory->base, memory->disp.value);
}

static struct move move_of(const struct decoding *decoding)
{
	const ZydisDecodedOperand *first = &decoding->operands[0];
	const ZydisDecodedOperand *second = &decoding->operands[1];
	ZydisRegister sp = decoding->long_mode ? ZYDIS_REGISTER_RSP : ZYDIS_REGISTER_ESP;
	const ZydisDecodedOperand stack_pointer = { .type = ZYDIS_OPERAND_TYPE_REGISTER,
						    .reg.value = sp };
	uint8_t fp = decoding->long_mode ? RBP : EBP;
	switch (decoding->zydis.mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
		if (first->type == ZYDIS_OPERAND_TYPE_MEMORY)
			return memory_move(decoding, MOVE_PUSH_WORD, &stack_pointer, &first->mem);
		return make_move(decoding, MOVE_STORE, first, sp, decoding->long_mode ? -8 : -4);
	case ZYDIS_MNEMONIC_POP:
		return make_move(decoding, MOVE_LOAD, first, sp, 0);
	case ZYDIS_MNEMONIC_LEAVE:
		return (struct move){ MOVE_LEAVE, fp, fp, 0 };
	case ZYDIS_MNEMONIC_LEA:
		return memory_move(decoding, MOVE_COPY, first, &second->mem);
	case ZYDIS_MNEMONIC_MOV:
		if (first->type == ZYDIS_OPERAND_TYPE_MEMORY)
			return memory_move(decoding, MOVE_STORE, second, &first->mem);
		if (second->type == ZYDIS_OPERAND_TYPE_MEMORY)
			return memory_move(decoding, MOVE_LOAD, first, &second->mem);
		if (second->type == ZYDIS_OPERAND_TYPE_REGISTER)
			return make_move(decoding, MOVE_COPY, first, second->reg.value, 0);
		return (struct move){ .kind = MOVE_NONE };
	default:
		return (struct move){ .kind = MOVE_NONE };
	}
}

static void describe(const struct decoding *decoding, struct instruction *decoded)
{
	const ZydisDecodedInstruction *zydis = &decoding->zydis;
	bool has_target = false;
	decoded->size = zydis->length;
	decoded->may_copy_junk = zydis->mnemonic == ZYDIS_MNEMONIC_PUSH;
	for (size_t i = 0; i < zydis->operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoding->operands[i];
		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
			take_register(decoding, operand, decoded);
		else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			take_memory(decoding, operand, decoded);
		else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative)
			has_target = ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(
				zydis, operand, decoded->vaddr, &decoded->target));
		else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
			take_immediate(decoding, operand, decoded);
	}

	if (sets_stack_pointer(decoding))
		decoded->stack_effect = stack_effect_of(decoding, decoded, &decoded->stack_change);
	decoded->move = move_of(decoding);
	decoded->flow = flow_of(decoding, has_target);
	decoded->pops_arguments = decoded->flow == FLOW_RETURN && zydis->operand_count_visible > 0;
	if (decoded->flow == FLOW_CALL)
		decoded->outputs = decoding->long_mode ? CALL_CLOBBERED_64 : CALL_CLOBBERED_32;
	if (decoded->flow == FLOW_PADDING)
		decoded->constant_kind = CONSTANT_NONE;
	if (decoded->flow == FLOW_CALL ||
	    (zydis->mnemonic == ZYDIS_MNEMONIC_XOR && names_one_register_twice(decoding)))
		decoded->inputs = 0;
}

static int decode(struct cursor code, bool long_mode, uint64_t vaddr, struct instruction *decoded)
{
	if (ZydisDecoderInit == NULL)
		return fail(ENOTSUP, "this program was linked without Zydis, which decodes x86");

	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder,
			 long_mode ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
			 long_mode ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	struct decoding decoding;
	decoding.long_mode = long_mode;
	*decoded = (struct instruction){ .vaddr = vaddr, .flow = FLOW_UNKNOWN, .size = 1 };
	if (ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.bytes + code.position,
						cursor_left(&code), &decoding.zydis,
						decoding.operands)))
		describe(&decoding, decoded);
	return 0;
}

int x86_64_decode(struct cursor code, uint64_t vaddr, struct instruction *decoded)
{
	return decode(code, true, vaddr, decoded);
}

int i386_decode(struct cursor code, uint64_t vaddr, struct instruction *decoded)
{
	return decode(code, false, vaddr, decoded);
}
