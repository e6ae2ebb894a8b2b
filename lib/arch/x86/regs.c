/* SPDX-License-Identifier: BSD-2-Clause */
#include "arch/regs.h"

#include <linux/audit.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "arch/freestanding.h"
#include "arch/x86/eflags.h"
#include "base/macros.h"

#define USER32_CS 0x23
#define RED_ZONE  128
#define XMM_SIZE  16

#define REGSET_SHADOW_STACK 0x204 /* NT_X86_SHSTK */

#define GET_RSEQ_CONFIGURATION 0x420f /* a ptrace request of Linux 5.13 */
#define RSEQ_CS_OFFSET	       8

#define AT(name) offsetof(struct user_regs_struct, name)

/* Where each register lies, in the order of the ABI's DWARF numbers. The last is the pc. */
static const uint8_t dwarf_64[] = { AT(rax), AT(rdx), AT(rcx), AT(rbx), AT(rsi), AT(rdi),
				    AT(rbp), AT(rsp), AT(r8),  AT(r9),	AT(r10), AT(r11),
				    AT(r12), AT(r13), AT(r14), AT(r15), AT(rip) };
static const uint8_t dwarf_32[] = { AT(rax), AT(rcx), AT(rdx), AT(rbx), AT(rsp),
				    AT(rbp), AT(rsi), AT(rdi), AT(rip) };
static const uint8_t named[] = {
	[REG_PC] = AT(rip), [REG_SP] = AT(rsp), [REG_RVAL1] = AT(rax), [REG_RVAL2] = AT(rdx)
};

/* The kernel knows a call's ABI until the thread is back in user mode, in a new child too. */
static bool is_in_i386_call(pid_t tid, struct __ptrace_syscall_info *info)
{
	SYS(ptrace, PTRACE_GET_SYSCALL_INFO, tid, sizeof(*info), info);
	return info->arch == AUDIT_ARCH_I386;
}

int regs_fetch(pid_t tid, struct regs *regs)
{
	struct __ptrace_syscall_info info = { .arch = 0 };
	int error = (int)SYS(ptrace, PTRACE_GETREGS, tid, 0, &regs->user);
	regs->in_i386_call =
		error == 0 && (int)regs->user.orig_rax != -1 && is_in_i386_call(tid, &info);
	return error;
}

int regs_fetch_at_call(pid_t tid, struct regs *regs, struct __ptrace_syscall_info *info)
{
	regs->in_i386_call = is_in_i386_call(tid, info);
	return (int)SYS(ptrace, PTRACE_GETREGS, tid, 0, &regs->user);
}

int regs_store(pid_t tid, const struct regs *regs)
{
	return (int)SYS(ptrace, PTRACE_SETREGS, tid, 0, &regs->user);
}

size_t regs_word_size(const struct regs *regs)
{
	return regs->user.cs == USER32_CS ? 4 : 8;
}

enum proc_abi regs_usual_abi(const struct regs *regs)
{
	return regs->user.cs == USER32_CS ? PROC_ABI_I386 : PROC_ABI_X86_64;
}

static uint64_t narrow(const struct regs *regs, uint64_t value)
{
	return regs_word_size(regs) == 4 ? (uint32_t)value : value;
}

static uint64_t get_at(const struct regs *regs, size_t offset)
{
	return narrow(regs, *(const unsigned long long *)((const char *)&regs->user + offset));
}

static void set_at(struct regs *regs, size_t offset, uint64_t value)
{
	/* The kernel keeps a 32-bit thread's restart code in all 64 bits. */
	if (get_at(regs, offset) == narrow(regs, value))
		return;
	*(unsigned long long *)((char *)&regs->user + offset) = narrow(regs, value);
	if (offset == AT(rip))
		regs->user.orig_rax = UINT64_MAX;
}

uint64_t regs_get(const struct regs *regs, proc_reg_t which)
{
	return get_at(regs, named[which]);
}

void regs_set(struct regs *regs, proc_reg_t which, uint64_t value)
{
	set_at(regs, named[which], value);
}

uint64_t regs_thread_pointer(const struct regs *regs)
{
	return regs_word_size(regs) == 4 ? regs->user.gs_base : regs->user.fs_base;
}

