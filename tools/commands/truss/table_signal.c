/* SPDX-License-Identifier: BSD-2-Clause */
/* Calls that send, block, handle and await signals. */
#include "commands/truss/siginfo.h"
#include "commands/truss/table.h"

#include <signal.h>
#include <sys/signalfd.h>

/* The C library keeps this flag to itself. */
#define SA_RESTORER 0x04000000

static void print_signal_number(const struct decoder *decoder, uint64_t bits)
{
	text_signal(decoder->out, (int)bits);
}

/* A set that has most signals is shown by those that it lacks, as ~[SIGKILL SIGSTOP]. */
static void print_set(const struct decoder *decoder, uint64_t bits)
{
	if (__builtin_popcountll(bits) > 32) {
		text_char(decoder->out, '~');
		bits = ~bits;
	}
	text_char(decoder->out, '[');
	while (bits != 0) {
		text_signal(decoder->out, __builtin_ctzll(bits) + 1);
		bits &= bits - 1;
		if (bits != 0)
			text_char(decoder->out, ' ');
	}
	text_char(decoder->out, ']');
}

const struct type type_signal = { .size = 4, .print_number = print_signal_number };
const struct type type_sigset = { .size = 8, .alignment = 4, .print_number = print_set };
const struct type type_siginfo = { .size = SIGINFO_PREFIX_SIZE, .print_bytes = print_siginfo };
static const struct type old_sigset = { .size = 4, .print_number = print_set };

static const struct type handler = NAMED(
	SIZE_OF_POINTER, NOTATION_HEX, { 0, UINT64_MAX, "SIG_DFL" }, { 1, UINT64_MAX, "SIG_IGN" });

static const struct type known_action_flags = FLAGS(
	BIT(SA_RESTORER), BIT(SA_ONSTACK), BIT(SA_RESTART), BIT(SA_INTERRUPT), BIT(SA_NODEFER),
	BIT(SA_RESETHAND), BIT(SA_SIGINFO), BIT(SA_NOCLDSTOP), BIT(SA_NOCLDWAIT));

/* The C library sign-extends an int to fill the field, whose upper half the kernel ignores. */
static void print_action_flags(const struct decoder *decoder, uint64_t bits)
{
	print_number(decoder, &known_action_flags, bits);
}

static const struct type action_flags = { .size = SIZE_OF_POINTER,
					  .print_number = print_action_flags };

/* <signal.h> defines sa_handler as a macro. */
static const struct type action =
	STRUCT({ .name = "sa_handler", .type = &handler }, FIELD(sa_flags, action_flags),
	       HIDDEN(type_address), FIELD(sa_mask, type_sigset));
static const struct type old_action =
	STRUCT({ .name = "sa_handler", .type = &handler }, FIELD(sa_mask, old_sigset),
	       FIELD(sa_flags, action_flags));

static const struct type mask_change = ENUM(IS(SIG_BLOCK), IS(SIG_UNBLOCK), IS(SIG_SETMASK));
static const struct type stack_flags = FLAGS(BIT(SS_ONSTACK), BIT(SS_DISABLE));
static const struct type stack = STRUCT(FIELD(ss_sp, type_address), FIELD(ss_flags, stack_flags),
					FIELD(ss_size, type_size_t));
static const struct type signalfd_flags = FLAGS(BIT(SFD_NONBLOCK), BIT(SFD_CLOEXEC));

const struct row signal_rows[] = {
	CALL(kill, PID, SIGNAL),
	CALL(tkill, PID, SIGNAL),
	CALL(tgkill, PID, PID, SIGNAL),
	CALL(rt_sigqueueinfo, PID, SIGNAL, IN(type_siginfo)),
	CALL(rt_tgsigqueueinfo, PID, PID, SIGNAL, IN(type_siginfo)),
	CALL(pidfd_send_signal, FD, SIGNAL, IN(type_siginfo), HEX32),

	CALL(rt_sigaction, SIGNAL, IN(action), OUT(action), SIZE),
	CALL(rt_sigprocmask, NUMBER(mask_change), IN(type_sigset), OUT(type_sigset), SIZE),
	CALL(rt_sigpending, OUT(type_sigset), SIZE),
	CALL(rt_sigsuspend, IN(type_sigset), SIZE),
	CALL(rt_sigtimedwait, IN(type_sigset), OUT(type_siginfo), IN(type_timespec), SIZE),
	CALL(rt_sigreturn, VOID),
	CALL(sigaltstack, IN(stack), OUT(stack)),
	CALL(signalfd, FD, IN(type_sigset), SIZE),
	CALL(signalfd4, FD, IN(type_sigset), SIZE, NUMBER(signalfd_flags)),
	CALL(pause, VOID),
	CALL(restart_syscall, VOID),

	CALL_RETURNING(handler, signal, SIGNAL, NUMBER(handler)),
	CALL(sigaction, SIGNAL, IN(old_action), OUT(old_action)),
	CALL(sigprocmask, NUMBER(mask_change), IN(old_sigset), OUT(old_sigset)),
	CALL(sigpending, OUT(old_sigset)),
	CALL(sigsuspend, INT, INT, NUMBER(old_sigset)),
	CALL(sigreturn, VOID),
	CALL_RETURNING(old_sigset, sgetmask, VOID),
	CALL_RETURNING(old_sigset, ssetmask, NUMBER(old_sigset)),
	{ 0 },
};
