/* SPDX-License-Identifier: BSD-2-Clause */
#include "arch/trap.h"

#include <sys/ptrace.h>
#include <sys/uio.h>

#include "arch/bare.h"

#define REGSET_SHADOW_STACK 0x204 /* NT_X86_SHSTK */

#define REX_W 8
#define REX_R 4
#define REX_X 2
#define REX_B 1

#define FLAGS_ARITHMETIC 0x8d5 /* OF, SF, ZF, AF, PF and CF */
#define FLAG_RESUME	 0x10000

/* The operations of the arithmetic group that are emulated, by their number in an opcode. */
enum operation {
	OP_ADD = 0,
	OP_AND = 4,
	OP_SUB = 5,
	OP_XOR = 6,
	OP_CMP = 7
};

/* An instruction under way. It works on a copy of the registers, which a refusal discards. */
struct machine {
	pid_t tid;
	struct user_regs_struct r;
	size_t word;
	const unsigned char *next;
	unsigned rex;
	uint64_t jump; /* is added to the address of the next instruction */
};

struct modrm {
	unsigned mod;
	unsigned reg;
	unsigned rm;
};

static unsigned long long *reg_at(struct machine *m, unsigned number)
{
#define AT(name) offsetof(struct user_regs_struct, name)
	static const uint8_t offsets[] = { AT(rax), AT(rcx), AT(rdx), AT(rbx), AT(rsp), AT(rbp),
					   AT(rsi), AT(rdi), AT(r8),  AT(r9),  AT(r10), AT(r11),
					   AT(r12), AT(r13), AT(r14), AT(r15) };
	return (unsigned long long *)((char *)&m->r + offsets[number]);
}

/* Widens a register's three bits by one of the REX prefix. */
static unsigned extend(const struct machine *m, unsigned bits, unsigned rex_bit)
{
	return (bits & 7) | ((m->rex & rex_bit) != 0 ? 8 : 0);
}

static void set_reg(struct machine *m, unsigned number, uint64_t value)
{
	*reg_at(m, number) = (m->rex & REX_W) != 0 ? value : (uint32_t)value;
}

static uint64_t take_signed(struct machine *m, size_t size)
{
	uint64_t value = 0;
	for (size_t i = 0; i < size; i++)
		value |= (uint64_t)*m->next++ << (8 * i);
	uint64_t sign = (uint64_t)1 << (8 * size - 1);
	return (value ^ sign) - sign;
}

static struct modrm take_modrm(struct machine *m)
{
	unsigned byte = *m->next++;
	return (struct modrm){ byte >> 6, extend(m, byte >> 3, REX_R), extend(m, byte, REX_B) };
}

/* Decodes a memory operand that ends its instruction. */
static uint64_t take_address(struct machine *m, struct modrm modrm, const unsigned char *start)
{
	uint64_t addr = 0;
	unsigned base = modrm.rm;
	bool has_sib = (base & 7) == 4;
	if (has_sib) {
		unsigned sib = *m->next++;
		unsigned index = extend(m, sib >> 3, REX_X);
		addr = index != 4 ? *reg_at(m, index) << (sib >> 6) : 0;
		base = extend(m, sib, REX_B);
	}
	if (modrm.mod != 0)
		return addr + *reg_at(m, base) + take_signed(m, modrm.mod == 1 ? 1 : 4);
	if ((base & 7) != 5)
		return addr + *reg_at(m, base);

	addr += take_signed(m, 4);
	return has_sib || m->word == 4 ? addr : addr + m->r.rip + (uint64_t)(m->next - start);
}

/* These calls respect page protections, so an access that would fault is left to a real step. */
static bool move_word(const struct machine *m, long call, uint64_t addr, uint64_t *value)
{
	struct iovec ours = { value, m->word };
	struct iovec theirs = { (void *)addr, m->word };
	return addr % m->word == 0 &&
	       bare_syscall(call, m->tid, (long)&ours, 1, (long)&theirs, 1, 0) == (long)m->word;
}

static bool push(struct machine *m, uint64_t value)
{
	m->r.rsp -= m->word;
	return move_word(m, SYS_process_vm_writev, m->r.rsp, &value);
}

static bool has_shadow_stack(const struct machine *m)
{
	uint64_t top;
	struct iovec vector = { &top, sizeof(top) };
	return SYS(ptrace, PTRACE_GETREGSET, m->tid, REGSET_SHADOW_STACK, &vector) == 0;
}

