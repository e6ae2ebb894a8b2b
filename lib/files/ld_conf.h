/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The loader's configuration files, read inside a root. ld.so.cache is never used: it is often
 * missing from a sysroot or stale in a container, and it is made from these files.
 */
#ifndef FILES_LD_CONF_H
#define FILES_LD_CONF_H

#include "base/arena.h"
#include "files/root.h"

enum ld_conf_item {
	LD_CONF_FOLDER,
	LD_CONF_INCLUDE /* a glob, relative to the file that has it */
};

/* A result other than 0 ends the walk, and becomes its result. */
typedef int ld_conf_visitor(void *arg, enum ld_conf_item item, const char *path);

/* Parses the text of one ld.so.conf, and cuts it up as it does. */
int ld_conf_parse(char *text, ld_conf_visitor *visit, void *arg);

/* All zeroes is an empty list. */
struct folders {
	VECTOR(const char *) paths;
	struct arena strings;
};

/* Adds a copy, unless the folder is listed already, or the list is absurdly long. */
int folders_add(struct folders *folders, const char *path);
void folders_deinit(struct folders *folders);

/* Adds the folders of /etc/ld.so.conf and its includes. It fails only for a shortage. */
int ld_conf_read(const struct root *root, struct folders *folders);

/* Gives a small file as a heap string, or NULL with success if it cannot be read. */
int ld_conf_text(const struct root *root, const char *path, char **text);

#endif
