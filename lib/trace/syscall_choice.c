/* SPDX-License-Identifier: BSD-2-Clause */
/* Turning the client's choice of system calls into plans. */
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "trace/syscalls.h"

void syscall_choice_deinit(struct syscall_choice *choice)
{
	free(choice->plans);
	free(choice->wishes);
}

static bool is_list(const struct proc_copy *copy)
{
	return copy->kind == PROC_COPY_STRINGS || copy->kind == PROC_COPY_IOVEC ||
	       copy->kind == PROC_COPY_MSGHDR;
}

static int check_copy(const struct proc_copy *copy, size_t arg)
{
	if (copy->kind > PROC_COPY_MSGHDR || copy->at_exit > PROC_COPY_AT_BOTH)
		return fail(ENOTSUP, "this version does not know the copy of argument %zu", arg);
	if (copy->max > PROC_MAX_COPY)
		return fail(EINVAL, "at most %d bytes can be copied of argument %zu", PROC_MAX_COPY,
			    arg);
	if (copy->count_arg >= PROC_MAX_ARGS || copy->if_arg >= PROC_MAX_ARGS)
		return fail(EINVAL, "the copy of argument %zu names one that no call has", arg);
	if ((copy->kind == PROC_COPY_RESULT && copy->at_exit != PROC_COPY_AT_EXIT) ||
	    (is_list(copy) && copy->at_exit == PROC_COPY_AT_BOTH))
		return fail(EINVAL, "the copy of argument %zu cannot be made at that time", arg);
	return 0;
}

/* The kernel engine needs the exit to read what was not in memory at the entry. */
static void choose(struct syscall_choice *choice, enum proc_abi abi, size_t number,
		   const struct proc_syscall_options *options)
{
	struct syscall_plan *plan = &choice->plans->of[abi][number];
	struct syscall_wish *wish = &choice->wishes[abi][number];
	if (wish->flags == 0) {
		memcpy(plan->copies, options->copies, sizeof(plan->copies));
		wish->cookie = options->cookie;

		/* The exit overwrites a message's header, which has the room for its name. */
		for (struct proc_copy *copy = plan->copies; copy < plan->copies + PROC_MAX_ARGS;
		     copy++)
			if (copy->kind == PROC_COPY_MSGHDR && copy->at_exit == PROC_COPY_AT_EXIT)
				copy->at_exit = PROC_COPY_AT_BOTH;
	}
	wish->flags |= options->flags;

	bool has_copies = false;
	for (size_t i = 0; i < PROC_MAX_ARGS; i++)
		has_copies |= plan->copies[i].kind != PROC_COPY_NONE;
	plan->flags = PLAN_RECORDED |
		      (has_copies || (wish->flags & PROC_SYSCALL_EXIT) != 0 ? PLAN_EXIT : 0) |
		      ((wish->flags & PROC_SYSCALL_STACK) != 0 ? PLAN_STACK : 0);
	choice->want_stacks |= (plan->flags & PLAN_STACK) != 0;
}

static bool matches(const char *glob, enum proc_abi abi, long number)
{
	char digits[sizeof("-9223372036854775808")];
	const char *name = syscall_name(abi, number);
	if (name == NULL)
		snprintf(digits, sizeof(digits), "%ld", number);
	return fnmatch(glob, name != NULL ? name : digits, 0) == 0;
}

static int choose_in_abi(struct syscall_choice *choice, enum proc_abi abi, const char *glob,
			 const struct proc_syscall_options *options)
{
	long first = 0;
	long last = PROC_MAX_SYSCALLS;
	if (strpbrk(glob, "*?[\\") == NULL) {
		char *end;
		first = strtol(glob, &end, 10);
		last = first = *end != '\0' ? syscall_number(abi, glob) : first;
	}

	int count = 0;
	for (long number = MAX(first, 0); number <= MIN(last, PROC_MAX_SYSCALLS); number++) {
		if (matches(glob, abi, number)) {
			choose(choice, abi, (size_t)number, options);
			count++;
		}
	}
	return count;
}

int syscall_choice_add(struct syscall_choice *choice, const char *glob,
		       const struct proc_syscall_options *options)
{
	for (size_t i = 0; i < PROC_MAX_ARGS; i++) {
		int error = check_copy(&options->copies[i], i);
		if (error < 0)
			return error;
	}
	if (choice->wishes == NULL)
		choice->wishes = calloc(ABI_COUNT, sizeof(*choice->wishes));
	if (choice->plans == NULL && choice->wishes != NULL)
		choice->plans = calloc(1, sizeof(*choice->plans));
	if (choice->plans == NULL)
		return fail_memory();

	int count = 0;
	for (enum proc_abi abi = 0; abi < ABI_COUNT; abi++)
		if (options->abis == 0 || (options->abis >> abi & 1) != 0)
			count += choose_in_abi(choice, abi, glob, options);
	return count;
}