static bool return_to_caller(struct machine *m, const unsigned char *start)
{
	uint64_t caller = 0;
	if (has_shadow_stack(m) || !move_word(m, SYS_process_vm_readv, m->r.rsp, &caller) ||
	    caller >= BARE_ADDR_LIMIT)
		return false;
	m->r.rsp += m->word;
	m->jump = caller - m->r.rip - (uint64_t)(m->next - start);
	return true;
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

static bool compute(struct machine *m, unsigned operation, unsigned target, uint64_t right,
		    bool keep)
{
	uint64_t left = *reg_at(m, target);
	uint64_t flags;
	/* NOLINTBEGIN(bugprone-branch-clone): the check does not look into assembly. */
	if (operation == OP_ADD)
		COMPUTE("add");
	else if (operation == OP_AND)
		COMPUTE("and");
	else if (operation == OP_SUB || operation == OP_CMP)
		COMPUTE("sub");
	else if (operation == OP_XOR)
		COMPUTE("xor");
	else
		return false;
	/* NOLINTEND(bugprone-branch-clone) */

	if (keep && operation != OP_CMP)
		set_reg(m, target, left);
	m->r.eflags = (m->r.eflags & ~(uint64_t)FLAGS_ARITHMETIC) | (flags & FLAGS_ARITHMETIC);
	return true;
}

/* Instructions with a ModRM byte. None that touches memory is emulated. */
static bool run_with_operands(struct machine *m, unsigned opcode, const unsigned char *start)
{
	struct modrm modrm = take_modrm(m);
	if (modrm.mod != 3) {
		if (opcode == 0x8d) /* lea */
			set_reg(m, modrm.reg, take_address(m, modrm, start));
		return opcode == 0x8d;
	}

	uint64_t source = *reg_at(m, modrm.reg);
	switch (opcode) {
	case 0x01: /* add */
	case 0x21: /* and */
	case 0x29: /* sub */
	case 0x31: /* xor */
	case 0x39: /* cmp */
		return compute(m, opcode >> 3, modrm.rm, source, true);
	case 0x81: /* the same with a constant */
	case 0x83:
		return compute(m, modrm.reg & 7, modrm.rm, take_signed(m, opcode == 0x81 ? 4 : 1),
			       true);
	case 0x85: /* test */
		return compute(m, OP_AND, modrm.rm, source, false);
	case 0x89: /* mov */
		set_reg(m, modrm.rm, source);
		return true;
	default:
		return false;
	}
}

static bool run(struct machine *m, const unsigned char *start)
{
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
		return push(m, m->r.eflags & ~(uint64_t)FLAG_RESUME);
	case 0xb8 ... 0xbf: /* mov of a constant */
		set_reg(m, extend(m, opcode, REX_B), take_signed(m, (m->rex & REX_W) != 0 ? 8 : 4));
		return true;
	case 0xc3:
		return return_to_caller(m, start);
	case 0xe9: /* jmp */
	case 0xeb:
		m->jump = take_signed(m, opcode == 0xe9 ? 4 : 1);
		return true;
	default:
		return run_with_operands(m, opcode, start);
	}
}

static enum step_kind step_kind_of(const unsigned char *code)
{
	if ((code[0] == 0x0f && (code[1] == 0x05 || code[1] == 0x34)) ||
	    (code[0] == 0xcd && code[1] == 0x80))
		return STEP_SYSCALL; /* syscall, sysenter, int $0x80 */

	/* A string instruction with a rep prefix traps after each round. */
	const unsigned char *rep = code[0] == 0x66 || code[0] == 0x67 ? code + 1 : code;
	return rep[0] == 0xf2 || rep[0] == 0xf3 ? STEP_REPEATED : STEP_SINGLE;
}

enum step_kind instruction_emulate(pid_t tid, struct regs *regs,
				   const unsigned char code[MAX_INSTRUCTION_SIZE])
{
	struct machine m = {
		.tid = tid, .r = regs->user, .word = regs_word_size(regs), .next = code
	};
	if (regs_self_stepping(regs) || !run(&m, code))
		return step_kind_of(code);

	regs->user = m.r;
	regs_set(regs, REG_PC, m.r.rip + (uint64_t)(m.next - code) + m.jump);
	return STEP_DONE;
}
