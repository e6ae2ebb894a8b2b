/* SPDX-License-Identifier: BSD-2-Clause */
/* Calls that make, run, await and describe processes, and those on identities and scheduling. */
#include "commands/truss/siginfo.h"
#include "commands/truss/table.h"

#include <limits.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define THREAD_NAME_SIZE 16
#define CPU_SET_SIZE	 128

/* In clone3() and unshare(), no signal shares the flags, and CLONE_NEWTIME takes one of its bits.
 */
static const struct type sharing_flags =
	NAMED(8, NOTATION_HEX, BIT(CLONE_VM), BIT(CLONE_FS), BIT(CLONE_FILES), BIT(CLONE_SIGHAND),
	      BIT(CLONE_PIDFD), BIT(CLONE_PTRACE), BIT(CLONE_VFORK), BIT(CLONE_PARENT),
	      BIT(CLONE_THREAD), BIT(CLONE_NEWNS), BIT(CLONE_SYSVSEM), BIT(CLONE_SETTLS),
	      BIT(CLONE_PARENT_SETTID), BIT(CLONE_CHILD_CLEARTID), BIT(CLONE_DETACHED),
	      BIT(CLONE_UNTRACED), BIT(CLONE_CHILD_SETTID), BIT(CLONE_NEWCGROUP), BIT(CLONE_NEWUTS),
	      BIT(CLONE_NEWIPC), BIT(CLONE_NEWUSER), BIT(CLONE_NEWPID), BIT(CLONE_NEWNET),
	      BIT(CLONE_IO), BIT(CLONE_NEWTIME), BIT(CLONE_CLEAR_SIGHAND), BIT(CLONE_INTO_CGROUP));

static void print_sharing_flags(const struct decoder *decoder, uint64_t bits)
{
	print_number(decoder, &sharing_flags, bits);
}

static void print_clone_flags(const struct decoder *decoder, uint64_t bits)
{
	int signal = (int)(bits & CSIGNAL);
	uint64_t flags = bits & ~(uint64_t)CSIGNAL;
	if (flags != 0)
		print_sharing_flags(decoder, flags);
	if (flags != 0 && signal != 0)
		text_char(decoder->out, '|');
	if (flags == 0 || signal != 0)
		text_signal(decoder->out, signal);
}

static void print_wait_status(const struct decoder *decoder, uint64_t bits)
{
	struct output *out = decoder->out;
	int status = (int)bits;
	if (WIFEXITED(status)) {
		text_literal(out, "exited with ");
		text_signed(out, WEXITSTATUS(status));
	} else if (WIFCONTINUED(status)) {
		text_literal(out, "continued");
	} else if (WIFSTOPPED(status)) {
		text_literal(out, "stopped by ");
		text_signal(out, WSTOPSIG(status));
	} else {
		text_literal(out, "killed by ");
		text_signal(out, WTERMSIG(status));
		if (WCOREDUMP(status))
			text_literal(out, " (core dumped)");
	}
}

/* A short name may lie right before memory that cannot be read. */
static bool print_thread_name(const struct decoder *decoder, const unsigned char *bytes,
			      size_t size)
{
	if (size < THREAD_NAME_SIZE && (size == 0 || memchr(bytes, '\0', size) == NULL))
		return false;
	print_characters(decoder, bytes, size);
	return true;
}

static bool print_cpus(const struct decoder *decoder, const unsigned char *bytes, size_t size)
{
	print_bits(decoder, bytes, size * CHAR_BIT, PROC_DATA_WHOLE);
	return true;
}

const struct type type_clone_flags = { .size = 4, .print_number = print_clone_flags };
const struct type type_wait_status = { .size = 4, .print_number = print_wait_status };

static const struct type namespaces = { .size = 4, .print_number = print_sharing_flags };
static const struct type clone_arguments = PART_OF_STRUCT(
	FIELD_OF(clone_args, flags, sharing_flags), FIELD_OF(clone_args, exit_signal, type_signal),
	FIELD_OF(clone_args, stack, type_hex64), FIELD_OF(clone_args, stack_size, type_uint64));

static const struct type status_cell = STRUCT(ELEMENT(type_wait_status));
static const struct type wait_options =
	FLAGS(BIT(WNOHANG), BIT(WEXITED), BIT(WSTOPPED), BIT(WCONTINUED), BIT(WNOWAIT),
	      BIT(__WNOTHREAD), BIT(__WALL), BIT(__WCLONE));
static const struct type wait_subject = ENUM(IS(P_ALL), IS(P_PID), IS(P_PGID), IS(P_PIDFD));
static const struct type usage =
	PART_OF_STRUCT(FIELD(ru_utime, type_timeval), FIELD(ru_stime, type_timeval));
static const struct type usage_subject =
	ENUM(IS(RUSAGE_SELF), IS(RUSAGE_CHILDREN), IS(RUSAGE_THREAD));

