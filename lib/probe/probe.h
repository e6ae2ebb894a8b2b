/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The text of a probe, taken apart:
 *
 *	[MODULE:]FUNCTION[@VERSION|@@VERSION|@plt][:entry|:return]
 *	[MODULE:]FUNCTION[@VERSION|@@VERSION]+OFFSET
 *	[MODULE:]FILE:LINE
 *	usdt:[MODULE:]PROVIDER:NAME
 */
#ifndef PROBE_PROBE_H
#define PROBE_PROBE_H

#include <stdint.h>

#include "probe/pattern.h"

enum probe_type {
	PROBE_FUNCTION,
	PROBE_PLT,
	PROBE_USDT,
	PROBE_LINE
};

/* Whether a number at the end is a LINE or an OFFSET, or part of a FUNCTION. */
enum probe_reading {
	PROBE_WITH_NUMBERS,
	PROBE_NAMES_ONLY
};

struct probe {
	enum probe_type type;
	struct pattern module;
	struct pattern provider;
	struct pattern name; /* or the FILE */
	struct pattern version;
	bool default_version; /* written with @@ */
	bool is_return;
	bool has_number; /* a LINE or an OFFSET was seen, even if the parse then failed */
	bool has_offset;
	uint64_t offset;
	uint32_t line;
	struct arena strings;
};

/* Fails with -EINVAL and the column at fault. Call probe_deinit() also after a failure. */
int probe_parse(struct probe *probe, const char *text, enum probe_reading reading);
void probe_deinit(struct probe *probe);

#endif
