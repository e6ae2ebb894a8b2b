/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A snapshot is one look at a target, from which a space builds a layout: the mappings, what the
 * kernel told the process, and the ways to its memory and files. Only the mappings and the
 * auxiliary vector are copies; a live process may run on meanwhile.
 *
 * One thread uses a snapshot, for the length of one scan. A kind of target makes a structure that
 * starts with a `struct snapshot`.
 */
#ifndef TARGET_SNAPSHOT_H
#define TARGET_SNAPSHOT_H

#include "arch/arch.h"
#include "files/root.h"
#include "object/object.h"
#include "target/auxv.h"
#include "target/changes.h"
#include "target/memory.h"

/* A file that belongs to the target, although no loader has mapped it. */
struct listed_file {
	struct object_file *object; /* NULL if it was not found */
	const char *path;	    /* or else the name that was asked for */
	const char *loaded_as;	    /* the path that the loader would open, or NULL */
	const char *problem;	    /* why it was not found */
	bool is_loader;
};

struct snapshot {
	const struct snapshot_ops *ops;
	const struct mappings *mappings;
	const struct arch *arch; /* NULL if the processor is not known */
	bool arch_is_guess;	 /* the program's ELF header knows better */
	struct auxv auxv;
	const struct mapping *program_code; /* if `auxv` does not lead to the program; or NULL */
	struct memory memory;		    /* stays with this address space, even after an exec */
	const struct root *root;	    /* under which the target's paths lie */
	uint64_t download_deadline; /* if the target has started a debug_search's clock; or 0 */

	/* If there are any, these are all its files, the program first, and `mappings` are its. */
	const struct listed_file *listed;
	size_t listed_count;
};

/* What is known of one mapped file. */
struct mapped_file {
	const struct mapping *mapping;
	const struct mapping *header; /* the one with its first bytes, or NULL */
	char path[PATH_MAX];	      /* as the host would write it, with no " (deleted)" */
	const char *inner_path;	      /* the part of it below the target's root */
	bool deleted;
	unsigned flags; /* PROC_OBJECT_NO_FILE or PROC_OBJECT_UNVERIFIED, from find_image() */
	char file_problem[512]; /* explains those, or why the image came from memory; or "" */
};

/* A snapshot that lists its files needs only the first. */
struct snapshot_ops {
	void (*destroy)(struct snapshot *snapshot);

	/* Fills `path`, `inner_path` and `deleted`, given the mappings. */
	void (*name_file)(const struct snapshot *snapshot, struct mapped_file *file);

	/*
	 * Gives the verified image of a mapped file, or else one rebuilt from memory, and then
	 * fills `file_problem`. Fails with -ENOEXEC if it is not ELF, -EDOM if it is no longer
	 * mapped.
	 */
	int (*find_image)(struct snapshot *snapshot, struct mapped_file *file,
			  struct image **image);

	/* Whether the process would get an image's file if it opened `name`. */
	bool (*name_leads_to)(const struct snapshot *snapshot, const char *name,
			      const struct image *image);

	/* See snapshot_finish(). It may be NULL. */
	int (*finish)(struct snapshot *snapshot, bool modules_changed, struct scan_checks **checks);
};

/* Accepts NULL. */
void snapshot_destroy(struct snapshot *snapshot);

void snapshot_describe_file(const struct snapshot *snapshot, const struct mapping *mapping,
			    struct mapped_file *file);

/* Whether the target's memory has an image's headers and build ID, or cannot be read. */
bool snapshot_agrees_with(const struct snapshot *snapshot, const struct mapped_file *file,
			  const struct image *image);

/*
 * Ends a scan. Fails with -ESRCH if the address space went away during it, so that what was found
 * is not the whole truth. Otherwise gives the notes for target_may_have_changed(), or NULL.
 */
int snapshot_finish(struct snapshot *snapshot, bool modules_changed, struct scan_checks **checks);

#endif
