/* SPDX-License-Identifier: BSD-2-Clause */
/* The modules that /proc/modules lists. A list belongs to the calling thread. */
#ifndef TARGET_KERNEL_MODULES_H
#define TARGET_KERNEL_MODULES_H

#include "target/kernel/kallsyms.h"
#include "target/kernel/kernel_files.h"

struct kernel_module {
	char name[OWNER_TEXT];
	uint64_t addr;	   /* of its code */
	uint64_t size;	   /* of all its parts, which from Linux 6.4 lie apart */
	uint64_t instance; /* see module_instance(); 0 until module_list_identify() */
};

/* All zeroes is empty. */
struct module_list {
	VECTOR(struct kernel_module) all;
	bool is_known;	    /* there is a /proc/modules */
	uint64_t signature; /* differs once a module has come or gone */
};

/*
 * Leaves out a module that is being loaded, whose init code is about to be freed, or unloaded.
 * Fails only for a shortage. Call module_list_deinit() also after a failure.
 */
int module_list_read(const struct root *root, struct module_list *list);
void module_list_deinit(struct module_list *list);

int module_list_identify(const struct root *root, struct module_list *list);

/* Returns NULL if there is none. */
const struct kernel_module *module_list_find(const struct module_list *list, const char *name);

/* Gives a number that differs each time a module of this name is loaded; 0 if there is none. */
int module_instance(const struct root *root, const char *name, uint64_t *instance);

int module_build_id(const struct root *root, const char *name, char hex[BUILD_ID_TEXT]);

#endif
