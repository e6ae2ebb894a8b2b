/* SPDX-License-Identifier: BSD-2-Clause */
/* Emulating the instructions with which most functions begin, to spare a single step. */
#include "arch/trap.h"

#include <sys/uio.h>

#include "arch/freestanding.h"
#include "arch/x86/eflags.h"
#include "arch/x86/modrm.h"

#define REX_W 8
#define REX_R 4
#define REX_X 2
#define REX_B 1

#define FLAGS_ARITHMETIC 0x8d5 /* OF, SF, ZF, AF, PF and CF */

/* The operations of the arithmetic group that are emulated, by their number in an opcode. */
enum operation {
	OP_ADD = 0,
	OP_AND = 4,
	OP_SUB = 5,
	OP_XOR = 6,
	OP_CMP = 7,
	OP_TEST /* which lies outside the group */
};

/* The state of one emulation. It has a copy of the registers, which is dropped on failure. */
struct machine {
	pid_t tid;
	enum emulation_reach reach;
	struct user_regs_struct r;
	size_t word;
	const unsigned char *start;
	const unsigned char *next;
	unsigned rex;
	uint64_t jump; /* is added to the address of the next instruction */
};

/* What a ModRM byte, and the bytes after it, say. */
struct operands {
	unsigned reg; /* a register, or more of the opcode */
	bool in_memory;
	unsigned rm;	/* the other operand's register, */
	uint64_t addr;	/* or its address, */
	bool is_static; /* which no register but the pc went into */
	uint64_t constant;
};

static unsigned long long *reg_at(struct machine *m, unsigned number)
{
	return numbered_register(&m->r, number);
}

/* Widens a register's three bits by one of the REX prefix. */
static unsigned extend(const struct machine *m, unsigned bits, unsigned rex_bit)
{
	return (bits & 7) | ((m->rex & rex_bit) != 0 ? 8 : 0);
}

static size_t operand_size(const struct machine *m)
{
	return (m->rex & REX_W) != 0 ? 8 : 4;
}

static void set_reg(struct machine *m, unsigned number, uint64_t value)
{
	*reg_at(m, number) = operand_size(m) == 8 ? value : (uint32_t)value;
}

static uint64_t next_pc(const struct machine *m)
{
	return m->r.rip + (uint64_t)(m->next - m->start);
}

static uint64_t take_signed(struct machine *m, size_t size)
{
	uint64_t value = 0;
	for (size_t i = 0; i < size; i++)
		value |= (uint64_t)*m->next++ << (8 * i);
	uint64_t sign = (uint64_t)1 << (8 * size - 1);
	return (value ^ sign) - sign;
}

static void take_address(struct machine *m, unsigned mod, struct operands *operands)
{
	unsigned base = operands->rm;
	bool has_sib = (base & 7) == 4;
	if (has_sib) {
		unsigned sib = *m->next++;
		unsigned index = extend(m, sib >> 3, REX_X);
		operands->addr = index != 4 ? *reg_at(m, index) << (sib >> 6) : 0;
		base = extend(m, sib, REX_B);
	}

	bool has_base = mod != 0 || (base & 7) != 5;
	if (has_base)
		operands->addr += *reg_at(m, base);
	if (mod != 0 || !has_base)
		operands->addr += take_signed(m, mod == 1 ? 1 : 4);
	operands->is_static = !has_base && !has_sib;
}

static struct operands take_operands(struct machine *m, size_t constant_size)
{
	unsigned byte = *m->next++;
	struct operands operands = { .reg = extend(m, byte >> 3, REX_R),
				     .in_memory = byte >> 6 != 3,
				     .rm = extend(m, byte, REX_B) };
	if (operands.in_memory)
		take_address(m, byte >> 6, &operands);
	if (constant_size != 0)
		operands.constant = take_signed(m, constant_size);

	if (m->word == 4)
		operands.addr = (uint32_t)operands.addr;
	else if (operands.is_static)
		operands.addr += next_pc(m);
	return operands;
}

/* These calls respect page protections, so an access that would fault is left to a real step. */
static bool move(const struct machine *m, long call, uint64_t addr, uint64_t *value, size_t size)
{
	struct iovec ours = { value, size };
	struct iovec theirs = { (void *)addr, size };
	return m->reach != REACH_REGISTERS && addr % size == 0 &&
	       freestanding_syscall(call, m->tid, (long)&ours, 1, (long)&theirs, 1, 0) ==
		       (long)size;
}

/*
 * process_vm_writev() is not atomic, so memory operands are emulated only if they are an object's
 * own data, which no other process shares, and no other thread is running.
 */
static bool may_touch(const struct machine *m, const struct operands *operands)
{
	return m->reach == REACH_DATA && operands->is_static;
}

static bool load(struct machine *m, const struct operands *from, uint64_t *value, size_t size)
{
	*value = from->in_memory ? 0 : *reg_at(m, from->rm);
	return !from->in_memory ||
	       (may_touch(m, from) && move(m, SYS_process_vm_readv, from->addr, value, size));
}

static bool store(struct machine *m, const struct operands *to, uint64_t value)
{
	if (to->in_memory)
		return may_touch(m, to) &&
		       move(m, SYS_process_vm_writev, to->addr, &value, operand_size(m));
	set_reg(m, to->rm, value);
	return true;
}

static bool push(struct machine *m, uint64_t value)
{
	m->r.rsp -= m->word;
	return move(m, SYS_process_vm_writev, m->r.rsp, &value, m->word);
}

