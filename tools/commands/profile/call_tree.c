/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/profile/call_tree.h"

#include <string.h>

struct builder {
	const struct profile *profile;
	struct table *tree;
	struct table visits; /* of struct visit */
	uint32_t *path;	     /* room for the frames of any stack */
};

/* The call that a frame leads to under one thread's name. It spares a walk of each whole stack. */
struct visit {
	struct {
		uint32_t top;
		uint32_t frame;
	} key;
	uint32_t call;
};

static uint32_t enter_function(struct builder *builder, uint32_t parent, uint32_t function_id,
			       bool is_inlined)
{
	struct table *tree = builder->tree;
	const struct profile_function *function = profile_function(builder->profile, function_id);
	const struct call wanted = { .key = { parent, function->key.name,
					      function->key.kind == CODE_KERNEL } };
	uint32_t id = table_add(tree, &wanted.key);
	struct call *call = call_at(tree, id);
	if (call->depth == 0) {
		call->depth = call_at(tree, parent)->depth + 1;
		call->kind = function->key.kind;
		call->object_name = function->key.object_name;
		call->is_inlined = true;
	}
	if (call->object_name != function->key.object_name)
		call->object_name = 0;
	call->is_inlined &= is_inlined;
	return id;
}

static uint32_t enter_line(struct builder *builder, uint32_t parent, uint32_t id)
{
	const struct profile_line *line = profile_line(builder->profile, id);
	if (line->key.caller != 0)
		parent = enter_line(builder, parent, line->key.caller);
	return enter_function(builder, parent, line->key.function, line->key.caller != 0);
}

static uint32_t enter_stack(struct builder *builder, uint32_t top, uint32_t frame)
{
	const struct profile *profile = builder->profile;
	struct table *visits = &builder->visits;
	struct visit visit = { .key = { top, frame } };
	size_t depth = 0;
	uint32_t known = 0;
	while (visit.key.frame != 0 && (known = table_find(visits, &visit.key)) == 0) {
		builder->path[depth++] = visit.key.frame;
		visit.key.frame = profile_frame(profile, visit.key.frame)->key.caller;
	}

	uint32_t call = known != 0 ? ((struct visit *)table_item(visits, known))->call : top;
	while (depth-- > 0) {
		visit.key.frame = builder->path[depth];
		uint32_t location = profile_frame(profile, visit.key.frame)->key.location;
		call = enter_line(builder, call, profile_location(profile, location)->line);
		((struct visit *)table_item(visits, table_add(visits, &visit.key)))->call = call;
	}
	return call;
}

static void add_row(struct builder *builder, const struct profile_row *row)
{
	uint32_t top = CALL_TREE_ROOT;
	if (row->key.thread != 0) {
		uint32_t name = profile_thread(builder->profile, row->key.thread)->key.function;
		top = enter_function(builder, top, name, false);
	}
	call_at(builder->tree, enter_stack(builder, top, row->key.frame))->self += row->samples;
}

static int compare_names(const struct builder *builder, const struct call *a, const struct call *b)
{
	int order = strcmp(profile_string(builder->profile, a->key.name),
			   profile_string(builder->profile, b->key.name));
	return order != 0 ? order : COMPARE(a->key.is_kernel, b->key.is_kernel);
}

/* Later parents come first, and so do later names. */
static int compare_backwards(const void *left, const void *right, void *arg)
{
	const struct builder *builder = arg;
	const struct call *a = call_at(builder->tree, *(const uint32_t *)left);
	const struct call *b = call_at(builder->tree, *(const uint32_t *)right);
	return COMPARE(b->key.parent, a->key.parent) ?: compare_names(builder, b, a);
}

/* A parent's id is lower than its children's, so a call's total is whole when its turn comes. */
static void link_and_sum(struct builder *builder)
{
	struct table *tree = builder->tree;
	AUTO_FREE uint32_t *ids = must(calloc(tree->count, sizeof(*ids)));
	for (uint32_t i = 0; i < tree->count; i++)
		ids[i] = tree->count - i;
	qsort_r(ids, tree->count, sizeof(*ids), compare_backwards, builder);

	for (const uint32_t *id = ids; *id != CALL_TREE_ROOT; id++) {
		struct call *call = call_at(tree, *id);
		struct call *parent = call_at(tree, call->key.parent);
		call->total += call->self;
		parent->total += call->total;
		call->next_sibling = parent->first_child;
		parent->first_child = *id;
	}
}

void call_tree_init(struct table *tree, const struct profile *profile)
{
	const struct call root = { 0 };
	*tree = TABLE_OF(struct call);
	call_at(tree, table_add(tree, &root.key))->kind = CODE_THREAD;

	AUTO_FREE uint32_t *path = must(calloc(profile->frames.count + 1, sizeof(*path)));
	struct builder builder = { profile, tree, TABLE_OF(struct visit), path };
	for (uint32_t id = 1; id <= profile->rows.count; id++)
		add_row(&builder, profile_row(profile, id));
	table_deinit(&builder.visits);
	link_and_sum(&builder);
}

uint32_t call_tree_next(const struct table *tree, uint32_t id)
{
	const struct call *call = call_at(tree, id);
	if (call->first_child != 0)
		return call->first_child;
	while (call->next_sibling == 0 && call->key.parent != 0)
		call = call_at(tree, call->key.parent);
	return call->next_sibling;
}