static const struct type resource =
	ENUM(IS(RLIMIT_CPU), IS(RLIMIT_FSIZE), IS(RLIMIT_DATA), IS(RLIMIT_STACK), IS(RLIMIT_CORE),
	     IS(RLIMIT_RSS), IS(RLIMIT_NPROC), IS(RLIMIT_NOFILE), IS(RLIMIT_MEMLOCK), IS(RLIMIT_AS),
	     IS(RLIMIT_LOCKS), IS(RLIMIT_SIGPENDING), IS(RLIMIT_MSGQUEUE), IS(RLIMIT_NICE),
	     IS(RLIMIT_RTPRIO), IS(RLIMIT_RTTIME));
static const struct type limit = NAMED(SIZE_OF_LONG, NOTATION_UNSIGNED, IS(RLIM_INFINITY));
static const struct type limit64 = NAMED(8, NOTATION_UNSIGNED, IS(RLIM_INFINITY));
static const struct type limits = STRUCT(FIELD(rlim_cur, limit), FIELD(rlim_max, limit));
static const struct type limits64 = STRUCT(FIELD(rlim_cur, limit64), FIELD(rlim_max, limit64));

static const struct type cpu_set = { .size = CPU_SET_SIZE, .print_bytes = print_cpus };
static const struct type id_cell = STRUCT(ELEMENT(type_id));
static const struct type priority_subject = ENUM(IS(PRIO_PROCESS), IS(PRIO_PGRP), IS(PRIO_USER));
static const struct type policy =
	FLAGS(UNDER(0xff, SCHED_NORMAL), UNDER(0xff, SCHED_FIFO), UNDER(0xff, SCHED_RR),
	      UNDER(0xff, SCHED_BATCH), UNDER(0xff, SCHED_IDLE), UNDER(0xff, SCHED_DEADLINE),
	      BIT(SCHED_RESET_ON_FORK));

static const struct type thread_name = { .size = THREAD_NAME_SIZE,
					 .print_bytes = print_thread_name };
static const struct type seccomp_operation =
	ENUM(IS(SECCOMP_SET_MODE_STRICT), IS(SECCOMP_SET_MODE_FILTER), IS(SECCOMP_GET_ACTION_AVAIL),
	     IS(SECCOMP_GET_NOTIF_SIZES));

static const struct variants prctl_options = VARIANTS(
	CASE(PR_SET_NAME, IN(thread_name)), CASE(PR_GET_NAME, OUT(thread_name)),
	CASE(PR_SET_PDEATHSIG, SIGNAL), CASE(PR_GET_PDEATHSIG, OUT(type_int_cell)),
	CASE(PR_SET_DUMPABLE, SIZE), CASE(PR_GET_DUMPABLE, VOID), CASE(PR_SET_KEEPCAPS, SIZE),
	CASE(PR_GET_KEEPCAPS, VOID), CASE(PR_SET_SECCOMP, SIZE, ADDR), CASE(PR_GET_SECCOMP, VOID),
	CASE(PR_CAPBSET_READ, SIZE), CASE(PR_CAPBSET_DROP, SIZE),
	CASE(PR_CAP_AMBIENT, SIZE, SIZE, HEX, HEX), CASE(PR_SET_SECUREBITS, HEX),
	CASE(PR_GET_SECUREBITS, VOID), CASE(PR_SET_TIMERSLACK, SIZE), CASE(PR_GET_TIMERSLACK, VOID),
	CASE(PR_SET_CHILD_SUBREAPER, SIZE), CASE(PR_GET_CHILD_SUBREAPER, OUT(type_int_cell)),
	CASE(PR_SET_NO_NEW_PRIVS, SIZE, HEX, HEX, HEX),
	CASE(PR_GET_NO_NEW_PRIVS, HEX, HEX, HEX, HEX),
	CASE(PR_SET_THP_DISABLE, SIZE, HEX, HEX, HEX), CASE(PR_GET_THP_DISABLE, HEX, HEX, HEX, HEX),
	CASE(PR_SET_PTRACER, PID), CASE(PR_SET_MM, SIZE, HEX, HEX, HEX),
	CASE(PR_SET_VMA, SIZE, ADDR, SIZE, ADDR));

static const struct type ptrace_request = NAMED(
	SIZE_OF_LONG, NOTATION_HEX, IS(PTRACE_TRACEME), IS(PTRACE_PEEKTEXT), IS(PTRACE_PEEKDATA),
	IS(PTRACE_PEEKUSER), IS(PTRACE_POKETEXT), IS(PTRACE_POKEDATA), IS(PTRACE_POKEUSER),
	IS(PTRACE_CONT), IS(PTRACE_KILL), IS(PTRACE_SINGLESTEP), IS(PTRACE_ATTACH),
	IS(PTRACE_DETACH), IS(PTRACE_SYSCALL), IS(PTRACE_SETOPTIONS), IS(PTRACE_GETEVENTMSG),
	IS(PTRACE_GETSIGINFO), IS(PTRACE_SETSIGINFO), IS(PTRACE_GETREGSET), IS(PTRACE_SETREGSET),
	IS(PTRACE_SEIZE), IS(PTRACE_INTERRUPT), IS(PTRACE_LISTEN), IS(PTRACE_GET_SYSCALL_INFO));

