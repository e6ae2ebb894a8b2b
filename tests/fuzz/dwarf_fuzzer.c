/* SPDX-License-Identifier: BSD-2-Clause */
/* DWARF: packed sections, units, DIEs, ranges, lines and prototypes. An answer must never change.
 */
#include "fuzz/fuzz.h"
#include "object/debug_info.h"
#include "object/source_chain.h"
#include "object/source_functions.h"
#include "object/source_prototypes.h"

#define MAX_CHAIN 8

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	return fuzz_mutate_elf(data, size, max_size, seed, "debug");
}

static struct image *input;

/* Whichever further file is wanted, the input stands for it too. */
static int offer_input(const struct dwarf_finder *finder, const struct wanted_file *wanted)
{
	(void)finder;
	fuzz_touch(wanted->name);
	fuzz_touch(wanted->folder);
	fuzz_touch(wanted->build_id);
	return wanted->consider(wanted->arg, input);
}

static const struct dwarf_finder finder = { offer_input, 1 };

static void look_at(struct object_file *object, uint64_t vaddr)
{
	struct proc_source chain[MAX_CHAIN];
	ssize_t count = source_chain_at(object, &finder, vaddr, chain, MAX_CHAIN);
	REQUIRE(count >= 0);
	for (ssize_t i = 0; i < MIN(count, MAX_CHAIN); i++) {
		fuzz_touch(chain[i].function);
		fuzz_touch(chain[i].file);
	}

	struct proc_source again;
	REQUIRE(source_chain_at(object, &finder, vaddr, &again, 1) == count);
	REQUIRE(count == 0 || (again.line == chain[0].line && again.file == chain[0].file));
}

static bool want_all(void *arg, const char *name)
{
	(void)arg;
	fuzz_touch(name);
	return true;
}

static int read_function(void *arg, const struct source_function *function)
{
	fuzz_touch(function->name);
	fuzz_touch(function->qualified);
	fuzz_touch(function->linkage);

	struct prototype prototype;
	for (enum prototype_of of = PROTOTYPE_OF_FUNCTION; of <= PROTOTYPE_OF_RESULT; of++)
		if (source_prototype_at(arg, &finder, function->entry_vaddr, of, &prototype) == 0)
			fuzz_prototype(&prototype);
	if (source_prototype_declared(arg, &finder, "puts", &prototype) == 0)
		fuzz_prototype(&prototype);
	return 0;
}

static void find_line(struct object_file *object, uint32_t line)
{
	CLEANUP(statement_search_deinit)
	struct statement_search search = { .wants_file = want_all, .line = line };
	REQUIRE(object_statements(object, &finder, &search) == 0);
	VECTOR_FOR(row, &search.found) {
		fuzz_touch(row->path);
		REQUIRE(row->line == line || row->evidence == EVIDENCE_MARKER);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_OBJECT struct object_file *object = fuzz_object(data, size);
	if (object == NULL)
		return 0;

	input = object_image(object);
	uint64_t vaddrs[12];
	size_t count = fuzz_code_vaddrs(input, vaddrs, ARRAY_LEN(vaddrs));
	for (size_t i = 0; i < count; i++)
		look_at(object, vaddrs[i]);
	SOUND(source_functions_each(object, &finder, want_all, read_function, object));
	find_line(object, 10 + size % 16);
	return 0;
}
