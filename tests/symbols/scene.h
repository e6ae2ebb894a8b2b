/* SPDX-License-Identifier: BSD-2-Clause */
/* The usual set-ups: a puppet, perhaps with one library of interest, and a read-only handle. */
#ifndef TESTS_SYMBOLS_SCENE_H
#define TESTS_SYMBOLS_SCENE_H

#include "support/host.h"
#include "support/sample.h"

/* A lazy handle scans in place this many times, if no other handle has indexed the object. */
#define LAZY_SCANS 8

struct scene {
	struct target puppet;
	struct proc_handle *handle;
};

/* Builds and starts the puppet, without attaching. */
struct target plain_puppet(void);

/* The puppet has loaded `library`, unless that is NULL. */
struct scene scene_start(const char *library);

/* The library is fixtures/symbols/kinds.c, as ./libkinds.so. */
struct scene scene_with_kinds(void);
void scene_end(struct scene *scene);

#endif
