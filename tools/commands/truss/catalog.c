/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/truss/catalog.h"

#include "commands/truss/abi.h"

#include <fnmatch.h>
#include <string.h>

static const struct abi *const abis[] = { &abi_x86_64, &abi_i386, &abi_x32 };

static const struct row *const table[] = { file_rows,	 io_rows,      memory_rows,
					   network_rows, process_rows, signal_rows,
					   sync_rows,	 system_rows,  time_rows };

/* The library names the calls of the build's headers. Later ones have one number in all ABIs. */
static const struct numbered_call newer_calls[] = {
	{ 451, "cachestat" },	      { 452, "fchmodat2" },
	{ 453, "map_shadow_stack" },  { 454, "futex_wake" },
	{ 455, "futex_wait" },	      { 456, "futex_requeue" },
	{ 457, "statmount" },	      { 458, "listmount" },
	{ 459, "lsm_get_self_attr" }, { 460, "lsm_set_self_attr" },
	{ 461, "lsm_list_modules" },  { 462, "mseal" },
	{ 463, "setxattrat" },	      { 464, "getxattrat" },
	{ 465, "listxattrat" },	      { 466, "removexattrat" },
	{ 467, "open_tree_attr" },    { 468, "file_getattr" },
	{ 469, "file_setattr" },      { 470, "listns" },
	{ 471, "rseq_slice_yield" },  { 0 },
};

/* A call without a row, such as one that Linux never had, shows all its registers. */
static const struct row unknown_row = CALL(unknown, HEX, HEX, HEX, HEX, HEX, HEX);
static const struct data_model unknown_model = { .long_size = 8, .pointer_size = 8 };

static const struct abi *describe_abi(enum proc_abi abi)
{
	for (size_t i = 0; i < ARRAY_LEN(abis); i++)
		if (strcmp(abis[i]->name, proc_abi_name(abi)) == 0)
			return abis[i];
	return NULL;
}

/* Searches lists of rows for the first `length` characters of `name`. */
static const struct row *find_row(const struct row *const *lists, size_t list_count,
				  const char *name, size_t length)
{
	for (size_t i = 0; i < list_count && lists[i] != NULL; i++)
		for (const struct row *row = lists[i]; row->name != NULL; row++)
			if (*row->name == *name && strncmp(row->name, name, length) == 0 &&
			    row->name[length] == '\0')
				return row;
	return NULL;
}

/* Returns the length of a name without the suffix of a call with wider ids or times. */
static size_t stem_length(const char *name)
{
	static const char *const suffixes[] = { "_time64", "64", "32" };
	size_t length = strlen(name);
	for (size_t i = 0; i < ARRAY_LEN(suffixes); i++) {
		size_t suffix_length = strlen(suffixes[i]);
		if (length > suffix_length &&
		    strcmp(name + length - suffix_length, suffixes[i]) == 0)
			return length - suffix_length;
	}
	return length;
}

static void join_row(struct call *call, const struct abi *abi)
{
	const char *name = call->id.name;
	const struct row *row = find_row(abi->rows, ARRAY_LEN(abi->rows), name, strlen(name));
	if (row == NULL)
		row = find_row(table, ARRAY_LEN(table), name, strlen(name));
	if (row == NULL && abi->wide_model.long_size != 0) {
		row = find_row(table, ARRAY_LEN(table), name, stem_length(name));
		call->model = &abi->wide_model;
	}
	if (row != NULL)
		call->row = row;
	call->is_restart = strcmp(name, "restart_syscall") == 0;
}

static void name_calls(struct call *calls, const struct numbered_call *names)
{
	for (; names != NULL && names->name != NULL; names++)
		if (calls[names->number].id.name == NULL)
			calls[names->number].id.name = names->name;
}

static void fill_abi(struct call *calls, enum proc_abi id)
{
	const struct abi *abi = describe_abi(id);
	for (long number = 0; number < CALLS_PER_ABI; number++)
		calls[number] =
			(struct call){ .id = { id, number, proc_abi_syscall_name(id, number) },
				       .row = &unknown_row,
				       .model = abi != NULL ? &abi->model : &unknown_model };
	if (abi == NULL)
		return;

	name_calls(calls, newer_calls);
	name_calls(calls, abi->newer_calls);
	for (size_t i = 0; i < CALLS_PER_ABI; i++)
		if (calls[i].id.name != NULL)
			join_row(&calls[i], abi);
}

void catalog_init(struct catalog *catalog)
{
	*catalog = (struct catalog){ 0 };
	for (enum proc_abi abi = 0; proc_abi_name(abi) != NULL; abi++) {
		catalog->calls = must(reallocarray(catalog->calls, catalog->count + CALLS_PER_ABI,
						   sizeof(*catalog->calls)));
		fill_abi(&catalog->calls[catalog->count], abi);
		catalog->count += CALLS_PER_ABI;
	}
}

void catalog_deinit(struct catalog *catalog)
{
	free(catalog->calls);
}

const struct call *catalog_find_name(const struct catalog *catalog, enum proc_abi abi,
				     const char *name)
{
	for (const struct call *call = catalog->calls; call < catalog->calls + catalog->count;
	     call++)
		if (call->id.abi == abi && call->id.name != NULL &&
		    strcmp(call->id.name, name) == 0)
			return call;
	return NULL;
}

bool catalog_choose(struct catalog *catalog, const char *glob)
{
	bool has_matched = false;
	for (struct call *call = catalog->calls; call < catalog->calls + catalog->count; call++) {
		char buffer[CALL_NAME_SIZE];
		if (call->id.number == PROC_MAX_SYSCALLS ||
		    fnmatch(glob, call_name(call, call->id.number, buffer), 0) != 0)
			continue;
		call->is_chosen = has_matched = true;
	}
	catalog->has_choice = true;
	return has_matched;
}

const char *call_name(const struct call *call, long number, char buffer[CALL_NAME_SIZE])
{
	if (call->id.name != NULL)
		return call->id.name;
	snprintf(buffer, CALL_NAME_SIZE, "syscall_%ld", number);
	return buffer;
}
