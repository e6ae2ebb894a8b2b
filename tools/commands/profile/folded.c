/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/profile/call_tree.h"
#include "commands/profile/formats.h"
#include "common/escape.h"

#include <inttypes.h>
#include <string.h>

/* What flamegraph.pl colours as the kernel's */
#define KERNEL_SUFFIX "_[k]"

/* The text of the stack that was last entered. */
struct line {
	char *text;
	size_t *ends; /* of the frame at each depth */
	size_t capacity;
};

/*
 * Semicolons separate frames, so those in names become colons. And flamegraph.pl takes a number
 * that ends a stack for a second count, if a space is before it.
 */
static char *fold_name(const char *name)
{
	char *text = escape_to_string(name);
	for (char *at = text; (at = strchr(at, ';')) != NULL;)
		*at = ':';
	char *space = strrchr(text, ' ');
	if (space != NULL && space[1 + strspn(space + 1, "0123456789.")] == '\0')
		*space = '_';
	return text;
}

static void enter(struct line *line, const struct call *call, const char *name)
{
	size_t start = line->ends[call->depth - 1];
	size_t needed = start + strlen(name) + sizeof(";" KERNEL_SUFFIX);
	if (line->text == NULL || needed > line->capacity) {
		line->capacity = 2 * needed;
		line->text = must(realloc(line->text, line->capacity));
	}

	char *end = stpcpy(line->text + start, call->depth > 1 ? ";" : "");
	end = stpcpy(end, name);
	end = stpcpy(end, call->key.is_kernel ? KERNEL_SUFFIX : "");
	line->ends[call->depth] = (size_t)(end - line->text);
}

void folded_write(const struct profile *profile, FILE *stream)
{
	CLEANUP(table_deinit) struct table tree;
	call_tree_init(&tree, profile);
	AUTO_FREE char **names = must(calloc(profile->strings.count + 1, sizeof(*names)));
	struct line line = { .ends = must(calloc(tree.count, sizeof(*line.ends))) };

	for (uint32_t id = CALL_TREE_ROOT; (id = call_tree_next(&tree, id)) != 0;) {
		const struct call *call = call_at(&tree, id);
		char **name = &names[call->key.name];
		*name = *name ?: fold_name(profile_string(profile, call->key.name));
		enter(&line, call, *name);
		if (call->self == 0)
			continue;
		fwrite(line.text, 1, line.ends[call->depth], stream);
		fprintf(stream, " %" PRIu64 "\n", call->self);
	}

	for (uint32_t id = 0; id <= profile->strings.count; id++)
		free(names[id]);
	free(line.text);
	free(line.ends);
}
