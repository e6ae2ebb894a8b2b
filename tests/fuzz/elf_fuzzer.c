/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * ELF headers, notes, symbol tables, versions, hash tables, MiniDebugInfo and Go's table. However
 * odd they are, a scan in place and the indexes must give the same answers.
 */
#include "base/text.h"
#include "fuzz/fuzz.h"
#include "object/internal.h"
#include "symbols/scan.h"

#define SAMPLES 6

/* A fair draw from all the symbols, and the same one whenever the input is the same. */
struct samples {
	struct symbol symbols[SAMPLES];
	size_t seen;
	unsigned seed;
};

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	return fuzz_mutate_elf(data, size, max_size, seed, "");
}

static void read_headers(struct image *image)
{
	fuzz_touch(image->soname);
	fuzz_touch(image->debug_link);
	fuzz_touch(image->build_id);
	VECTOR_FOR(section, &image->sections)
		fuzz_touch(image_section_name(image, section));

	AUTO_FREE char *needed = NULL;
	if (SOUND(image_dynamic_string(image, image_dynamic(image, DT_NEEDED), &needed)) == 0)
		fuzz_touch(needed);

	unsigned char prefix[IMAGE_PREFIX_SIZE] = { 0 };
	REQUIRE(pinned_file_read(&image->pinned, 0, prefix,
				 MIN(sizeof(prefix), image->pinned.size)) == 0);
	REQUIRE(image_has_prefix(image, prefix));
}

static int read_symbol(void *object, const struct symbol *symbol)
{
	const char *text;
	fuzz_touch(symbol->name);
	if (SOUND(object_symbol_version(object, symbol, &text)) == 0)
		fuzz_touch(text);
	return 0;
}

static void read_imports(struct object_file *object)
{
	for (uint32_t row = 0; row < SAMPLES; row++) {
		const struct symbol reference = { .row = row, .dynamic = true };
		const char *name;
		const char *version;
		if (SOUND(object_dynamic_name(object, row, &name)) == 0 &&
		    SOUND(object_symbol_version(object, &reference, &version)) == 0)
			fuzz_touch(version);
	}
}

static int sample(void *arg, const struct symbol *symbol)
{
	struct samples *samples = arg;
	size_t at = samples->seen++;
	if (at >= SAMPLES)
		at = (size_t)rand_r(&samples->seed) % samples->seen;
	if (at < SAMPLES)
		samples->symbols[at] = *symbol;
	return 0;
}

static void require_same(const struct symbol *scanned, const struct symbol *indexed)
{
	REQUIRE(strcmp(scanned->name, indexed->name) == 0);
	REQUIRE(scanned->elf.st_value == indexed->elf.st_value);
	REQUIRE(scanned->elf.st_size == indexed->elf.st_size);
}

static void compare_at(struct object_file *object, uint64_t vaddr)
{
	struct symbol scanned;
	struct symbol indexed;
	struct symbol batched;
	int error = SOUND(scan_for_addr(object->tables, object->table_count, vaddr, &scanned));
	REQUIRE(object_symbol_at(object, vaddr, &indexed) == error);
	if (error < 0)
		return;

	require_same(&scanned, &indexed);
	REQUIRE(vaddr >= indexed.elf.st_value);
	REQUIRE(vaddr - indexed.elf.st_value < MAX(indexed.elf.st_size, 1));
	REQUIRE(object_symbols_at(object, &vaddr, 1, &batched) == 0 && batched.name != NULL);
	require_same(&batched, &indexed);
}

static int keep_best(void *arg, const struct symbol *symbol)
{
	struct symbol *best = arg;
	if (best->name == NULL || symbol_compare_definitions(symbol, best) < 0)
		*best = *symbol;
	return 0;
}

static void compare_named(struct object_file *object, const char *name)
{
	struct symbol scanned = { 0 };
	struct symbol indexed;
	if (SOUND(scan_for_name(object->tables, object->table_count, name, keep_best, &scanned)) <
	    0)
		return;
	int error = SOUND(object_symbol_named(object, name, &indexed));
	REQUIRE((error == 0) == (scanned.name != NULL));
	if (error == 0)
		require_same(&scanned, &indexed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_OBJECT struct object_file *object = fuzz_object_of_file(data, size);
	if (object == NULL)
		return 0;
	read_headers(object_image(object));
	read_imports(object);
	SOUND(object_each_stored(object, read_symbol, object));

	struct samples samples = { .seed = (unsigned)text_hash(data, size) };
	if (SOUND(object_each_by_addr(object, 0, sample, &samples)) < 0)
		return 0;
	for (size_t i = 0; i < MIN(samples.seen, SAMPLES); i++) {
		const struct symbol *symbol = &samples.symbols[i];
		compare_at(object, symbol->elf.st_value);
		compare_at(object, symbol->elf.st_value + symbol->elf.st_size);
		compare_named(object, symbol->name);
	}
	return 0;
}
