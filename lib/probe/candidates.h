/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The places that one probe matched, while they are gathered. A list belongs to one call, and
 * borrows its modules from that call's view.
 */
#ifndef PROBE_CANDIDATES_H
#define PROBE_CANDIDATES_H

#include "object/usdt.h"
#include "space/space.h"

struct hit {
	struct module *module;
	struct symbol symbol; /* st_value is the site's vaddr; the resolver's while unresolved */
	const char *version;
	const struct usdt_note *note; /* for PROC_SITE_USDT */
	uint64_t presumed_addr;	      /* for PROC_SITE_UNRESOLVED, as in struct proc_site */
	enum proc_site_kind kind;
	unsigned position; /* of the module in the loader's order; hits_add() sets it */
};

struct hits {
	const struct view *view;
	VECTOR(struct hit) all;
	struct arena names;
	size_t last_position;
};

void hits_deinit(struct hits *hits);

/* Copies the name. A place that is not in code is passed over, whoever claims it. */
int hits_add(struct hits *hits, struct hit hit);

/* Adds a function's symbol: as unresolved if it is indirect, and not at all if it is no entry. */
int hits_add_symbol(struct hits *hits, struct module *module, const struct symbol *symbol,
		    const char *version);

/* Moves a hit to another place. Returns false, and leaves it, if that is not in code. */
bool hits_move(struct hits *hits, struct hit *hit, struct module *module, uint64_t vaddr);

/* Keeps the best hit at each place, in the order in which a client sees them. */
void hits_settle(struct hits *hits);

#endif
