/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/live/status.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/error.h"
#include "base/io.h"

/* Returns the last of the first `limit` numbers after a key. */
static uint64_t number_after(const char *text, const char *key, int base, int limit)
{
	const char *at = strstr(text, key);
	uint64_t number = 0;
	for (at = at != NULL ? at + strlen(key) : ""; *at == '\t' && limit > 0; limit--) {
		char *end;
		number = strtoull(at + 1, &end, base);
		at = end;
	}
	return number;
}

static bool has_second_number(const char *text, const char *key)
{
	const char *at = strstr(text, key);
	return at != NULL && at[strlen(key) + strspn(at + strlen(key), "0123456789")] == '\t';
}

/* The kernel escapes a newline in the command's name, so no key can be forged. */
void status_parse(const char *text, struct status *status)
{
	*status = (struct status){
		.permitted_caps = number_after(text, "\nCapPrm:", 16, 1),
		.effective_caps = number_after(text, "\nCapEff:", 16, 1),
		.bounding_caps = number_after(text, "\nCapBnd:", 16, 1),
		.pid = (pid_t)number_after(text, "\nTgid:", 10, 1),
		.inner_pid = (pid_t)number_after(text, "\nNStgid:", 10, INT_MAX),
		.inner_tid = (pid_t)number_after(text, "\nNSpid:", 10, INT_MAX),
		.has_inner_ids = has_second_number(text, "\nNSpid:\t"),
		.tracer = (pid_t)number_after(text, "\nTracerPid:", 10, 1),
		.has_seccomp = number_after(text, "\nSeccomp:", 10, 1) != 0,
		.seccomp_filters = (unsigned)number_after(text, "\nSeccomp_filters:", 10, 1),
		.no_new_privs = number_after(text, "\nNoNewPrivs:", 10, 1) != 0,
	};
	for (int kind = 0; kind < ID_KINDS; kind++) {
		status->uids[kind] = (uint32_t)number_after(text, "\nUid:", 10, kind + 1);
		status->gids[kind] = (uint32_t)number_after(text, "\nGid:", 10, kind + 1);
	}
}

int status_read(int folder, struct status *status)
{
	AUTO_CLOSE int fd = openat(folder, "status", O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return fail_errno("cannot read the status of a process");

	AUTO_FREE char *text = NULL;
	size_t size;
	int error = io_read_all(fd, MIB, &text, &size);
	if (error == 0)
		status_parse(text, status);
	return error;
}

/* The second field is the command's name, in parentheses, and may hold anything. */
const char *stat_field(const char *line, enum stat_field field)
{
	const char *at = strrchr(line, ')');
	for (unsigned number = 2; at != NULL && number < field; number++)
		at = strchr(at + 1, ' ');
	return at != NULL ? at + 1 : "";
}

uint64_t stat_number(const char *line, enum stat_field field)
{
	return strtoull(stat_field(line, field), NULL, 10);
}

size_t stat_word_size(const char *line)
{
	return stat_number(line, STAT_START_STACK) > UINT32_MAX ? 8 : 4;
}
