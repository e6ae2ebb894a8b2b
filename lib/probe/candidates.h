/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The places that match a probe, collected before they are sorted and given to the client as sites.
 * A list belongs to one call, and borrows its modules from that call's view.
 */
#ifndef PROBE_CANDIDATES_H
#define PROBE_CANDIDATES_H

#include "object/usdt.h"
#include "space/space.h"

struct candidate {
	struct module *module;
	struct symbol symbol; /* st_value is the site's vaddr, or an unresolved one's resolver */
	const char *version;
	const struct usdt_note *note; /* for PROC_SITE_USDT */
	uint64_t presumed_addr;	      /* for PROC_SITE_UNRESOLVED, as in struct proc_site */
	uint64_t offset;	      /* these three are as in struct proc_site too */
	const char *file;
	unsigned line;
	enum proc_site_kind kind;
	unsigned position; /* the module's index in the layout; set when it is added */
};

struct candidates {
	const struct view *view;
	VECTOR(struct candidate) all;
	struct arena names;
	size_t last_position;
};

void candidates_deinit(struct candidates *candidates);

/* Copies the name. A place that is not in code is dropped, whatever symbol or note points to it. */
int candidates_add(struct candidates *candidates, struct candidate candidate);

/* Adds a function's symbol: an indirect function as unresolved, and a `.cold` part not at all. */
int candidates_add_symbol(struct candidates *candidates, struct module *module,
			  const struct symbol *symbol, const char *version);

/* Moves a candidate. Returns false, and changes nothing, if the new place is not in code. */
bool candidates_move(struct candidates *candidates, struct candidate *candidate,
		     struct module *module, uint64_t vaddr);

/* Keeps the preferred candidate at each address, and sorts them as the client is to see them. */
void candidates_sort_unique(struct candidates *candidates);

#endif
