/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/die_origin.h"

#define MAX_REFERENCES 16

static bool follow_reference(struct die *die)
{
	return die_follow(die, DW_AT_abstract_origin) || die_follow(die, DW_AT_specification);
}

enum inheritance die_inherit(struct die *die, unsigned name)
{
	for (unsigned followed = 0; followed < MAX_REFERENCES; followed++) {
		if (die_has(die, name))
			return INHERITED;
		if (!die_has(die, DW_AT_abstract_origin) && !die_has(die, DW_AT_specification))
			return NOT_INHERITED;
		if (!follow_reference(die))
			break;
	}
	return INHERITANCE_BROKEN;
}

struct die_names die_names(const struct die *die)
{
	struct die_names names = { .declaration = *die };
	struct die *link = &names.declaration;
	unsigned followed = 0;
	do {
		if (names.name == NULL)
			names.name = die_string(link, DW_AT_name, 0);
		if (names.linkage == NULL)
			names.linkage =
				die_string(link, DW_AT_linkage_name, DW_AT_MIPS_linkage_name);
	} while (followed++ < MAX_REFERENCES && follow_reference(link));
	return names;
}
