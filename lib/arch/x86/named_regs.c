/* SPDX-License-Identifier: BSD-2-Clause */
/* The registers of x86-64 and i386, with the names and in the order that gdb gives them. */
#include <elf.h>
#include <string.h>

#include "arch/x86/fpu.h"
#include "arch/x86/x86.h"
#include "base/macros.h"

/* The kernel's user_regs_struct, spelled out so that any host can read it. */
struct general_64 {
	uint64_t r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi, orig_rax;
	uint64_t rip, cs, eflags, rsp, ss, fs_base, gs_base, ds, es, fs, gs;
};

struct general_32 {
	uint32_t ebx, ecx, edx, esi, edi, ebp, eax, ds, es, fs, gs, orig_eax;
	uint32_t eip, cs, eflags, esp, ss;
};

/*
 * The kernel restarts an interrupted system call by moving the pc back. A thread whose pc is set
 * must therefore leave its call, unless the same write chooses one.
 */
static int store_general(const struct register_bank *bank, const struct regsets *sets,
			 const void *bytes)
{
	bool wide = bank->size == sizeof(struct general_64);
	size_t word = wide ? sizeof(uint64_t) : sizeof(uint32_t);
	size_t pc = wide ? offsetof(struct general_64, rip) : offsetof(struct general_32, eip);
	size_t call = wide ? offsetof(struct general_64, orig_rax)
			   : offsetof(struct general_32, orig_eax);

	unsigned char old[sizeof(struct general_64)];
	unsigned char new[sizeof(struct general_64)];
	int error = regsets_get_exactly(sets, NT_PRSTATUS, old, bank->size);
	if (error < 0)
		return error;
	memcpy(new, bytes, bank->size);
	if (memcmp(old + pc, new + pc, word) != 0 && memcmp(old + call, new + call, word) == 0)
		memset(new + call, 0xff, word);
	return sets->set(sets, NT_PRSTATUS, new, bank->size);
}

/* clang-format off */
#define COMPONENT(id, size) { id, size, xsave_load_component, xsave_store_component }

static const struct register_bank
	general_64 = { NT_PRSTATUS, sizeof(struct general_64), NULL, store_general },
	general_32 = { NT_PRSTATUS, sizeof(struct general_32), NULL, store_general },
	fpu_64 = { NT_PRFPREG, sizeof(struct fpu), fpu_load, fpu_store },
	fpu_32 = { NT_PRXFPREG, sizeof(struct fpu), fpu_load, fpu_store },
	ymm_high = COMPONENT(XSAVE_YMM_HIGH, 16 * 16),
	opmask = COMPONENT(XSAVE_OPMASK, 8 * 8),
	zmm_high = COMPONENT(XSAVE_ZMM_HIGH, 16 * 32),
	zmm_16 = COMPONENT(XSAVE_ZMM_16, 16 * 64),
	pkru = COMPONENT(XSAVE_PKRU, 4);

static const char *const eflags_names[32] = {
	[0] = "CF", [2] = "PF", [4] = "AF", [6] = "ZF", "SF", "TF", "IF", "DF", "OF", [14] = "NT",
	[16] = "RF", "VM", "AC", "VIF", "VIP", "ID",
};

static const char *const mxcsr_names[32] = {
	"IE", "DE", "ZE", "OE", "UE", "PE", "DAZ", "IM", "DM", "ZM", "OM", "UM", "PM", [15] = "FZ",
};

#define ROW(name, size, type, group, flag_names, feature, bank, offset) \
	{ { name, 0, size, PROC_REGISTER_##type, PROC_GROUP_##group, flag_names, \
	    "org.gnu.gdb.i386." feature }, &(bank), offset }

