/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/space.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/text.h"
#include "space/maps_scan.h"
#include "space/pool.h"

/* A scan fails if the process makes an exec during it. The next one finds the new address space. */
#define SCAN_ATTEMPTS 8

/* A layout that has been replaced, and that a reader may still be using. */
struct retired {
	struct layout *layout;
	uint32_t stripes; /* a bit for each reader counter not yet seen at 0 */
};

enum program_lock {
	PROGRAM_FREE,
	PROGRAM_KEPT,
	PROGRAM_OUTLIVED /* it is kept, and a scan has found another */
};

struct space {
	struct space_front front;
	struct target *target;
	struct settings settings;
	struct jit *jit;
	struct pool *pool; /* or NULL */
	uint64_t serial;
	atomic_bool gone;
	_Atomic(enum program_lock) program_lock;
	_Atomic uint64_t timed_out_at;

	struct lock lock;
	VECTOR(struct retired) retired;
	module_vector known; /* holds each module that is in a layout, or exposed */

	/* With a pool: those of the target, when the layout was made */
	uint64_t mappings_serial;
	uint64_t program_serial;
};

/*
 * Lets the first scan use a model's objects, even those whose files can no longer be opened. The
 * modules that lend them have no extent, so none fits a mapping, and they go after that scan.
 */
static int borrow_objects(struct space *space, struct space *model)
{
	SCOPED_VIEW(view, model);
	int error = VECTOR_RESERVE(&space->known, view.layout->modules.count);
	VECTOR_FOR(module, &view.layout->modules) {
		struct module_spec spec = { .path = (*module)->info.path,
					    .object = (*module)->object,
					    .lowest = (*module)->lowest,
					    .end = (*module)->lowest.start,
					    .page_size = 1 };
		if (error == 0)
			error = module_create(&spec, &space->known.items[space->known.count]);
		space->known.count += error == 0;
	}
	return error;
}

/* Makes a space that has no layout. The settings come from `options`, or else from `model`. */
static int create(struct target *target, const struct proc_options *options,
		  const struct settings *model, struct space **result)
{
	static _Atomic uint64_t last_serial;

	AUTO_FREE struct space *space = calloc(1, sizeof(*space));
	int error = space == NULL   ? fail_memory()
		    : model == NULL ? settings_init(&space->settings, options)
				    : settings_init_copy(&space->settings, model);
	if (error != 0) {
		target_destroy(target);
		return error;
	}
	space->target = target;
	space->serial = ++last_serial;
	error = jit_create(target, &space->jit);
	if (error < 0)
		space_destroy(TAKE(space));
	else
		*result = TAKE(space);
	return error;
}

static int create_and_scan(struct target *target, const struct proc_options *options,
			   struct space *model, struct space **result)
{
	struct space *space;
	int error = create(target, options, model != NULL ? &model->settings : NULL, &space);
	if (error != 0)
		return error;
	if (model != NULL)
		error = borrow_objects(space, model);
	if (error == 0)
		error = space_refresh(space);
	if (error < 0)
		space_destroy(space);
	else
		*result = space;
	return error;
}

int space_create(struct target *target, const struct proc_options *options, struct space **space)
{
	return create_and_scan(target, options, NULL, space);
}

int space_create_like(struct target *target, struct space *model, struct space **space)
{
	return create_and_scan(target, NULL, model, space);
}

int space_create_in_pool(struct target *target, struct pool *pool, struct space **space)
{
	int error = create(target, NULL, pool->settings, space);
	if (error == 0)
		(*space)->pool = pool;
	return error;
}

/*
 * No thread may use a space while it is destroyed. So if it is in use, this is a forked child, and
 * the user was another thread of the parent.
 */
static bool is_in_use(struct space *space)
{
	return readers_busy(&space->front.readers) != 0 || lock_is_held(&space->lock);
}

void space_destroy(struct space *space)
{
	if (space == NULL)
		return;
	jit_destroy(space->jit);
	target_destroy(space->target);

	/* That thread may have left the lists and objects half changed, so they are leaked. */
	if (is_in_use(space))
		return;

	layout_release(space->front.layout);
	VECTOR_FOR(retired, &space->retired)
		layout_release(retired->layout);
	VECTOR_FOR(module, &space->known)
		module_release(*module);
	free(space->retired.items);
	free(space->known.items);
	settings_deinit(&space->settings);
	free(space);
}

struct target *space_target(const struct space *space)
{
	return space->target;
}

const struct settings *space_settings(const struct space *space)
{
	return &space->settings;
}

uint64_t space_serial(const struct space *space)
{
	return space->serial;
}

_Atomic uint64_t *space_timed_out_at(struct space *space)
{
	return &space->timed_out_at;
}

struct jit *space_jit(const struct space *space)
{
	return space->jit;
}

