/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The system's text: /proc/PID/maps, which must parse alike however it is cut, a thread's status,
 * and ld.so.conf. The controller has parsers of its own for the first two.
 */
#include "control/controller/procfs.h"
#include "files/ld_conf.h"
#include "fuzz/fuzz.h"
#include "target/live/maps.h"
#include "target/live/status.h"

/* Parses in two reads, of which the first ends at `cut`. */
static struct mappings parse_maps(const char *text, size_t size, size_t cut)
{
	struct mappings mappings = { 0 };
	size_t used;
	REQUIRE(maps_parse(text, cut, &mappings, &used) == 0 && used <= cut);
	REQUIRE(maps_parse(text + used, size - used, &mappings, &used) == 0);
	return mappings;
}

static void check_maps(const char *text, size_t size)
{
	CLEANUP(mappings_deinit) struct mappings whole = parse_maps(text, size, size);
	CLEANUP(mappings_deinit) struct mappings halves = parse_maps(text, size, size / 2);
	REQUIRE(whole.count == halves.count);

	uint64_t end = 0;
	VECTOR_FOR(mapping, &whole) {
		REQUIRE(end <= mapping->start && mapping->start < mapping->end);
		end = mapping->end;
		REQUIRE(mappings_at(&whole, mapping->start) == mapping);

		const struct mapping *twin = mappings_at(&halves, end - 1);
		REQUIRE(twin != NULL && twin->start == mapping->start);
		REQUIRE(mapping_same_file(twin, mapping) && strcmp(twin->path, mapping->path) == 0);
	}
}

static int check_item(void *folders, enum ld_conf_item item, const char *path)
{
	REQUIRE(path[0] != '\0' && strpbrk(path, "#\n") == NULL);
	return item == LD_CONF_FOLDER ? folders_add(folders, path) : 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check_maps((const char *)data, size);

	AUTO_FREE char *text = fuzz_text(data, size);
	status_parse(text, &(struct status){ .tracer = 0 });
	fuzz_touch(stat_field(text, STAT_START_STACK));

	proc_parse_status_line(text, &(struct proc_status){ .complete = false });
	proc_parse_maps_line(text, &(struct map_entry){ .start = 0 });
	proc_parse_stat_field(text, STAT_START_STACK);

	CLEANUP(folders_deinit) struct folders folders = { 0 };
	REQUIRE(ld_conf_parse(text, check_item, &folders) == 0);
	return 0;
}