/* In these, `bits` is 64 or 32. */
#define IN_GENERAL(bits, name) offsetof(struct general_##bits, name)
#define GENERAL(bits, name, size, type) \
	ROW(#name, size, type, GENERAL, NULL, "core", general_##bits, IN_GENERAL(bits, name))
#define INTEGER(bits, name) GENERAL(bits, name, (bits) / 8, SIGNED)
#define SYSTEM(bits, name, feature) \
	ROW(#name, (bits) / 8, SIGNED, SYSTEM, NULL, feature, general_##bits, \
	    IN_GENERAL(bits, name))

#define FLAGS_AND_SELECTORS(bits) \
	ROW("eflags", 4, FLAGS, GENERAL, eflags_names, "core", general_##bits, \
	    IN_GENERAL(bits, eflags)), \
	GENERAL(bits, cs, 4, SIGNED), GENERAL(bits, ss, 4, SIGNED), GENERAL(bits, ds, 4, SIGNED), \
	GENERAL(bits, es, 4, SIGNED), GENERAL(bits, fs, 4, SIGNED), GENERAL(bits, gs, 4, SIGNED)

#define IN_FPU(member) offsetof(struct fpu, member)
#define ST(bits, n) ROW("st" #n, 10, FLOAT, FLOAT, NULL, "core", fpu_##bits, IN_FPU(image.st[n]))
#define X87_WORD(bits, name, member) \
	ROW(name, 4, SIGNED, FLOAT, NULL, "core", fpu_##bits, IN_FPU(member))
#define X87(bits) \
	FROM_0(ST, bits), \
	X87_WORD(bits, "fctrl", control), \
	X87_WORD(bits, "fstat", status), \
	X87_WORD(bits, "ftag", tags), \
	X87_WORD(bits, "fiseg", image.instruction[1]), \
	X87_WORD(bits, "fioff", image.instruction[0]), \
	X87_WORD(bits, "foseg", image.operand[1]), \
	X87_WORD(bits, "fooff", image.operand[0]), \
	X87_WORD(bits, "fop", opcode)

#define XMM(bits, n) \
	ROW("xmm" #n, 16, VECTOR, VECTOR, NULL, "sse", fpu_##bits, IN_FPU(image.xmm[n]))
#define MXCSR(bits) \
	ROW("mxcsr", 4, FLAGS, VECTOR, mxcsr_names, "sse", fpu_##bits, IN_FPU(image.mxcsr))

/* A zmm register is xmmN, ymmNh and zmmNh, from its low end. */
#define PART(name, size, feature, bank, offset) \
	ROW(name, size, UNSIGNED, VECTOR, NULL, feature, bank, offset)
#define YMM_HIGH(bank, n)    PART("ymm" #n "h", 16, "avx", bank, (n) * 16)
#define OPMASK(bank, n)      PART("k" #n, 8, "avx512", bank, (n) * 8)
#define ZMM_HIGH(bank, n)    PART("zmm" #n "h", 32, "avx512", bank, (n) * 32)
#define YMM_16_HIGH(bank, n) PART("ymm" #n "h", 16, "avx512", bank, ((n) - 16) * 64 + 16)
#define ZMM_16_HIGH(bank, n) PART("zmm" #n "h", 32, "avx512", bank, ((n) - 16) * 64 + 32)
#define XMM_16(bank, n) ROW("xmm" #n, 16, VECTOR, VECTOR, NULL, "avx512", bank, ((n) - 16) * 64)

#define PKRU ROW("pkru", 4, UNSIGNED, SYSTEM, NULL, "pkeys", pkru, 0)

/* Eight or sixteen rows, for the registers with those numbers */
#define FOUR(ROW, arg, a, b, c, d) ROW(arg, a), ROW(arg, b), ROW(arg, c), ROW(arg, d)
#define FROM_0(ROW, arg)  FOUR(ROW, arg, 0, 1, 2, 3), FOUR(ROW, arg, 4, 5, 6, 7)
#define FROM_8(ROW, arg)  FOUR(ROW, arg, 8, 9, 10, 11), FOUR(ROW, arg, 12, 13, 14, 15)
#define FROM_16(ROW, arg) FOUR(ROW, arg, 16, 17, 18, 19), FOUR(ROW, arg, 20, 21, 22, 23), \
			  FOUR(ROW, arg, 24, 25, 26, 27), FOUR(ROW, arg, 28, 29, 30, 31)

static const struct named_reg regs_64[] = {
	INTEGER(64, rax), INTEGER(64, rbx), INTEGER(64, rcx), INTEGER(64, rdx),
	INTEGER(64, rsi), INTEGER(64, rdi),
	GENERAL(64, rbp, 8, DATA_POINTER), GENERAL(64, rsp, 8, DATA_POINTER),
	INTEGER(64, r8), INTEGER(64, r9), INTEGER(64, r10), INTEGER(64, r11),
	INTEGER(64, r12), INTEGER(64, r13), INTEGER(64, r14), INTEGER(64, r15),
	GENERAL(64, rip, 8, CODE_POINTER),
	FLAGS_AND_SELECTORS(64),
	X87(64),
	FROM_0(XMM, 64), FROM_8(XMM, 64), MXCSR(64),
	SYSTEM(64, orig_rax, "linux"),
	SYSTEM(64, fs_base, "segments"), SYSTEM(64, gs_base, "segments"),
	FROM_0(YMM_HIGH, ymm_high), FROM_8(YMM_HIGH, ymm_high),
	FROM_16(XMM_16, zmm_16), FROM_16(YMM_16_HIGH, zmm_16),
	FROM_0(OPMASK, opmask),
	FROM_0(ZMM_HIGH, zmm_high), FROM_8(ZMM_HIGH, zmm_high), FROM_16(ZMM_16_HIGH, zmm_16),
	PKRU,
};

static const struct named_reg regs_32[] = {
	INTEGER(32, eax), INTEGER(32, ecx), INTEGER(32, edx), INTEGER(32, ebx),
	GENERAL(32, esp, 4, DATA_POINTER), GENERAL(32, ebp, 4, DATA_POINTER),
	INTEGER(32, esi), INTEGER(32, edi),
	GENERAL(32, eip, 4, CODE_POINTER),
	FLAGS_AND_SELECTORS(32),
	X87(32),
	FROM_0(XMM, 32), MXCSR(32),
	SYSTEM(32, orig_eax, "linux"),
	FROM_0(YMM_HIGH, ymm_high),
	FROM_0(OPMASK, opmask),
	FROM_0(ZMM_HIGH, zmm_high),
	PKRU,
};
/* clang-format on */

const struct named_regs x86_64_named_regs = { "i386:x86-64", regs_64, ARRAY_LEN(regs_64) };
const struct named_regs i386_named_regs = { "i386", regs_32, ARRAY_LEN(regs_32) };
