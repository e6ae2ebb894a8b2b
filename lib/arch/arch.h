/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One table for each processor, chosen by an ELF header's machine and class. Word size does not
 * tell the processor: i386, x32 and Arm share theirs. Code outside this folder has no opcode,
 * register name or EM_* constant, and asks the table. Tables are constant, so nothing is locked.
 * The size of a page is the kernel's choice, so it comes from the target (target/mapping.h).
 *
 * Porting checklist. Each step is useful without the later ones. A member that is left out means
 * "not supported", and the calls that need it say so.
 *
 * 1. To name its addresses, nothing is needed: any ELF file is read.
 * 2. To find its libraries and bind their imports, add a row to file_only.c with the `*_names`
 *    of its library paths, `relocations`, and `function_mode_bits` if it has any.
 * 3. To name its system calls, add a PROC_ABI_* to libproc/syscalls.h, the kernel header's options
 *    to arch.mk and the generated table to syscall_names.c. Then set `syscalls`.
 * 4. The rest is code. Make a folder like aarch64/, move the row to its arch.c, and list that table
 *    in arch.c here. `decode_plt` names PLT stubs, and `decode` finds offsets and exits.
 * 5. To walk its stacks, set `frames` (frame.h). To read the threads of its core files, set
 *    `core_regs` (core_regs.h). To name all its registers, set `named_regs` (named_regs.h).
 *    To find thread-local variables, set `tls` (tls.h). To tell who holds a read-write
 *    lock, set `glibc_rwlock_writer`.
 * 6. To run on it and control its processes, list it in `host_arches` in arch.c, and follow host.h.
 * 7. To trace it, set `calls`, `parse_usdt_operand` and `classify_uprobe_site`. `calls` needs the
 *    rules of passing.h, which may want more of a type than shape.h has, such as its floats' size.
 * 8. Add it to the list in tests/arch/processor_test.c.
 */
#ifndef ARCH_ARCH_H
#define ARCH_ARCH_H

#include <gelf.h>
#include <libproc_ext.h>

#include "arch/abi.h"
#include "arch/linkage.h"
#include "arch/named_regs.h"
#include "arch/usdt_operand.h"
#include "base/cursor.h"

/* How many bytes of an instruction `classify_uprobe_site` needs. */
#define UPROBE_CODE_SIZE 2

/* How many of the bytes before a thread's pc `abi_of_call` needs. */
#define SYSCALL_CODE_SIZE 2

#define ABI_BIT(abi) (UINT64_C(1) << (abi))

struct instruction;

struct syscall_abis {
	enum proc_abi usual; /* the one that compilers and the C library use */
	uint64_t all;	     /* ABI_BIT() of each that a program could call */

	/* Tells a call's ABI by its instruction, and makes its number that ABI's. NULL if only one.
	 */
	enum proc_abi (*abi_of_call)(const unsigned char code[SYSCALL_CODE_SIZE], long *number);
};

/* How functions are entered and left. */
struct call_convention {
	int sp; /* these three are DWARF register numbers */
	int pc;
	int result;
	const struct passing_rules *passing; /* arch/passing.h */
	size_t max_callee_pop; /* bytes of arguments that a function may pop as it returns */

	/*
	 * The size of the return address that a return leaves just below the stack pointer, where
	 * the red zone keeps signals from overwriting it. 0 if there is no such guarantee.
	 */
	size_t popped_return_size;

	/* Functions that are jumped to, not called: names without leading _, then NULL. */
	const char *const *jump_thunks;
};

struct arch {
	const char *name;
	uint16_t machine;	 /* EM_* */
	unsigned char elf_class; /* ELFCLASS* */
	size_t word_size;

	/* Its files. Use abi.h for the library folders. */
	struct abi_names little_endian_names;
	struct abi_names big_endian_names;
	const struct abi_names *(*names_by_flags)(uint32_t e_flags); /* NULL means those above */
	const char *const *(*hwcaps_folders)(void);
	const struct relocation_types *relocations;
	uint64_t function_mode_bits; /* in a function symbol's value, but not part of its address */
	struct plt_code (*decode_plt)(struct cursor code, uint64_t vaddr);

	/* Decodes the first instruction of `code`, which is not empty (arch/instruction.h). */
	int (*decode)(struct cursor code, uint64_t vaddr, struct instruction *decoded);

	/* Its processes */
	const struct syscall_abis *syscalls;
	const struct call_convention *calls;
	const struct named_regs *named_regs;
	size_t glibc_rwlock_writer; /* the offset of its writer's id in a pthread_rwlock_t; below 32
				     */

	/* Whether a kernel uprobe can safely go on this instruction. */
	enum proc_uprobe_site (*classify_uprobe_site)(const unsigned char code[UPROBE_CODE_SIZE]);

	/*
	 * Parses one argument, and moves `*text` past it even if it is malformed. Returns 1, or 0
	 * at the end of the text, or -EINVAL.
	 */
	int (*parse_usdt_operand)(const struct arch *arch, const char **text,
				  struct usdt_operand *operand);

	const struct frame_abi *frames;	   /* arch/frame.h; NULL if its stacks cannot be walked */
	const struct core_regs *core_regs; /* arch/core_regs.h */
	const struct tls_abi *tls;	   /* arch/tls.h */
};

/* These return NULL for a processor that has no table. */
const struct arch *arch_find(unsigned machine, unsigned elf_class);
const struct arch *arch_of_header(const GElf_Ehdr *header);

/* Guesses the processor of a local process. `word_size` is 0 if even that is not known. */
const struct arch *arch_guess_for_process(size_t word_size);

/* Whether this machine's kernel could be running a program of that processor. */
bool arch_runs_on_host(const struct arch *arch);

/* The functions below accept NULL for a processor that has no table. */

/* Returns the vaddr at which a function starts, given its symbol's value. */
static inline uint64_t arch_entry_vaddr(const struct arch *arch, uint64_t value)
{
	return arch != NULL ? value & ~arch->function_mode_bits : value;
}

/* Decodes the PLT stub or header at `vaddr`. `size` is the rest of its section, and is not 0. */
struct plt_code arch_decode_plt(const struct arch *arch, const void *bytes, size_t size,
				uint64_t vaddr);

/* For messages. */
static inline const char *arch_label(const struct arch *arch)
{
	return arch != NULL ? arch->name : "an unknown processor";
}

#endif
