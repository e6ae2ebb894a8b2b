/* SPDX-License-Identifier: BSD-2-Clause */
/* Calls on clocks, timers and files' times. */
#include "commands/truss/table.h"

#include <sys/stat.h>
#include <sys/time.h>
#include <sys/timerfd.h>

static const struct type seconds = { .size = SIZE_OF_TIME };

static const struct type nanosecond_count =
	NAMED(SIZE_OF_POINTER, NOTATION_SIGNED, IS(UTIME_NOW), IS(UTIME_OMIT));

/* In a 64-bit time of a 32-bit program, the upper half of the nanoseconds is padding. */
static void print_nanoseconds(const struct decoder *decoder, uint64_t bits)
{
	print_number(decoder, &nanosecond_count, bits);
}

static const struct type nanoseconds = { .size = SIZE_OF_TIME, .print_number = print_nanoseconds };
static const struct type nanoseconds64 = { .size = 8, .print_number = print_nanoseconds };

const struct type type_timespec = STRUCT(FIELD(tv_sec, seconds), FIELD(tv_nsec, nanoseconds));
const struct type type_timespec64 =
	STRUCT(FIELD(tv_sec, type_int64), FIELD(tv_nsec, nanoseconds64));
const struct type type_timeval = STRUCT(FIELD(tv_sec, type_long), FIELD(tv_usec, type_long));

const struct type type_clock =
	ENUM(IS(CLOCK_REALTIME), IS(CLOCK_MONOTONIC), IS(CLOCK_PROCESS_CPUTIME_ID),
	     IS(CLOCK_THREAD_CPUTIME_ID), IS(CLOCK_MONOTONIC_RAW), IS(CLOCK_REALTIME_COARSE),
	     IS(CLOCK_MONOTONIC_COARSE), IS(CLOCK_BOOTTIME), IS(CLOCK_REALTIME_ALARM),
	     IS(CLOCK_BOOTTIME_ALARM), IS(CLOCK_TAI));

static const struct type seconds_cell = STRUCT(ELEMENT(seconds));
static const struct type itimerspec =
	STRUCT(FIELD(it_interval, type_timespec), FIELD(it_value, type_timespec));
static const struct type itimerval =
	STRUCT(FIELD(it_interval, type_timeval), FIELD(it_value, type_timeval));
static const struct type utimbuf = STRUCT(FIELD(actime, seconds), FIELD(modtime, seconds));
static const struct type timeval_pair = STRUCT(ELEMENT(type_timeval), ELEMENT(type_timeval));
static const struct type timespec_pair = STRUCT(ELEMENT(type_timespec), ELEMENT(type_timespec));
static const struct type interval_timer =
	ENUM(IS(ITIMER_REAL), IS(ITIMER_VIRTUAL), IS(ITIMER_PROF));
static const struct type timer_flags = FLAGS(BIT(TIMER_ABSTIME));
static const struct type timerfd_flags = FLAGS(BIT(TFD_NONBLOCK), BIT(TFD_CLOEXEC));
static const struct type timerfd_set_flags =
	FLAGS(BIT(TFD_TIMER_ABSTIME), BIT(TFD_TIMER_CANCEL_ON_SET));

const struct row time_rows[] = {
	CALL(time, OUT(seconds_cell)),
	CALL(stime, IN(seconds_cell)),
	CALL(gettimeofday, OUT(type_timeval), ADDR),
	CALL(settimeofday, IN(type_timeval), ADDR),
	CALL(clock_gettime, CLOCK, OUT(type_timespec)),
	CALL(clock_settime, CLOCK, IN(type_timespec)),
	CALL(clock_getres, CLOCK, OUT(type_timespec)),
	CALL(clock_adjtime, CLOCK, ADDR),
	CALL(adjtimex, ADDR),
	CALL(times, ADDR),

	CALL(nanosleep, IN(type_timespec), ADDR),
	CALL(clock_nanosleep, CLOCK, NUMBER(timer_flags), IN(type_timespec), ADDR),
	CALL(alarm, UINT),
	CALL(getitimer, NUMBER(interval_timer), OUT(itimerval)),
	CALL(setitimer, NUMBER(interval_timer), IN(itimerval), OUT(itimerval)),
	CALL(timer_create, CLOCK, ADDR, OUT(type_int_cell)),
	CALL(timer_settime, INT, NUMBER(timer_flags), IN(itimerspec), OUT(itimerspec)),
	CALL(timer_gettime, INT, OUT(itimerspec)),
	CALL(timer_getoverrun, INT),
	CALL(timer_delete, INT),
	CALL(timerfd_create, CLOCK, NUMBER(timerfd_flags)),
	CALL(timerfd_settime, FD, NUMBER(timerfd_set_flags), IN(itimerspec), OUT(itimerspec)),
	CALL(timerfd_gettime, FD, OUT(itimerspec)),

	CALL(utime, PATH, IN(utimbuf)),
	CALL(utimes, PATH, IN(timeval_pair)),
	CALL(futimesat, DIRFD, PATH, IN(timeval_pair)),
	CALL(utimensat, DIRFD, PATH, IN(timespec_pair), NUMBER(type_at_flags)),
	{ 0 },
};
