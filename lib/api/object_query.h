/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Which object a client means: a name, or a special pointer such as PROC_THE_LOADER, perhaps within
 * one link-map namespace. A query belongs to one call.
 */
#ifndef API_OBJECT_QUERY_H
#define API_OBJECT_QUERY_H

#include "api/api.h"

struct object_query {
	const char *name; /* a special pointer must not be read */
	uint64_t lmid;	  /* or ANY_NAMESPACE */
	bool follows_ifuncs;
};

#define PLAIN_QUERY(object) (&(struct object_query){ .name = (object), .lmid = ANY_NAMESPACE })

#define KNOWN_LOOKUP_FLAGS ((unsigned)(PROC_LOOKUP_IN_NAMESPACE | PROC_LOOKUP_FOLLOW_IFUNCS))

/* `given` are the client's options, and may be NULL. */
static inline int object_query_init(struct object_query *query, const char *name,
				    const struct proc_lookup_options *given)
{
	/* Copying the options would make a warm lookup half as slow again. */
	struct proc_lookup_options copy;
	const struct proc_lookup_options *options = given;
	if (given == NULL || given->size != sizeof(copy)) {
		int error = api_copy_options(&copy, sizeof(copy), given);
		if (error < 0)
			return error;
		options = &copy;
	}
	unsigned flags = options->flags;
	if ((flags & ~KNOWN_LOOKUP_FLAGS) != 0)
		return fail(ENOTSUP, "this version does not know the flags %#x",
			    flags & ~KNOWN_LOOKUP_FLAGS);

	*query = (struct object_query){
		.name = name,
		.lmid = (flags & PROC_LOOKUP_IN_NAMESPACE) ? options->lmid : ANY_NAMESPACE,
		.follows_ifuncs = (flags & PROC_LOOKUP_FOLLOW_IFUNCS) != 0,
	};
	return 0;
}

static inline bool is_special_name(const char *name)
{
	return name == PROC_THE_PROGRAM || name == PROC_THE_LOADER || name == PROC_EVERY_OBJECT;
}

/* view_module_named() for a query. PROC_EVERY_OBJECT gives the first of its namespace. */
int object_query_find(const struct object_query *query, struct view *view, struct module **module);

/* The same with view_any_module_named(). Generated code is in no namespace. */
static inline int object_query_find_any(const struct object_query *query, struct view *view,
					struct module **module)
{
	if (LIKELY(query->lmid == ANY_NAMESPACE && !is_special_name(query->name)))
		return view_any_module_named(view, query->name, module);
	return object_query_find(query, view, module);
}

/* Finds what proc_name2sym() does, and returns and sets errno as that does. */
struct definition;
int api_find_definition(struct view *view, const struct object_query *query, const char *name,
			struct definition *found);

/* Writes a name with its namespace, as in LM1`libm.so.6. */
#define OBJECT_NAME_MAX (PATH_MAX + 32)
void object_name_format(char text[OBJECT_NAME_MAX], uint64_t lmid, const char *name);

#endif
