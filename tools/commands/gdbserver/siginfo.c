/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/gdbserver/siginfo.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* si_signo, si_errno and si_code. A union follows, whose member they choose. */
#define HEADER_WORDS 3

/* Where we keep a field that is one word in a 32-bit program. A list ends with a size of 0. */
struct field {
	size_t offset;
	size_t size;
};

#define FIELD(name)                                                                                \
	{                                                                                          \
		offsetof(siginfo_t, name), sizeof(((siginfo_t *)NULL)->name)                       \
	}

static const struct field *fields_of(const siginfo_t *info)
{
	/* clang-format off */
	static const struct field
		sent[] = { FIELD(si_pid), FIELD(si_uid), FIELD(si_int), { 0 } }, /* or by a timer */
		child[] = { FIELD(si_pid), FIELD(si_uid), FIELD(si_status), FIELD(si_utime),
			    FIELD(si_stime), { 0 } },
		fault[] = { FIELD(si_addr), { 0 } },
		syscall[] = { FIELD(si_call_addr), FIELD(si_syscall), FIELD(si_arch), { 0 } },
		io[] = { FIELD(si_band), FIELD(si_fd), { 0 } };
	/* clang-format on */

	if (info->si_code <= SI_USER || info->si_code >= SI_KERNEL)
		return info->si_code == SI_SIGIO ? io : sent;
	switch (info->si_signo) {
	case SIGCHLD:
		return child;
	case SIGSYS:
		return syscall;
	case SIGBUS:
	case SIGFPE:
	case SIGILL:
	case SIGSEGV:
	case SIGTRAP:
		return fault;
	default:
		return io;
	}
}

static uint32_t get_field(const siginfo_t *info, struct field field)
{
	union {
		uint32_t narrow;
		uint64_t wide;
	} value;
	memcpy(&value, (const char *)info + field.offset, field.size);
	return field.size == sizeof(value.wide) ? (uint32_t)value.wide : value.narrow;
}

static void set_field(siginfo_t *info, struct field field, uint32_t narrow)
{
	uint64_t wide = narrow;
	memcpy((char *)info + field.offset, field.size == sizeof(wide) ? (void *)&wide : &narrow,
	       field.size);
}

struct program_siginfo siginfo_export(const siginfo_t *info, size_t word_size)
{
	struct program_siginfo program = { 0 };
	bool is_ours = word_size == sizeof(void *);
	memcpy(&program, info, is_ours ? sizeof(program) : HEADER_WORDS * sizeof(uint32_t));
	const struct field *fields = fields_of(info);
	for (size_t i = 0; !is_ours && fields[i].size != 0; i++)
		program.words[HEADER_WORDS + i] = get_field(info, fields[i]);
	return program;
}

siginfo_t siginfo_import(const struct program_siginfo *program, size_t word_size)
{
	siginfo_t info = { 0 };
	bool is_ours = word_size == sizeof(void *);
	memcpy(&info, program, is_ours ? sizeof(info) : HEADER_WORDS * sizeof(uint32_t));
	const struct field *fields = fields_of(&info);
	for (size_t i = 0; !is_ours && fields[i].size != 0; i++)
		set_field(&info, fields[i], program->words[HEADER_WORDS + i]);
	return info;
}
