/* SPDX-License-Identifier: BSD-2-Clause */
/* Running tests/fixtures/target/crew.c, and looking at it alive and in its cores. */
#ifndef TESTS_CREW_H
#define TESTS_CREW_H

#include "support/support.h"

#define CREW_SIZE 3

/* The one that is running. */
extern struct crew {
	struct target process;
	pid_t tids[CREW_SIZE];
} crew;

/* Builds ./crew. `flags` come after the source. */
void crew_build(const char *compiler, const char *flags);

/* Builds local.c as ./libNAME.so. */
void crew_build_library(const char *compiler, const char *name);

void crew_start(const char *command);

/* Has a thread run a command, and returns its answer. */
uint64_t crew_ask(size_t thread, const char *command);

/* Waits until each thread is asleep. */
void crew_settle(void);

enum crew_form {
	CREW_ALIVE,
	CREW_BY_GDB,
	CREW_BY_KERNEL
};

typedef void crew_check_f(struct proc_handle *handle, enum crew_form form);

/* Checks a controlling handle, and lets the crew run on. */
void crew_check_alive(crew_check_f *check);

/* Checks that, then the core ./dump of its death. */
void crew_check_to_death(crew_check_f *check);

/* The same, with the core ./by-gcore in between, which is slow to make. */
void crew_check_every_form(crew_check_f *check);

#endif