const struct row process_rows[] = {
	CALL(fork, VOID),
	CALL(vfork, VOID),
	CALL(clone, NUMBER(type_clone_flags), ADDR, ADDR, ADDR, ADDR),
	CALL(clone3, IN(clone_arguments), SIZE),
	CALL(execve, PATH, STRINGS, ADDR),
	CALL(execveat, DIRFD, PATH, STRINGS, ADDR, NUMBER(type_at_flags)),
	CALL(exit, INT),
	CALL(exit_group, INT),
	CALL(wait4, PID, OUT_IF_ANY(status_cell), NUMBER(wait_options), OUT_IF_ANY(usage)),
	CALL(waitpid, PID, OUT_IF_ANY(status_cell), NUMBER(wait_options)),
	CALL(waitid, NUMBER(wait_subject), PID, OUT(type_siginfo), NUMBER(wait_options), ADDR),
	CALL(pidfd_open, PID, HEX32),
	CALL(pidfd_getfd, FD, FD, HEX32),
	CALL(unshare, NUMBER(namespaces)),
	CALL(setns, FD, NUMBER(namespaces)),
	CALL(listns, ADDR, ADDR, SIZE, HEX32),

	CALL(prctl, SWITCH(type_int, prctl_options), HEX, HEX, HEX, HEX),
	CALL_RETURNING(type_hex32, personality, HEX32),
	CALL(seccomp, NUMBER(seccomp_operation), HEX32, ADDR),
	CALL(ptrace, NUMBER(ptrace_request), PID, ADDR, HEX),
	CALL(kcmp, PID, PID, INT, HEX, HEX),
	CALL(set_tid_address, ADDR),
	CALL(rseq, ADDR, UINT, HEX32, HEX32),
	CALL(rseq_slice_yield, VOID),
	CALL(getrusage, NUMBER(usage_subject), OUT(usage)),
	CALL(getrlimit, NUMBER(resource), OUT(limits)),
	CALL(ugetrlimit, NUMBER(resource), OUT(limits)),
	CALL(setrlimit, NUMBER(resource), IN(limits)),
	CALL(prlimit64, PID, NUMBER(resource), IN(limits64), OUT(limits64)),

	CALL(getpid, VOID),
	CALL(getppid, VOID),
	CALL(gettid, VOID),
	CALL(getpgrp, VOID),
	CALL(getpgid, PID),
	CALL(setpgid, PID, PID),
	CALL(getsid, PID),
	CALL(setsid, VOID),
	CALL_RETURNING(type_uint, getuid, VOID),
	CALL_RETURNING(type_uint, geteuid, VOID),
	CALL_RETURNING(type_uint, getgid, VOID),
	CALL_RETURNING(type_uint, getegid, VOID),
	CALL(getresuid, OUT(id_cell), OUT(id_cell), OUT(id_cell)),
	CALL(getresgid, OUT(id_cell), OUT(id_cell), OUT(id_cell)),
	CALL(getgroups, INT, OUT_ARRAY(type_id, 0)),
	CALL(setuid, ID),
	CALL(setgid, ID),
	CALL(setreuid, ID, ID),
	CALL(setregid, ID, ID),
	CALL(setresuid, ID, ID, ID),
	CALL(setresgid, ID, ID, ID),
	CALL_RETURNING(type_uint, setfsuid, ID),
	CALL_RETURNING(type_uint, setfsgid, ID),
	CALL(setgroups, INT, IN_ARRAY(type_id, 0)),
	CALL(capget, ADDR, ADDR),
	CALL(capset, ADDR, ADDR),

	CALL(sched_yield, VOID),
	CALL(nice, INT),
	CALL(getpriority, NUMBER(priority_subject), INT),
	CALL(setpriority, NUMBER(priority_subject), INT, INT),
	CALL(ioprio_get, INT, INT),
	CALL(ioprio_set, INT, INT, HEX32),
	CALL(getcpu, OUT(type_int_cell), OUT(type_int_cell), ADDR),
	CALL(sched_getaffinity, PID, UINT, ADDR),
	CALL(sched_setaffinity, PID, UINT, IN_SIZED(cpu_set, 1)),
	CALL_RETURNING(policy, sched_getscheduler, PID),
	CALL(sched_setscheduler, PID, NUMBER(policy), IN(type_int_cell)),
	CALL(sched_getparam, PID, OUT(type_int_cell)),
	CALL(sched_setparam, PID, IN(type_int_cell)),
	CALL(sched_getattr, PID, ADDR, UINT, HEX32),
	CALL(sched_setattr, PID, ADDR, HEX32),
	CALL(sched_get_priority_max, NUMBER(policy)),
	CALL(sched_get_priority_min, NUMBER(policy)),
	CALL(sched_rr_get_interval, PID, OUT(type_timespec)),
	{ 0 },
};