bool regs_fetch_float(pid_t tid, unsigned index, uint64_t *bits)
{
	struct user_fpregs_struct fpu;
	size_t offset = (size_t)index * XMM_SIZE;
	if (offset >= sizeof(fpu.xmm_space) || SYS(ptrace, PTRACE_GETFPREGS, tid, 0, &fpu) < 0)
		return false;
	freestanding_copy(bits, (const char *)fpu.xmm_space + offset, sizeof(*bits));
	return true;
}

bool regs_self_stepping(const struct regs *regs)
{
	return (regs->user.eflags & FLAG_TRAP) != 0;
}

uint64_t regs_scratch_addr(const struct regs *regs, size_t size)
{
	return align_down(regs_get(regs, REG_SP) - RED_ZONE - size, sizeof(uint64_t));
}

bool regs_may_redirect(pid_t tid)
{
	uint64_t area = 0;
	uint64_t sequence = 0;
	SYS(ptrace, GET_RSEQ_CONFIGURATION, tid, sizeof(area), &area);
	if (area != 0)
		SYS(ptrace, PTRACE_PEEKDATA, tid, area + RSEQ_CS_OFFSET, &sequence);
	return sequence == 0;
}

bool regs_have_shadow_stack(pid_t tid)
{
	uint64_t top;
	struct iovec vector = { &top, sizeof(top) };
	return SYS(ptrace, PTRACE_GETREGSET, tid, REGSET_SHADOW_STACK, &vector) == 0;
}

static const uint8_t *dwarf_order(const struct regs *regs, size_t *count)
{
	bool wide = regs_word_size(regs) == 8;
	*count = wide ? ARRAY_LEN(dwarf_64) : ARRAY_LEN(dwarf_32);
	return wide ? dwarf_64 : dwarf_32;
}

void regs_export(const struct regs *regs, struct proc_regs *to)
{
	size_t count;
	const uint8_t *order = dwarf_order(regs, &count);
	*to = (struct proc_regs){ .pc = regs_get(regs, REG_PC),
				  .sp = regs_get(regs, REG_SP),
				  .flags = regs->user.eflags,
				  .known = ((uint64_t)1 << count) - 1 };
	for (size_t i = 0; i < count; i++)
		to->dwarf[i] = get_at(regs, order[i]);
}

void regs_import(struct regs *regs, const struct proc_regs *from)
{
	size_t count;
	const uint8_t *order = dwarf_order(regs, &count);
	for (size_t i = 0; i < count; i++)
		if ((from->known >> i & 1) != 0 && order[i] != AT(rip))
			set_at(regs, order[i], from->dwarf[i]);
	regs_set(regs, REG_PC, from->pc);
	regs_set(regs, REG_SP, from->sp);
	regs->user.eflags = from->flags;
}

size_t regs_export_set(const struct regs *regs, unsigned char bytes[sizeof(struct regs)])
{
	static const uint8_t set_32[] = { AT(rbx), AT(rcx),	 AT(rdx), AT(rsi), AT(rdi),
					  AT(rbp), AT(rax),	 AT(ds),  AT(es),  AT(fs),
					  AT(gs),  AT(orig_rax), AT(rip), AT(cs),  AT(eflags),
					  AT(rsp), AT(ss) };
	if (regs_word_size(regs) == 8) {
		freestanding_copy(bytes, &regs->user, sizeof(regs->user));
		return sizeof(regs->user);
	}
	for (size_t i = 0; i < ARRAY_LEN(set_32); i++)
		freestanding_copy(bytes + 4 * i, (const char *)&regs->user + set_32[i], 4);
	return 4 * ARRAY_LEN(set_32);
}

void regs_call(const struct regs *regs, const unsigned char stack[CALL_STACK_SIZE],
	       struct proc_call *call)
{
	static const uint8_t arguments[] = { AT(rdi), AT(rsi), AT(rdx), AT(rcx), AT(r8), AT(r9) };
	size_t word = regs_word_size(regs);
	*call = (struct proc_call){ .return_sp = regs_get(regs, REG_SP) + word };
	freestanding_copy(&call->return_addr, stack, word);
	for (size_t i = 0; i < PROC_MAX_ARGS; i++) {
		if (word == 8)
			call->args[i] = get_at(regs, arguments[i]);
		else
			freestanding_copy(&call->args[i], stack + (i + 1) * word, word);
	}
}
