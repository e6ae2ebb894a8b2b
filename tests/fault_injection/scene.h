/* SPDX-License-Identifier: BSD-2-Clause */
/* A puppet for the sweeps, and questions whose answers go to say(). Each gives 0 or -1. */
#ifndef TESTS_FAULT_INJECTION_SCENE_H
#define TESTS_FAULT_INJECTION_SCENE_H

#include "fault_injection/sweep.h"
#include "support/sample.h"

extern struct target puppet;
extern struct proc_handle *handle;

/* Starts the puppet, as nobody's child. libc stays indexed, or each trial would cost far more. */
void scene_start(void);
void scene_hold_libc(void);

/* Builds ./libshop.so, with these further flags. */
void scene_build_shop(const char *flags);

/* Returns where the puppet has a symbol of the library that it loaded last. */
uint64_t scene_find(const char *symbol);

/* Frees `handle`. */
void scene_close(void);

/* The puppet is not traced, runs, and gets past the loader's hook. It then waits for input. */
void scene_require_unharmed(void);

int say_objects(void);
int say_name_at(uint64_t addr);
int say_symbol(const char *object, const char *name);
int say_locations(const struct proc_addr *addrs, size_t count);
int say_sites(const char *probe, const char *from);

static inline const char *or_none(const char *text)
{
	return text != NULL ? text : "-";
}

#endif