/* Frees the layouts that no reader can see, and the modules that only those had. */
static void reclaim(struct space *space)
{
	uint32_t busy = readers_busy(&space->front.readers);
	size_t kept = 0;
	VECTOR_FOR(retired, &space->retired) {
		retired->stripes &= busy;
		if (retired->stripes != 0)
			space->retired.items[kept++] = *retired;
		else
			layout_release(retired->layout);
	}
	space->retired.count = kept;

	kept = 0;
	VECTOR_FOR(module, &space->known) {
		if ((*module)->refs > 1 || (*module)->exposed)
			space->known.items[kept++] = *module;
		else
			module_release(*module);
	}
	space->known.count = kept;
}

static int scan(struct space *space, struct layout **layout)
{
	int error = -ESRCH;
	for (int i = 0; error == -ESRCH && i < SCAN_ATTEMPTS; i++)
		error = maps_scan_run(space->target, &space->settings, &space->known,
				      space->front.layout, layout);
	return error;
}

static int fail_outlived(const struct space *space)
{
	return fail(ESTALE, "process %d has run a new program", space->target->pid);
}

void space_keep_program(struct space *space, bool keep)
{
	space->program_lock = keep ? PROGRAM_KEPT : PROGRAM_FREE;
}

/* The list of retired layouts has room. */
static void publish(struct space *space, struct layout *layout)
{
	struct layout *old = space->front.layout;
	space->front.layout = layout;
	if (old != NULL)
		space->retired.items[space->retired.count++] = (struct retired){ old, ALL_STRIPES };
}

static int replace_layout(struct space *space)
{
	struct layout *old = space->front.layout;
	struct layout *layout;
	int error = VECTOR_RESERVE(&space->retired, old != NULL);
	if (error == 0)
		error = scan(space, &layout);
	if (error != 0)
		return error;

	bool is_new_program = old != NULL && old->auxv.hash != layout->auxv.hash;
	if (is_new_program && space->program_lock == PROGRAM_KEPT) {
		space->program_lock = PROGRAM_OUTLIVED;
		layout_release(layout);
		return fail_outlived(space);
	}
	publish(space, layout);
	return is_new_program ? jit_reset(space->jit) : 0;
}

static int refresh(struct space *space)
{
	if (space->gone)
		return fail(ESRCH, "process %d has exited", space->target->pid);
	if (space->program_lock == PROGRAM_OUTLIVED)
		return fail_outlived(space);

	int error = replace_layout(space);
	reclaim(space);

	/*
	 * A process with one thread is briefly without an address space in an exec, yet not gone.
	 */
	if (error == -ESRCH && target_has_exited(space->target))
		space->gone = true;
	return error;
}

int space_refresh(struct space *space)
{
	if (space->front.layout != NULL && !target_can_change(space->target))
		return 0;

	LOCK_OR_FAIL(&space->lock);
	int error = refresh(space);

	/* A container's /tmp vanishes when it ends, so open its JIT's files now. */
	return error == 0 ? jit_open_files(space->jit, space->front.layout) : error;
}

int space_follow_target(struct space *space)
{
	struct target *target = space->target;
	bool is_same_program = space->program_serial == target->program_serial;
	if (LIKELY(is_same_program && space->mappings_serial == target->mappings_serial))
		return 0;

	LOCK_OR_FAIL(&space->lock);
	struct layout *layout;
	int error = VECTOR_RESERVE(&space->retired, space->front.layout != NULL);
	if (error == 0)
		error = pool_layout(space->pool, target, &layout);
	if (error != 0)
		return error;
	publish(space, layout);
	reclaim(space);

	/* The serials stay wrong after a failure, so that the next call does all this again. */
	space->mappings_serial = PROC_UNKNOWN;
	error = is_same_program ? 0 : jit_close_files(space->jit);
	space->program_serial = error == 0 ? target->program_serial : 0;
	if (error == 0 && !layout->has_only_objects)
		error = jit_open_files(space->jit, layout);
	if (error == 0)
		space->mappings_serial = target->mappings_serial;
	return error;
}

int space_release_lent(struct space *space)
{
	LOCK_OR_FAIL(&space->lock);
	VECTOR_FOR(module, &space->known)
		(*module)->exposed = false;
	reclaim(space);
	return jit_release_names(space->jit);
}

/*
 * A view that causes a refresh keeps the old layout alive through it. If each refresh came from a
 * view, nothing would ever be freed, so such a view tries again once it has left.
 */
void view_free_old_layouts(struct space *space)
{
	CLEANUP(lock_release) struct lock *held = lock_try(&space->lock);
	if (held != NULL)
		reclaim(space);
}

/* One refresh serves all the misses of a view. */
static bool is_worth_a_refresh(struct view *view, const struct miss *miss)
{
	struct space *space = view->space;
	const struct layout *layout = space->front.layout;
	struct last_scan scan = { &layout->mappings, layout->checks, layout->loader_busy };
	return !space->gone && !view->has_refreshed &&
	       target_may_have_changed(space->target, &scan, miss, &view->misses);
}

