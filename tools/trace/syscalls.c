/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/syscalls.h"

#include <fnmatch.h>
#include <string.h>

#define PREFIX "syscall:"

bool is_syscall_probe(const char *text)
{
	return strncmp(text, PREFIX, strlen(PREFIX)) == 0;
}

int syscalls_select(struct syscalls *syscalls, struct proc_handle *handle, struct probes *probes,
		    const char *text)
{
	text += strlen(PREFIX);
	const char *position = strchrnul(text, ':');
	bool is_exit = strcmp(position, ":return") == 0;
	if (position == text || (*position != '\0' && !is_exit && strcmp(position, ":entry") != 0))
		return -1;

	AUTO_FREE char *glob = must(strndup(text, (size_t)(position - text)));
	struct probe **table = is_exit ? syscalls->exits : syscalls->entries;
	int count = 0;
	for (int number = 0; number < PROC_MAX_SYSCALLS; number++) {
		/* A call that is newer than the library goes by its number. */
		char digits[16];
		snprintf(digits, sizeof(digits), "%d", number);
		const char *name = proc_syscall_name(handle, number);
		name = name != NULL ? name : digits;
		if (fnmatch(glob, name, 0) != 0)
			continue;
		table[number] = probe_of_syscall(probes, name, is_exit);
		syscalls->stops |= is_exit ? PROC_STOP_SYSEXIT : PROC_STOP_SYSENTRY;
		count++;
	}
	return count;
}

struct probe *syscalls_find(const struct syscalls *syscalls, long number, bool is_exit)
{
	if (number < 0 || number >= PROC_MAX_SYSCALLS)
		return NULL;
	return is_exit ? syscalls->exits[number] : syscalls->entries[number];
}
