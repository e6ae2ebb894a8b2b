/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/kernel/staleness.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

/* Snapshots take at most one part in this many of the time. */
#define TIME_SHARE 50

/* But this many may follow each other at once, if each is for a change that is certain. */
#define BURST 8

/* Reading /proc/modules takes a microsecond or two for each module. Its answer serves this long. */
#define MODULES_VALID_FOR (5 * NS_PER_MS)

/* Memory of a module, or a function of a BPF program. */
struct watched {
	struct addr_range range;
	uint32_t program_id; /* or 0 for a module */
	uint64_t instance;
	char module[OWNER_TEXT];
	_Atomic uint64_t seen_at;
	atomic_bool is_gone;
};

/* This kind of target's `struct scan_checks`. */
struct kernel_checks {
	struct kernel_bounds bounds;
	uint64_t modules_signature;
	_Atomic uint64_t modules_seen_at;
	bool knows_programs;
	uint32_t last_program_id;
	size_t count;
	struct watched items[]; /* by address */
};

void reread_budget_spend(struct reread_budget *budget, uint64_t cost)
{
	uint64_t now = clock_now();
	uint64_t paid_until = budget->paid_until;
	budget->cost = cost;
	budget->paid_until = MAX(paid_until, now) + TIME_SHARE * cost;
}

static bool can_afford(const struct reread_budget *budget, unsigned in_advance, uint64_t now)
{
	return budget->paid_until <= now + in_advance * TIME_SHARE * budget->cost;
}

static void watch_module(struct kernel_checks *checks, const struct symbol_group *group,
			 const struct kernel_module *module)
{
	VECTOR_FOR(segment, &group->segments) {
		struct watched *watched = &checks->items[checks->count++];
		watched->range = (struct addr_range){ segment->p_vaddr,
						      segment->p_vaddr + segment->p_memsz };
		watched->instance = module->instance;
		text_copy(watched->module, sizeof(watched->module), module->name);
	}
}

static int compare_watched(const void *left, const void *right)
{
	const struct watched *a = left;
	const struct watched *b = right;
	return COMPARE(a->range.start, b->range.start);
}

int kernel_checks_create(const struct kernel_listing *listing, struct scan_checks **result)
{
	size_t room = listing->programs.functions.count;
	VECTOR_FOR(group, &listing->kallsyms.groups)
		room += group->segments.count;
	struct kernel_checks *checks = calloc(1, sizeof(*checks) + room * sizeof(struct watched));
	if (checks == NULL)
		return fail_memory();

	checks->bounds = listing->bounds;
	checks->modules_signature = listing->modules.signature;
	checks->knows_programs = listing->programs.is_known;
	checks->last_program_id = listing->programs.last_id;
	VECTOR_FOR(group, &listing->kallsyms.groups) {
		const struct kernel_module *module =
			module_list_find(&listing->modules, group->owner);
		if (module != NULL && module->instance != 0)
			watch_module(checks, group, module);
	}
	VECTOR_FOR(function, &listing->programs.functions) {
		struct watched *watched = &checks->items[checks->count++];
		watched->range =
			(struct addr_range){ function->addr, function->addr + function->size };
		watched->program_id = function->program_id;
	}
	vector_sort(checks->items, checks->count, sizeof(struct watched), compare_watched);
	*result = (struct scan_checks *)checks;
	return 0;
}

static struct watched *watched_at(struct kernel_checks *checks, uint64_t addr)
{
	size_t at = VECTOR_BOUNDARY(checks, item, item->range.start <= addr);
	return at > 0 && addr < checks->items[at - 1].range.end ? &checks->items[at - 1] : NULL;
}

/* If we can no longer ask, as after a setuid(), it counts as still there. */
static bool is_missing(const struct root *root, const struct watched *watched)
{
	if (watched->program_id != 0) {
		uint32_t id;
		int error = bpf_program_after(watched->program_id - 1, &id);
		return error == -ENOENT || (error == 0 && id != watched->program_id);
	}
	uint64_t instance;
	return module_instance(root, watched->module, &instance) == 0 &&
	       instance != watched->instance;
}

/* An answer serves all calls that had begun before it was asked for. */
static bool is_gone(const struct root *root, struct watched *watched, struct misses *misses)
{
	if (misses->first_at == 0)
		misses->first_at = clock_now();
	if (!watched->is_gone && watched->seen_at < misses->first_at) {
		uint64_t now = clock_now();
		if (is_missing(root, watched))
			watched->is_gone = true;
		else
			watched->seen_at = now;
	}
	return watched->is_gone;
}

bool kernel_has_unloaded(const struct root *root, struct scan_checks *checks, uint64_t addr,
			 struct misses *misses)
{
	struct watched *watched = watched_at((struct kernel_checks *)checks, addr);
	return watched != NULL && is_gone(root, watched, misses);
}

static bool has_news(const struct root *root, struct kernel_checks *checks, uint64_t now)
{
	uint32_t id;
	if (checks->knows_programs && bpf_program_after(checks->last_program_id, &id) == 0)
		return true;
	if (now < checks->modules_seen_at + MODULES_VALID_FOR)
		return false;

	checks->modules_seen_at = now;
	CLEANUP(module_list_deinit) struct module_list modules = { 0 };
	return module_list_read(root, &modules) == 0 &&
	       modules.signature != checks->modules_signature;
}

bool kernel_may_have_changed(const struct root *root, const struct reread_budget *budget,
			     struct scan_checks *scan_checks, const struct miss *miss,
			     struct misses *misses)
{
	struct kernel_checks *checks = (struct kernel_checks *)scan_checks;
	if (miss->has_addr && !may_hold_loaded_code(&checks->bounds, miss->addr))
		return false;
	struct watched *watched = miss->has_addr ? watched_at(checks, miss->addr) : NULL;
	if (watched != NULL)
		return is_gone(root, watched, misses) && can_afford(budget, BURST, clock_now());
	if (misses->all_checked)
		return false;

	/* Trampolines come and go without a sign, and so do programs if we may not ask. */
	misses->all_checked = true;
	uint64_t now = clock_now();
	return can_afford(budget, 0, now) ||
	       (can_afford(budget, BURST, now) && has_news(root, checks, now));
}