/* A jump to an impossible address faults before it is taken. */
static bool jump_to(struct machine *m, uint64_t target)
{
	m->jump = target - next_pc(m);
	return m->word == 4 || target < USER_ADDR_LIMIT;
}

static bool return_to_caller(struct machine *m)
{
	uint64_t caller = 0;
	if (regs_have_shadow_stack(m->tid) ||
	    !move(m, SYS_process_vm_readv, m->r.rsp, &caller, m->word))
		return false;
	m->r.rsp += m->word;
	return jump_to(m, caller);
}

/* Our own processor computes the result and its flags. */
#define COMPUTE(mnemonic)                                                                          \
	__asm__("lea -128(%%rsp), %%rsp\n" /* over the red zone */                                 \
		"test %3, %3\n"                                                                    \
		"jz 1f\n" mnemonic " %q2, %q0\n"                                                   \
		"jmp 2f\n"                                                                         \
		"1: " mnemonic " %k2, %k0\n"                                                       \
		"2: pushfq\n"                                                                      \
		"pop %1\n"                                                                         \
		"lea 128(%%rsp), %%rsp"                                                            \
		: "+r"(left), "=r"(flags)                                                          \
		: "r"(right), "r"(m->rex & REX_W)                                                  \
		: "cc")

static bool compute(struct machine *m, unsigned operation, const struct operands *target,
		    uint64_t right)
{
	uint64_t left;
	uint64_t flags;
	if (!load(m, target, &left, operand_size(m)))
		return false;

	/* NOLINTBEGIN(bugprone-branch-clone): the check does not look into assembly. */
	if (operation == OP_ADD)
		COMPUTE("add");
	else if (operation == OP_AND || operation == OP_TEST)
		COMPUTE("and");
	else if (operation == OP_SUB || operation == OP_CMP)
		COMPUTE("sub");
	else if (operation == OP_XOR)
		COMPUTE("xor");
	else
		return false;
	/* NOLINTEND(bugprone-branch-clone) */

	m->r.eflags = (m->r.eflags & ~(uint64_t)FLAGS_ARITHMETIC) | (flags & FLAGS_ARITHMETIC);
	return operation == OP_CMP || operation == OP_TEST || store(m, target, left);
}

static size_t constant_size(unsigned opcode)
{
	if (opcode == 0x83)
		return 1;
	return opcode == 0x81 || opcode == 0xc7 ? 4 : 0;
}

static bool run_with_operands(struct machine *m, unsigned opcode)
{
	struct operands operands = take_operands(m, constant_size(opcode));
	uint64_t value = *reg_at(m, operands.reg);
	switch (opcode) {
	case 0x01: /* add */
	case 0x21: /* and */
	case 0x29: /* sub */
	case 0x31: /* xor */
	case 0x39: /* cmp */
		return compute(m, opcode >> 3, &operands, value);
	case 0x81: /* the same with a constant */
	case 0x83:
		return compute(m, operands.reg & 7, &operands, operands.constant);
	case 0x85:
		return compute(m, OP_TEST, &operands, value);
	case 0x89: /* mov */
		return store(m, &operands, value);
	case 0xc7:
		return (operands.reg & 7) == 0 && store(m, &operands, operands.constant);
	case 0x8b:
		if (!load(m, &operands, &value, operand_size(m)))
			return false;
		set_reg(m, operands.reg, value);
		return true;
	case 0x8d: /* lea */
		set_reg(m, operands.reg, operands.addr);
		return operands.in_memory;
	case 0xff: /* jmp, as in a PLT stub */
		return (operands.reg & 7) == 4 && load(m, &operands, &value, m->word) &&
		       jump_to(m, value);
	default:
		return false;
	}
}

static bool run(struct machine *m)
{
	const unsigned char *start = m->start;
	if (start[0] == 0xf3 && start[1] == 0x0f && start[2] == 0x1e && (start[3] | 1) == 0xfb) {
		m->next += 4; /* endbr64, endbr32 */
		return true;
	}
	if (m->word == 8 && (*m->next & 0xf0) == 0x40)
		m->rex = *m->next++;

	unsigned opcode = *m->next++;
	switch (opcode) {
	case 0x50 ... 0x57: /* push */
		return push(m, *reg_at(m, extend(m, opcode, REX_B)));
	case 0x90: /* nop, unless a prefix makes it an exchange */
		return m->rex == 0;
	case 0x9c: /* pushf, where a single step would leave its trap flag on the stack */
		return push(m, m->r.eflags & ~FLAG_RESUME);
	case 0xb8 ... 0xbf: /* mov of a constant */
		set_reg(m, extend(m, opcode, REX_B), take_signed(m, operand_size(m)));
		return true;
	case 0xc3:
		return return_to_caller(m);
	case 0xe9: /* jmp */
	case 0xeb:
		m->jump = take_signed(m, opcode == 0xe9 ? 4 : 1);
		return true;
	default:
		return run_with_operands(m, opcode);
	}
}

enum step_kind instruction_emulate(pid_t tid, struct regs *regs,
				   const unsigned char code[MAX_INSTRUCTION_SIZE],
				   enum emulation_reach reach)
{
	struct machine m = { .tid = tid,
			     .reach = reach,
			     .r = regs->user,
			     .word = regs_word_size(regs),
			     .start = code,
			     .next = code };
	if (regs_self_stepping(regs) || !run(&m))
		return instruction_step_kind(regs, code);

	regs->user = m.r;
	regs_set(regs, REG_PC, next_pc(&m) + m.jump);
	return STEP_DONE;
}
