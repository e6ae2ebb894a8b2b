/* SPDX-License-Identifier: BSD-2-Clause */
/* The registers of x86-64 and i386, with the names and in the order that gdb gives them. */
#include <elf.h>
#include <string.h>

#include "arch/x86/fpu.h"
#include "arch/x86/user_regs.h"
#include "arch/x86/x86.h"
#include "base/macros.h"

/*
 * The kernel restarts an interrupted system call by moving the pc back. A thread whose pc is set
 * must therefore leave its call, unless the same write chooses one.
 */
static int store_general(const struct register_bank *bank, const struct regset_access *sets,
			 const void *bytes)
{
	bool wide = bank->size == COUNT_64 * sizeof(uint64_t);
	size_t word = wide ? sizeof(uint64_t) : sizeof(uint32_t);
	size_t pc = word * (wide ? RIP : EIP);
	size_t call = word * (wide ? ORIG_RAX : ORIG_EAX);

	unsigned char old[COUNT_64 * sizeof(uint64_t)];
	unsigned char new[sizeof(old)];
	int error = regset_get_exactly(sets, NT_PRSTATUS, old, bank->size);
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
	general_64 = { NT_PRSTATUS, COUNT_64 * sizeof(uint64_t), NULL, store_general },
	general_32 = { NT_PRSTATUS, COUNT_32 * sizeof(uint32_t), NULL, store_general },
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
#define WORD(bits, name, index, type, group, feature) \
	ROW(name, (bits) / 8, type, group, NULL, feature, general_##bits, (index) * (bits) / 8)
#define INTEGER(bits, name, index)         WORD(bits, name, index, SIGNED, GENERAL, "core")
#define POINTER(bits, name, index, kind)   WORD(bits, name, index, kind##_POINTER, GENERAL, "core")
#define SYSTEM(bits, name, index, feature) WORD(bits, name, index, SIGNED, SYSTEM, feature)

/* gdb gives these 32 bits in both. */
#define LOW_HALF(bits, name, index, type, flag_names) \
	ROW(name, 4, type, GENERAL, flag_names, "core", general_##bits, (index) * (bits) / 8)
#define SELECTOR(bits, name, index) LOW_HALF(bits, name, index##_##bits, SIGNED, NULL)
#define SELECTORS(bits) \
	SELECTOR(bits, "cs", CS), SELECTOR(bits, "ss", SS), SELECTOR(bits, "ds", DS), \
	SELECTOR(bits, "es", ES), SELECTOR(bits, "fs", FS), SELECTOR(bits, "gs", GS)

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
	INTEGER(64, "rax", RAX), INTEGER(64, "rbx", RBX), INTEGER(64, "rcx", RCX),
	INTEGER(64, "rdx", RDX), INTEGER(64, "rsi", RSI), INTEGER(64, "rdi", RDI),
	POINTER(64, "rbp", RBP, DATA), POINTER(64, "rsp", RSP, DATA),
	INTEGER(64, "r8", R8), INTEGER(64, "r9", R9), INTEGER(64, "r10", R10),
	INTEGER(64, "r11", R11), INTEGER(64, "r12", R12), INTEGER(64, "r13", R13),
	INTEGER(64, "r14", R14), INTEGER(64, "r15", R15),
	POINTER(64, "rip", RIP, CODE),
	LOW_HALF(64, "eflags", RFLAGS, FLAGS, eflags_names),
	SELECTORS(64),
	X87(64),
	FROM_0(XMM, 64), FROM_8(XMM, 64), MXCSR(64),
	SYSTEM(64, "orig_rax", ORIG_RAX, "linux"),
	SYSTEM(64, "fs_base", FS_BASE, "segments"), SYSTEM(64, "gs_base", GS_BASE, "segments"),
	FROM_0(YMM_HIGH, ymm_high), FROM_8(YMM_HIGH, ymm_high),
	FROM_16(XMM_16, zmm_16), FROM_16(YMM_16_HIGH, zmm_16),
	FROM_0(OPMASK, opmask),
	FROM_0(ZMM_HIGH, zmm_high), FROM_8(ZMM_HIGH, zmm_high), FROM_16(ZMM_16_HIGH, zmm_16),
	PKRU,
};

static const struct named_reg regs_32[] = {
	INTEGER(32, "eax", EAX), INTEGER(32, "ecx", ECX), INTEGER(32, "edx", EDX),
	INTEGER(32, "ebx", EBX),
	POINTER(32, "esp", ESP, DATA), POINTER(32, "ebp", EBP, DATA),
	INTEGER(32, "esi", ESI), INTEGER(32, "edi", EDI),
	POINTER(32, "eip", EIP, CODE),
	LOW_HALF(32, "eflags", EFLAGS, FLAGS, eflags_names),
	SELECTORS(32),
	X87(32),
	FROM_0(XMM, 32), MXCSR(32),
	SYSTEM(32, "orig_eax", ORIG_EAX, "linux"),
	FROM_0(YMM_HIGH, ymm_high),
	FROM_0(OPMASK, opmask),
	FROM_0(ZMM_HIGH, zmm_high),
	PKRU,
};
/* clang-format on */

const struct named_regs x86_64_named_regs = { "i386:x86-64", regs_64, ARRAY_LEN(regs_64) };
const struct named_regs i386_named_regs = { "i386", regs_32, ARRAY_LEN(regs_32) };
