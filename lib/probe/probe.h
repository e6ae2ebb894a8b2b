/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The text of a probe, taken apart:
 *
 *	[MODULE:]FUNCTION[@VERSION|@@VERSION|@plt][:entry|:return]
 *	usdt:[MODULE:]PROVIDER:NAME
 */
#ifndef PROBE_PROBE_H
#define PROBE_PROBE_H

#include "probe/pattern.h"

enum probe_type {
	PROBE_FUNCTION,
	PROBE_PLT,
	PROBE_USDT
};

struct probe {
	enum probe_type type;
	struct pattern module;
	struct pattern provider;
	struct pattern name;
	struct pattern version;
	bool default_version; /* written with @@ */
	bool is_return;
	struct arena strings;
};

/* Fails with -EINVAL and the column at fault. Call probe_deinit() also after a failure. */
int probe_parse(struct probe *probe, const char *text);
void probe_deinit(struct probe *probe);

#endif
