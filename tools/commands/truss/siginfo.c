/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/truss/siginfo.h"

#include "commands/truss/table.h"

#include <signal.h>
#include <string.h>

#define CODE_OFFSET (2 * sizeof(int))
#define HEAD_SIZE   (3 * sizeof(int))

static const struct type common_code =
	ENUM(IS(SI_USER), IS(SI_KERNEL), IS(SI_QUEUE), IS(SI_TIMER), IS(SI_MESGQ), IS(SI_ASYNCIO),
	     IS(SI_SIGIO), IS(SI_TKILL), IS(SI_ASYNCNL));
static const struct type child_code = ENUM(IS(CLD_EXITED), IS(CLD_KILLED), IS(CLD_DUMPED),
					   IS(CLD_TRAPPED), IS(CLD_STOPPED), IS(CLD_CONTINUED));
static const struct type segv_code =
	ENUM(IS(SEGV_MAPERR), IS(SEGV_ACCERR), IS(SEGV_BNDERR), IS(SEGV_PKUERR));
static const struct type bus_code =
	ENUM(IS(BUS_ADRALN), IS(BUS_ADRERR), IS(BUS_OBJERR), IS(BUS_MCEERR_AR), IS(BUS_MCEERR_AO));
static const struct type ill_code =
	ENUM(IS(ILL_ILLOPC), IS(ILL_ILLOPN), IS(ILL_ILLADR), IS(ILL_ILLTRP), IS(ILL_PRVOPC),
	     IS(ILL_PRVREG), IS(ILL_COPROC), IS(ILL_BADSTK));
static const struct type fpe_code =
	ENUM(IS(FPE_INTDIV), IS(FPE_INTOVF), IS(FPE_FLTDIV), IS(FPE_FLTOVF), IS(FPE_FLTUND),
	     IS(FPE_FLTRES), IS(FPE_FLTINV), IS(FPE_FLTSUB));
static const struct type trap_code =
	ENUM(IS(TRAP_BRKPT), IS(TRAP_TRACE), IS(TRAP_BRANCH), IS(TRAP_HWBKPT));
static const struct type poll_code =
	ENUM(IS(POLL_IN), IS(POLL_OUT), IS(POLL_MSG), IS(POLL_ERR), IS(POLL_PRI), IS(POLL_HUP));

/* The members of the union that follows the head. */
static const struct type sender = STRUCT(FIELD(si_pid, type_int), FIELD(si_uid, type_uint));
static const struct type queued =
	STRUCT(FIELD(si_pid, type_int), FIELD(si_uid, type_uint), FIELD(si_int, type_int));
static const struct type timer = STRUCT(FIELD(si_timerid, type_int), FIELD(si_overrun, type_int));
static const struct type child_exit =
	STRUCT(FIELD(si_pid, type_int), FIELD(si_uid, type_uint), FIELD(si_status, type_int));
static const struct type child_signal =
	STRUCT(FIELD(si_pid, type_int), FIELD(si_uid, type_uint), FIELD(si_status, type_signal));
static const struct type fault = STRUCT(FIELD(si_addr, type_address));
static const struct type readiness = STRUCT(HIDDEN(type_size_t), FIELD(si_fd, type_int));
static const struct type refused_call =
	STRUCT(FIELD(si_call_addr, type_address), FIELD(si_syscall, type_int));

struct cause {
	const struct type *code;
	const struct type *details; /* or NULL */
};

/* A positive code is the kernel's own, and its meaning depends on the signal. */
static struct cause cause_of(int signal, int code)
{
	if (code == SI_KERNEL)
		return (struct cause){ &common_code, NULL };
	if (code == SI_TIMER)
		return (struct cause){ &common_code, &timer };
	if (code == SI_SIGIO)
		return (struct cause){ &common_code, &readiness };
	if (code <= 0)
		return (struct cause){ &common_code, code == SI_QUEUE ? &queued : &sender };

	switch (signal) {
	case SIGCHLD:
		return (struct cause){ &child_code,
				       code == CLD_EXITED ? &child_exit : &child_signal };
	case SIGSEGV:
		return (struct cause){ &segv_code, &fault };
	case SIGBUS:
		return (struct cause){ &bus_code, &fault };
	case SIGILL:
		return (struct cause){ &ill_code, &fault };
	case SIGFPE:
		return (struct cause){ &fpe_code, &fault };
	case SIGTRAP:
		return (struct cause){ &trap_code, &fault };
	case SIGIO:
		return (struct cause){ &poll_code, &readiness };
	case SIGSYS:
		return (struct cause){ &type_int, &refused_call };
	default:
		return (struct cause){ &type_int, NULL };
	}
}

bool print_siginfo(const struct decoder *decoder, const unsigned char *bytes, size_t size)
{
	if (size < SIGINFO_PREFIX_SIZE)
		return false;
	int signal = (int)load_number(bytes, sizeof(int));
	int code = (int)load_number(bytes + CODE_OFFSET, sizeof(int));

	/* waitid() clears it if no child has changed. */
	if (signal == 0) {
		text_literal(decoder->out, "{}");
		return true;
	}

	struct cause cause = cause_of(signal, code);
	text_literal(decoder->out, "{si_signo=");
	text_signal(decoder->out, signal);
	text_literal(decoder->out, ", si_code=");
	print_number(decoder, cause.code, (uint32_t)code);
	if (cause.details != NULL) {
		/* The union is aligned as a pointer is. */
		size_t offset = HEAD_SIZE + HEAD_SIZE % decoder->model->pointer_size;
		text_literal(decoder->out, ", ");
		print_fields(decoder, cause.details, bytes + offset);
	}
	text_char(decoder->out, '}');
	return true;
}
