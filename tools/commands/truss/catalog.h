/* SPDX-License-Identifier: BSD-2-Clause */
/* Joins the numbers of each ABI to the table's rows, once, so that a record needs no search. */
#ifndef TOOLS_TRUSS_CATALOG_H
#define TOOLS_TRUSS_CATALOG_H

#include "commands/truss/table.h"

struct call {
	struct proc_syscall_id id; /* its name is NULL if neither the library nor we know one */
	const struct row *row;
	const struct data_model *model;
	bool is_chosen;
	bool is_restart; /* it is restart_syscall() */
};

/* Each ABI has one call more, which stands for all the numbers beyond the others. */
#define CALLS_PER_ABI (PROC_MAX_SYSCALLS + 1)

struct catalog {
	struct call *calls;
	size_t count;
	bool has_choice; /* only the chosen calls are traced */
};

void catalog_init(struct catalog *catalog);
void catalog_deinit(struct catalog *catalog);

static inline const struct call *catalog_find(const struct catalog *catalog,
					      const struct proc_syscall_id *id)
{
	size_t number =
		(size_t)id->number < PROC_MAX_SYSCALLS ? (size_t)id->number : PROC_MAX_SYSCALLS;
	return &catalog->calls[(size_t)id->abi * CALLS_PER_ABI + number];
}

/* Returns NULL if the ABI has no such call. */
const struct call *catalog_find_name(const struct catalog *catalog, enum proc_abi abi,
				     const char *name);

/* Chooses the calls whose names match a glob. Returns false if none does. */
bool catalog_choose(struct catalog *catalog, const char *glob);

static inline bool catalog_traces(const struct catalog *catalog, const struct call *call)
{
	return call->is_chosen || !catalog->has_choice;
}

/* A call without a name goes by its number, as syscall_500. */
#define CALL_NAME_SIZE 32
const char *call_name(const struct call *call, long number, char buffer[CALL_NAME_SIZE]);

#endif
