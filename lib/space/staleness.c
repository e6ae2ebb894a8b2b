/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/staleness.h"

#include <fcntl.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "space/maps.h"

/* Up to here, looking again costs under a millisecond. */
#define FEW_MAPPINGS 1000

/* Beyond, looks that nothing else calls for take one part in this many of the time, at most. */
#define PATIENCE 50

void staleness_note(struct layout *layout, uint64_t started)
{
	uint64_t now = clock_now();
	layout->trusted_until = now + (now - started) * PATIENCE;

	/* The kernel lists that page in every process, and counts it in none. */
	VECTOR_FOR(mapping, &layout->mappings) {
		if (strcmp(mapping->path, "[vsyscall]") != 0)
			layout->mapped_pages +=
				(mapping->end - mapping->start) / (uint64_t)getpagesize();
	}
}

static bool size_has_changed(const struct process *process, const struct layout *layout)
{
	char sizes[128] = "";
	AUTO_CLOSE int folder = process_open_live(process, NULL);
	if (folder >= 0)
		process_read_file(folder, "statm", sizes, sizeof(sizes));
	return strtoull(sizes, NULL, 10) != layout->mapped_pages;
}

bool may_be_stale(const struct process *process, const struct layout *layout)
{
	return layout->mappings.count <= FEW_MAPPINGS || clock_now() >= layout->trusted_until ||
	       size_has_changed(process, layout);
}

static int query_in(int folder, uint64_t addr, struct mapping *mapping)
{
	AUTO_CLOSE int maps = openat(folder, "maps", O_RDONLY | O_CLOEXEC);
	return maps >= 0 ? maps_query(maps, addr, mapping) : -ESRCH;
}

static int query(const struct process *process, uint64_t addr, struct mapping *mapping)
{
	int error = query_in(process->folder, addr, mapping);
	if (error != -ESRCH)
		return error;

	AUTO_CLOSE int folder = process_open_live(process, NULL);
	return folder >= 0 ? query_in(folder, addr, mapping) : -ESRCH;
}

bool may_be_stale_at(const struct process *process, const struct layout *layout, uint64_t addr)
{
	const struct mapping *known = layout_mapping_at(layout, addr);
	struct mapping now;
	int error = query(process, addr, &now);
	if (error == -ENOENT)
		return known != NULL && strcmp(known->path, "[vsyscall]") != 0;
	if (error < 0)
		return may_be_stale(process, layout);

	if (known == NULL || known->start != now.start || known->end != now.end ||
	    known->flags != now.flags || !mapping_same_file(known, &now) ||
	    (now.inode != 0 && known->file_offset != now.file_offset))
		return true;
	return layout->unsettled && now.inode != 0 && may_be_stale(process, layout);
}
