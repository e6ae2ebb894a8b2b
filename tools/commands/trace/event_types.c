/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/trace/event_types.h"

#include <search.h>
#include <string.h>

/* Takes ownership of `label`. */
static struct event_type *type_create(char *label, enum proc_probe_kind kind)
{
	struct event_type *type = must(malloc(sizeof(*type)));
	*type = (struct event_type){ .label = label, .kind = kind };
	return type;
}

static void type_destroy(void *arg)
{
	struct event_type *type = arg;
	if (type != NULL)
		free(type->label);
	free(type);
}

void event_types_deinit(struct event_types *types)
{
	for (size_t i = 0; i < types->probe_capacity; i++)
		type_destroy(types->by_probe[i]);
	free(types->by_probe);
	tdestroy(types->syscalls, type_destroy);
}

static struct event_type *type_of_probe(struct event_types *types, const struct proc_probe *probe)
{
	if (probe->index >= types->probe_capacity) {
		size_t capacity = 2 * probe->index + 16;
		types->by_probe =
			must(reallocarray(types->by_probe, capacity, sizeof(struct event_type *)));
		while (types->probe_capacity < capacity)
			types->by_probe[types->probe_capacity++] = NULL;
	}

	struct event_type **type = &types->by_probe[probe->index];
	if (*type == NULL) {
		*type = type_create(must(strdup(probe->label)), probe->kind);
		(*type)->probe = probe;
	}
	return *type;
}

static int compare_labels(const void *a, const void *b)
{
	return strcmp(((const struct event_type *)a)->label, ((const struct event_type *)b)->label);
}

/* A call that is newer than the library goes by its number. */
static struct event_type *intern_syscall(struct event_types *types,
					 const struct proc_syscall_id *id, bool is_exit)
{
	const char *suffix = is_exit ? RETURN_SUFFIX : "";
	char *label = id->name != NULL ? must_format(SYSCALL_PREFIX "%s%s", id->name, suffix)
				       : must_format(SYSCALL_PREFIX "%ld%s", id->number, suffix);
	struct event_type *type =
		type_create(label, is_exit ? PROC_PROBE_RETURN : PROC_PROBE_ENTRY);
	struct event_type **known = must(tsearch(type, &types->syscalls, compare_labels));
	if (*known != type)
		type_destroy(type);
	return *known;
}

struct event_type *event_type_of(struct event_types *types, const struct proc_record *record)
{
	if (record->kind == PROC_RECORD_PROBE)
		return type_of_probe(types, record->probe);

	const struct proc_syscall_id *id = &record->syscall;
	bool is_exit = record->kind == PROC_RECORD_SYSEXIT;
	struct recent_syscall *recent =
		&types->recent[is_exit][(unsigned long)id->number % PROC_MAX_SYSCALLS];
	if (recent->type == NULL || recent->id.abi != id->abi || recent->id.number != id->number)
		*recent = (struct recent_syscall){ *id, intern_syscall(types, id, is_exit) };
	return recent->type;
}
