/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/truss/result.h"

#include <string.h>

/* These are the kernel's own, and in no header that it exports. A program may see the last. */
enum {
	ERESTARTSYS = 512,
	ERESTARTNOINTR = 513,
	ERESTARTNOHAND = 514,
	ERESTART_RESTARTBLOCK = 516,
	ENOTSUPP = 524
};

static const char *restart_name(int error)
{
	switch (error) {
	case ERESTARTSYS:
		return "ERESTARTSYS";
	case ERESTARTNOINTR:
		return "ERESTARTNOINTR";
	case ERESTARTNOHAND:
		return "ERESTARTNOHAND";
	case ERESTART_RESTARTBLOCK:
		return "ERESTART_RESTARTBLOCK";
	default:
		return NULL;
	}
}

bool error_is_restart(int error)
{
	return restart_name(error) != NULL;
}

void print_error(struct output *out, int error)
{
	const char *name = error == ENOTSUPP ? "ENOTSUPP" : strerrorname_np(error);
	if (name == NULL)
		name = restart_name(error);
	if (name != NULL)
		text_literal(out, name);
	else
		text_printf(out, "E%d", error);
}
