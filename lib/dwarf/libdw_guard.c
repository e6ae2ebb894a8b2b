/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/libdw_guard.h"

#include <setjmp.h>

#include "base/error.h"

static _Thread_local jmp_buf *innermost;

__attribute__((noreturn)) static void jump_to_guard(void)
{
	longjmp(*innermost, 1);
}

void libdw_guard(Dwarf *dwarf)
{
	dwarf_new_oom_handler(dwarf, jump_to_guard);
}

/* Some failed allocations in libdw just fail the call, as absent data does. errno tells which. */
static int run_and_check(int (*run)(void *arg), void *arg)
{
	dwarf_errno();
	errno = 0;
	int result = run(arg);
	return errno == ENOMEM && dwarf_errno() != 0 ? fail_memory() : result;
}

int libdw_guarded(int (*run)(void *arg), void *arg)
{
	jmp_buf here;
	jmp_buf *outer = innermost;
	innermost = &here;
	if (setjmp(here) != 0) {
		innermost = outer;
		return fail_memory();
	}
	int result = run_and_check(run, arg);
	innermost = outer;
	return result;
}
