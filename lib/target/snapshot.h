/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A snapshot is one look at a target: its mappings, its auxiliary vector, a reader of its memory,
 * and operations that open its files. Only the first two are copies; a live process may run on
 * meanwhile.
 *
 * A scan (space/maps_scan.h) turns a snapshot into a list of loaded objects. One thread uses a
 * snapshot, for the length of that scan. A kind of target makes a structure that starts with a
 * `struct snapshot`.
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
	const char *path;	    /* if it was not found, its DT_NEEDED name */
	const char *loaded_as;	    /* the path that the loader would open, or NULL */
	const char *problem;	    /* why it was not found */
	bool is_loader;

	/* The kernel's objects. Of other files, only the program has addresses. */
	bool is_loaded;
	bool is_transient; /* see target_has_unloaded() */
	uint64_t bias;
	unsigned flags; /* PROC_OBJECT_* */
};

struct snapshot {
	const struct snapshot_ops *ops;
	const struct mappings *mappings;
	const struct arch *arch; /* NULL if the processor is not known */
	bool arch_is_guess;	 /* prefer the program's ELF header to `arch` */
	struct auxv auxv;
	const struct mapping *program_code; /* if `auxv` does not lead to the program; or NULL */
	struct memory memory;		    /* stays with this address space, even after an exec */
	const struct root *root;	    /* under which the target's paths lie */
	uint64_t download_deadline;	    /* on clock_now(), if it has downloaded a file; or 0 */

	/*
	 * A target that is no process lists all its files here, the program first, and `mappings`
	 * are their segments. Any other lists none, and its files are found from `mappings`.
	 */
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
	const char *build_id; /* if the target knows it without the file; or NULL */
	unsigned flags;	      /* PROC_OBJECT_NO_FILE or PROC_OBJECT_UNVERIFIED, from find_image() */
	char file_problem[512]; /* explains those, or why the image came from memory; or "" */
};

/* A snapshot that has `listed` files needs only `destroy`. */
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

/* These fill `file`, as far as that needs no image. The first does not look for the `header`. */
void snapshot_name_file(const struct snapshot *snapshot, const struct mapping *mapping,
			struct mapped_file *file);
void snapshot_describe_file(const struct snapshot *snapshot, const struct mapping *mapping,
			    struct mapped_file *file);

/* Whether the target's memory has an image's headers and build ID, or cannot be read. */
bool snapshot_agrees_with(const struct snapshot *snapshot, const struct mapped_file *file,
			  const struct image *image);

/*
 * Ends a scan. Fails with -ESRCH if the address space went away during it, so that what was found
 * is incomplete. Otherwise gives the state that target_may_have_changed() will compare with, or
 * NULL.
 */
int snapshot_finish(struct snapshot *snapshot, bool modules_changed, struct scan_checks **checks);

#endif
