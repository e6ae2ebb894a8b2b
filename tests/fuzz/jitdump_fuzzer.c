/* SPDX-License-Identifier: BSD-2-Clause */
/* Jitdumps: one that is read as it grows must tell the same as one that is read at once. */
#include "fuzz/fuzz.h"
#include "space/generated/jitdump_frames.h"
#include "space/generated/jitdump_index.h"
#include "space/generated/jitdump_lines.h"

#define MAX_CHECKED 64

static struct cursor part_of(struct cursor file, const struct file_part *part)
{
	REQUIRE(part->size == 0 || fits(part->file_offset, part->size, file.size));
	return cursor_native(file.bytes + (part->size > 0 ? part->file_offset : 0), part->size);
}

static void ask_about(const struct jitdump_index *index, struct cursor file,
		      const struct generated_function *function, uint64_t offset)
{
	REQUIRE(function->tag < index->loads.count);
	const struct jitdump_load *load = &index->loads.items[function->tag];
	size_t code_size = part_of(file, &load->parts[PART_CODE]).size;
	REQUIRE(code_size == 0 || code_size == function->size);

	struct line_record record = { part_of(file, &load->parts[PART_LINES]),
				      load->addr,
				      function->size,
				      function->name,
				      index->header.is_from_v8,
				      8 };
	struct generated_line line;
	if (jitdump_line_at(&record, offset, &line))
		REQUIRE(line.line > 0 && memchr(line.file, '\0', line.file_length) == NULL);

	union rule_buffer buffer;
	if (jitdump_rule_at(&x86_64_frames, part_of(file, &load->parts[PART_FRAMES]),
			    function->size, offset, &buffer))
		REQUIRE(buffer.rule.size <= RULE_MAX_SIZE);
}

static void ask_at(const struct jitdump_index *index, struct cursor file, uint64_t addr,
		   uint64_t time)
{
	const struct generated_function *found = jitdump_index_find(index, addr, time);
	if (found == NULL || jitdump_index_doubts(index, found, time))
		return;
	REQUIRE(addr - found->start < found->size && found->name[0] != '\0');
	REQUIRE(index->lacks_times || found->made.earliest <= time);
	ask_about(index, file, found, addr - found->start);
}

static void compare(const struct code_history *whole, const struct code_history *grown)
{
	REQUIRE(whole->functions.count == grown->functions.count);
	for (size_t i = 0; i < whole->functions.count; i++) {
		const struct generated_function *a = &whole->functions.items[i];
		const struct generated_function *b = &grown->functions.items[i];
		REQUIRE(a->start == b->start && a->size == b->size &&
			strcmp(a->name, b->name) == 0);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = fuzz_file(data, size, 0);
	CLEANUP(jitdump_index_clear) struct jitdump_index whole = { 0 };
	CLEANUP(jitdump_index_clear) struct jitdump_index grown = { 0 };
	REQUIRE(jitdump_index_read(&whole, fd, size) == 0);
	for (size_t part = 1; part <= 7; part++)
		REQUIRE(jitdump_index_read(&grown, fd, size * part / 7) == 0);
	if (whole.gaps.count == 0)
		compare(&whole.history, &grown.history);

	struct cursor file = cursor_native(data, size);
	for (size_t i = 0; i < MIN(whole.history.functions.count, MAX_CHECKED); i++) {
		const struct generated_function *function = &whole.history.functions.items[i];
		uint64_t offset;
		const struct generated_function *twin =
			jitdump_index_twin(&whole, function->start + function->size, &offset);
		REQUIRE(twin == NULL || offset < twin->size);
		ask_at(&whole, file, function->start, function->made.earliest);
		ask_at(&whole, file, function->start + function->size / 2, TIME_PRESENT);
		ask_at(&whole, file, function->start + function->size - 1, PROC_UNKNOWN);
	}
	return 0;
}
