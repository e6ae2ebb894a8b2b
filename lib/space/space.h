/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A space is the address space of one target, and is what a handle answers from. Start here.
 *
 * - A module (module.h) is one loaded copy of a file. A layout (layout.h) lists the mappings and
 *   modules of one moment, and never changes.
 * - A refresh scans the target (maps_scan.h), builds a new layout, and swaps one pointer. It holds
 *   the space's lock. The spaces of a recording get their layouts from a pool (pool.h) instead.
 * - A reader enters a view, which keeps the layout that it saw, and all its modules, alive until it
 *   leaves. That takes no lock. Views nest, may last through a client's callback, and never delay a
 *   refresh. Only a lookup that misses may refresh, and so wait for the lock.
 * - symbolize.h, source_lines.h, stack.h and jit.h answer questions on top of a view.
 *
 * A thread may use a module's object only in a view, under the lock, or with a reference of its
 * own. That makes a fork safe: if a child finds a view open or the lock held, a thread of its
 * parent may have left an object half built, and space_destroy() then frees nothing.
 */
#ifndef SPACE_SPACE_H
#define SPACE_SPACE_H

#include "base/macros.h"
#include "base/readers.h"
#include "files/settings.h"
#include "space/jit.h"
#include "space/layout.h"
#include "target/target.h"

struct pool;
struct space;

/* Scans a target for the first time. The space takes it, also on failure. */
int space_create(struct target *target, const struct proc_options *options, struct space **space);
void space_destroy(struct space *space);

/* The same with the settings and the objects of another space, as for the child of a fork. */
int space_create_like(struct target *target, struct space *model, struct space **space);

/* Makes a space that gets its layouts from a pool, and has none before space_follow_target(). */
int space_create_in_pool(struct target *target, struct pool *pool, struct space **space);

/* Gives such a space the layout of what its target shows now. */
int space_follow_target(struct space *space);

/* Frees what only a client's pointers kept: unloaded modules, and names of generated code. */
int space_release_lent(struct space *space);

struct target *space_target(const struct space *space);
const struct settings *space_settings(const struct space *space);

/* A number that no other space of this host process has had. Never 0. */
uint64_t space_serial(const struct space *space);

/* When a download for source information last ran out of time, on clock_now()'s clock; or 0. */
_Atomic uint64_t *space_timed_out_at(struct space *space);

/* The names of the target's generated code. */
struct jit *space_jit(const struct space *space);

/*
 * Scans the target again. On failure, and once the process is gone (-ESRCH), the old layout stays.
 */
int space_refresh(struct space *space);

/* While a program is kept, a refresh after an exec fails with -ESTALE, and its layout stays. */
void space_keep_program(struct space *space, bool keep);

/*
 * The first member of every space. It and the two calls below are private to space.c, and are
 * declared here only so that a warm lookup can be inline.
 */
struct space_front {
	_Atomic(struct layout *) layout;
	struct readers readers;
};

struct view;
void view_free_old_layouts(struct space *space);
int view_module_at_after_miss(struct view *view, uint64_t addr, struct module **module);

struct view {
	struct space *space;
	const struct layout *layout;
	unsigned stripe;      /* which of the reader counters it has incremented */
	bool has_refreshed;   /* a view causes one refresh at most */
	bool has_updated_jit; /* it has read what is new in the files of generated code */
	struct misses misses;
};

#define SCOPED_VIEW(name, space) CLEANUP(view_leave) struct view name = view_enter(space)

static inline struct view view_enter(struct space *space)
{
	struct space_front *front = (struct space_front *)space;
	unsigned stripe = readers_enter(&front->readers);
	return (struct view){ .space = space, .layout = front->layout, .stripe = stripe };
}

static inline void view_leave(const struct view *view)
{
	readers_leave(&((struct space_front *)view->space)->readers, view->stripe);
	if (UNLIKELY(view->has_refreshed))
		view_free_old_layouts(view->space);
}

/*
 * These find a module. After a miss they refresh the space if the target may have changed, and move
 * the view to the new layout; modules that the view gave earlier stay valid. They fail with
 * -ENOENT, or for a shortage.
 */
int view_module_named(struct view *view, const char *name, struct module **module);

static inline int view_module_at(struct view *view, uint64_t addr, struct module **module)
{
	*module = layout_module_at(view->layout, addr);
	if (LIKELY(*module != NULL && !(*module)->is_transient))
		return 0;
	return view_module_at_after_miss(view, addr, module);
}

/* view_module_at(), which also succeeds, and gives NULL, for any other memory that is mapped. */
int view_memory_at(struct view *view, uint64_t addr, struct module **module);

/* Refreshes, and moves the view, if a library may have been loaded. Fails only for a shortage. */
int view_refresh_for_objects(struct view *view);

/* The same if any mapping may have changed, anywhere or at `addr`. These cost more. */
int view_refresh_for_any_change(struct view *view);
int view_refresh_at(struct view *view, uint64_t addr);

/* view_module_named(), or else jit_module_named(). */
int view_any_module_named(struct view *view, const char *name, struct module **module);

/*
 * Gives a module's object, for the caller to release. A module of generated code has none, since
 * its file grows, so for that it gives an object made of the functions so far.
 */
int space_hold_object(struct space *space, const struct module *module,
		      struct object_file **object);

/* jit_symbol_at(), for an address that is mapped and lies in no module. */
int view_generated_at(struct view *view, uint64_t addr, struct jit_symbol *symbol);

/* Writes a path by which the kernel can open a module's file now, for a uprobe; or -ENOENT. */
int space_file_path(struct space *space, const struct module *module, char path[PATH_MAX]);

#endif