/* Moves to the newest layout, made now if that may mend the miss. Only a shortage is a failure. */
static int move_to_newest(struct view *view, struct miss miss)
{
	bool stale = is_worth_a_refresh(view, &miss);
	int error = stale ? space_refresh(view->space) : 0;
	view->has_refreshed |= stale;
	view->layout = view->space->front.layout;
	return error_is_shortage(error) ? error : 0;
}

static int refresh_after_miss(struct view *view, enum miss_kind kind)
{
	return move_to_newest(view, (struct miss){ .kind = kind });
}

static int refresh_after_miss_at(struct view *view, uint64_t addr, enum miss_kind kind)
{
	return move_to_newest(view, (struct miss){ .kind = kind, .has_addr = true, .addr = addr });
}

int view_refresh_for_objects(struct view *view)
{
	return refresh_after_miss(view, MISS_OBJECT);
}

int view_refresh_for_any_change(struct view *view)
{
	return refresh_after_miss(view, MISS_ANY);
}

int view_refresh_at(struct view *view, uint64_t addr)
{
	return refresh_after_miss_at(view, addr, MISS_ANY);
}

/* Sets a constant message: formatting one would cost more than all the rest of a repeated miss. */
static int fail_miss(const char *sentence)
{
	error_set(sentence);
	return -ENOENT;
}

int view_module_at_after_miss(struct view *view, uint64_t addr, struct module **module)
{
	int error = refresh_after_miss_at(view, addr, MISS_OBJECT);
	*module = layout_module_at(view->layout, addr);
	if (*module != NULL && (*module)->is_transient &&
	    target_has_unloaded(view->space->target, view->layout->checks, addr, &view->misses))
		*module = NULL;
	return error == 0 && *module == NULL ? fail_miss("no object lies at that address") : error;
}

int view_memory_at(struct view *view, uint64_t addr, struct module **module)
{
	*module = layout_module_at(view->layout, addr);
	if (*module != NULL)
		return 0;

	bool is_mapped = layout_mapping_at(view->layout, addr) != NULL;
	int error = refresh_after_miss_at(view, addr, is_mapped ? MISS_OBJECT : MISS_MAPPING);
	*module = layout_module_at(view->layout, addr);
	if (error == 0 && *module == NULL && layout_mapping_at(view->layout, addr) == NULL)
		return fail_miss("nothing is mapped at that address");
	return error;
}

static bool matches_only_as_prefix(const struct module *module, const char *name)
{
	module_name_take_lmid(&name);
	return module_name_rank(module, name) == RANK_PREFIX;
}

int view_module_named(struct view *view, const char *name, struct module **module)
{
	*module = layout_module_named_exactly(view->layout, name);
	if (LIKELY(*module != NULL))
		return 0;

	/* "libz" matches libzstd, but may mean a library that has been loaded since. */
	*module = layout_module_named(view->layout, name);
	if (*module != NULL && !matches_only_as_prefix(*module, name))
		return 0;

	const struct layout *before = view->layout;
	int error = view_refresh_for_objects(view);
	if (view->layout != before)
		*module = layout_module_named(view->layout, name);
	if (error == 0 && *module == NULL)
		return fail(ENOENT, "no object is named %s", name);
	return error;
}

int view_any_module_named(struct view *view, const char *name, struct module **module)
{
	int error = view_module_named(view, name, module);
	if (LIKELY(error != -ENOENT))
		return error;

	error = jit_module_named(view->space->jit, name, module);
	return error == -ENOENT ? fail(ENOENT, "no object is named %s", name) : error;
}

int space_hold_object(struct space *space, const struct module *module, struct object_file **object)
{
	if (module->info.flags & PROC_OBJECT_JIT)
		return jit_snapshot(space->jit, module, object);

	*object = object_hold(module->object);
	if (*object == NULL)
		return fail(ENOENT, "%s has no names: %s", module->info.path, module->info.problem);
	return 0;
}

int view_generated_at(struct view *view, uint64_t addr, struct jit_symbol *symbol)
{
	struct jit *jit = view->space->jit;
	const struct mapping *mapping = layout_mapping_at(view->layout, addr);
	if (mapping == NULL)
		return -ENOENT;

	bool is_code = mapping->flags & MA_EXEC;
	if (!view->has_updated_jit && (is_code || !jit_is_likely_absent(jit))) {
		int error = jit_update(jit);
		if (error < 0)
			return error;
		view->has_updated_jit = true;
	}
	int error = jit_symbol_at(jit, addr, symbol);
	if (error != -ENOENT || !is_code || jit_has_dump(jit))
		return error;

	/* The process may have mapped a jitdump since the last scan. */
	error = view_refresh_for_objects(view);
	if (error < 0 || !jit_has_dump(jit))
		return error < 0 ? error : -ENOENT;
	error = jit_update_dumps(jit);
	return error < 0 ? error : jit_symbol_at(jit, addr, symbol);
}
