/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The places in a function to which its indirect jumps may go. The code must get their addresses
 * from somewhere: it names either the label itself, or a table. So each address that it names is
 * tried as both. No compiler's way of using a table is assumed.
 */
#ifndef CODE_LABELS_H
#define CODE_LABELS_H

#include "code/listing.h"

enum label_form {
	LABEL_ITSELF,
	LABEL_POINTERS,	  /* a table of addresses */
	LABEL_OFFSETS,	  /* of distances from the table */
	LABEL_GOT_OFFSETS /* of distances from the GOT */
};

/* An address that the code names, and from which it can get at least one of its labels. */
struct label_source {
	uint64_t vaddr;
	enum label_form form;
	uint64_t first_label;
};

struct labels {
	VECTOR(struct label_source) sources; /* by vaddr */
	VECTOR(uint64_t) inside;	     /* where those lead in the listing, each place once */

	/*
	 * Where they lead outside it. A table's size is not known, so the `uncertain` entries,
	 * which come after its last label, may belong to whatever follows it.
	 */
	VECTOR(uint64_t) outside;
	VECTOR(uint64_t) uncertain;

	bool has_foreign_table; /* one like that of a `switch` leads only to other code */
	uint64_t got_vaddr;
};

/* Replaces what `labels` held. Finds none in a function without an indirect jump. */
int labels_find(struct labels *labels, const struct listing *listing);
void labels_deinit(struct labels *labels);

/* Returns the source that an instruction names, or NULL. */
const struct label_source *labels_named_by(const struct labels *labels,
					   const struct listing *listing,
					   const struct instruction *instruction);

/* Returns the vaddr that an instruction's constant stands for, or 0. It need not be mapped. */
uint64_t labels_vaddr_named_by(const struct labels *labels, const struct listing *listing,
			       const struct instruction *instruction);

#endif
