/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/trace/syscalls.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#define DIGITS_SIZE 24

bool is_syscall_probe(const char *text)
{
	return strncmp(text, SYSCALL_PREFIX, strlen(SYSCALL_PREFIX)) == 0;
}

bool syscall_pattern_init(struct syscall_pattern *pattern, const char *text)
{
	text += strlen(SYSCALL_PREFIX);
	const char *position = strchrnul(text, ':');
	bool is_exit = strcmp(position, RETURN_SUFFIX) == 0;
	if (position == text || (*position != '\0' && !is_exit && strcmp(position, ":entry") != 0))
		return false;
	pattern->glob = must(strndup(text, (size_t)(position - text)));
	pattern->is_exit = is_exit;
	return true;
}

void syscall_pattern_deinit(struct syscall_pattern *pattern)
{
	free(pattern->glob);
}

/* A call that is newer than the library goes by its number. */
static const char *name_or_number(const char *name, long number, char digits[DIGITS_SIZE])
{
	if (name != NULL)
		return name;
	snprintf(digits, DIGITS_SIZE, "%ld", number);
	return digits;
}

bool syscall_pattern_matches_program(const struct syscall_pattern *pattern,
				     const struct proc_processor *processor)
{
	for (long number = 0; number < PROC_MAX_SYSCALLS; number++) {
		char digits[DIGITS_SIZE];
		const char *name = proc_abi_syscall_name(processor->syscall_abi, number);
		if (fnmatch(pattern->glob, name_or_number(name, number, digits), 0) == 0)
			return true;
	}
	return false;
}

static bool matches_named_call(const struct syscall_pattern *pattern, enum proc_abi abi)
{
	for (long number = 0; number < PROC_MAX_SYSCALLS; number++) {
		const char *name = proc_abi_syscall_name(abi, number);
		if (name != NULL && fnmatch(pattern->glob, name, 0) == 0)
			return true;
	}
	return false;
}

bool syscall_pattern_matches_any_abi(const struct syscall_pattern *pattern,
				     const struct proc_processor *processor)
{
	uint64_t abis = processor->syscall_abis;
	for (enum proc_abi abi = 0; abis != 0; abi++, abis >>= 1)
		if ((abis & 1) != 0 && matches_named_call(pattern, abi))
			return true;
	return false;
}

bool syscall_pattern_matches_call(const struct syscall_pattern *pattern,
				  const struct proc_syscall_id *id)
{
	char digits[DIGITS_SIZE];
	return fnmatch(pattern->glob, name_or_number(id->name, id->number, digits), 0) == 0;
}
