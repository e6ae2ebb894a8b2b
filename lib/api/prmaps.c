/* SPDX-License-Identifier: BSD-2-Clause */
#include "api/prmaps.h"

#include <search.h>

#include "base/error.h"
#include "base/text.h"

void prmaps_init(struct prmaps *prmaps)
{
	*prmaps = (struct prmaps){ .lock = PTHREAD_RWLOCK_INITIALIZER };
}

void prmaps_deinit(struct prmaps *prmaps)
{
	tdestroy(prmaps->tree, free);
	pthread_rwlock_destroy(&prmaps->lock);
}

static int compare(const void *left, const void *right)
{
	const prmap_t *a = left;
	const prmap_t *b = right;
	if (a->pr_vaddr != b->pr_vaddr)
		return COMPARE(a->pr_vaddr, b->pr_vaddr);
	if (a->pr_size != b->pr_size)
		return COMPARE(a->pr_size, b->pr_size);
	if (a->pr_offset != b->pr_offset)
		return COMPARE(a->pr_offset, b->pr_offset);
	if (a->pr_mflags != b->pr_mflags)
		return COMPARE(a->pr_mflags, b->pr_mflags);
	return strcmp(a->pr_mapname, b->pr_mapname);
}

static prmap_t *find(struct prmaps *prmaps, const prmap_t *wanted)
{
	pthread_rwlock_rdlock(&prmaps->lock);
	prmap_t *const *node = tfind(wanted, &prmaps->tree, compare);
	prmap_t *found = node != NULL ? *node : NULL;
	pthread_rwlock_unlock(&prmaps->lock);
	return found;
}

/* Returns `map`, or the equal one that another thread has added meanwhile. */
static prmap_t *insert(struct prmaps *prmaps, prmap_t *map)
{
	pthread_rwlock_wrlock(&prmaps->lock);
	prmap_t *const *node = tsearch(map, &prmaps->tree, compare);
	prmap_t *found = node != NULL ? *node : NULL;
	pthread_rwlock_unlock(&prmaps->lock);
	return found;
}

int prmaps_intern(struct prmaps *prmaps, const prmap_t *wanted, prmap_t **kept)
{
	*kept = find(prmaps, wanted);
	if (*kept != NULL)
		return 0;

	prmap_t *map = calloc(1, sizeof(*map));
	if (map == NULL)
		return fail_memory();
	memcpy(map, wanted, offsetof(prmap_t, pr_mapname) + strlen(wanted->pr_mapname) + 1);
	map->pr_mflags = wanted->pr_mflags;

	*kept = insert(prmaps, map);
	if (*kept != map)
		free(map);
	return *kept != NULL ? 0 : fail_memory();
}

void prmap_describe_in(const struct module *module, const struct mapping *mapping, prmap_t *map)
{
	map->pr_vaddr = mapping->start;
	map->pr_size = mapping->end - mapping->start;
	map->pr_offset = module != NULL ? mapping->start - module->info.addr : 0;
	map->pr_mflags = mapping->flags;
	const char *path = mapping->inode != 0 ? mapping->path : "";
	text_copy(map->pr_mapname, sizeof(map->pr_mapname),
		  module != NULL ? module->info.path : path);
}

void prmap_describe(const struct layout *layout, const struct mapping *mapping, prmap_t *map)
{
	prmap_describe_in(layout_owner(layout, mapping), mapping, map);
}
