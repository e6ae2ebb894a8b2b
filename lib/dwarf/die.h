/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Debugging information entries (DIEs), and their attributes. A DIE, and any string or block that
 * it gives, lasts while its unit is loaded. What is damaged or cannot be read counts as absent; see
 * debug_data_check().
 */
#ifndef DWARF_DIE_H
#define DWARF_DIE_H

#include <dwarf.h>

#include "dwarf/unit.h"

/* A value that can be copied. Positions count from the start of the unit. */
struct die {
	struct unit *unit;
	const struct abbrev *abbrev;
	size_t position;
	size_t values;
	size_t end; /* of its values, where its children start */
};

/* These return false, and leave the DIE, if there is none. */
bool die_at(struct unit *unit, size_t position, struct die *die);
bool die_child(const struct die *parent, struct die *child);
bool die_next_sibling(struct die *die);

/* Moves to the DIE that an attribute refers to. If that is in another unit, the unit is kept. */
bool die_follow(struct die *die, unsigned name);

/* Returns the first DIE of the unit that has this one. */
struct die die_root(const struct die *die);

static inline unsigned die_tag(const struct die *die)
{
	return die->abbrev->tag;
}

static inline bool die_equal(const struct die *a, const struct die *b)
{
	return a->unit == b->unit && a->position == b->position;
}

/* A value as it is stored. */
struct attribute {
	unsigned form;
	uint64_t number;	    /* a constant, offset or index; or the size of `bytes` */
	const unsigned char *bytes; /* of a block or a string that lies in the DIE, or NULL */
};

bool die_has(const struct die *die, unsigned name);
bool die_attribute(const struct die *die, unsigned name, struct attribute *attribute);

/* These decode a value, and return false if it is of another class. */
bool attribute_constant(const struct attribute *attribute, uint64_t *number);
bool attribute_address(const struct unit *unit, const struct attribute *attribute, uint64_t *vaddr);
bool attribute_block(const struct unit *unit, const struct attribute *attribute,
		     struct cursor *block);

/* Gives where a list starts in its section. `base` is where the unit's table of offsets does. */
bool attribute_list(const struct unit *unit, const struct attribute *attribute,
		    enum debug_section section, uint64_t base, uint64_t *offset);

/* These read the attribute `name`, or `other` if the DIE lacks that. `other` may be 0. */
const char *die_string(const struct die *die, unsigned name, unsigned other);
uint64_t die_number(const struct die *die, unsigned name, unsigned other, uint64_t otherwise);

bool die_address(const struct die *die, unsigned name, uint64_t *vaddr);
bool die_flag(const struct die *die, unsigned name);

/*
 * `*state` starts as the visit of the DIE's parent left it, and is passed on to the DIE's children.
 * A result other than 0 ends the walk.
 */
typedef int die_visitor(void *arg, const struct die *die, size_t *state);

/* Visits, in order, the functions below `root` and the scopes that can hold some. */
int die_walk(const struct die *root, size_t state, die_visitor *visit, void *arg);

#endif
