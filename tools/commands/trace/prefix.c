/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/trace/prefix.h"

void prefix_match_deinit(struct prefix_match *match)
{
	free(match->probes);
	*match = (struct prefix_match){ 0 };
}

void prefix_match_set(struct prefix_match *match, const struct proc_object *object)
{
	match->object = object;
	match->warned = false;
}

void prefix_match_add(struct prefix_match *match, struct probe *probe)
{
	if (match->count == match->capacity) {
		match->capacity = 2 * match->capacity + 16;
		match->probes =
			must(reallocarray(match->probes, match->capacity, sizeof(struct probe *)));
	}
	match->probes[match->count++] = probe;
}

void prefix_match_warn(struct prefix_match *match, const char *text)
{
	if (match->count == 0 || match->warned)
		return;
	match->warned = true;
	complain("'%s' takes %s by a mere prefix, until a module has the name in full", text,
		 match->object->name);
}

void prefix_match_withdraw(struct prefix_match *match, const char *text,
			   const struct proc_object *better)
{
	if (match->warned)
		complain("'%s' now means %s; its events in %s do not count", text, better->name,
			 match->object->name);
	for (size_t i = 0; i < match->count; i++)
		probe_release(match->probes[i]);
	prefix_match_deinit(match);
}
