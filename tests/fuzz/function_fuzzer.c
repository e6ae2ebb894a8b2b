/* SPDX-License-Identifier: BSD-2-Clause */
/* Machine code: its flow, jump tables, cold parts and exits. */
#include "fuzz/fuzz.h"

#include "code/exits.h"
#include "code/statement_copies.h"
#include "object/function_extents.h"
#include "object/lock_functions.h"
#include "unwind/epilogue.h"
#include "unwind/prologue.h"

#define MAX_FUNCTIONS 24

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	static const char *const parts[] = { "text", "text", "text", "data", "frame", "symtab" };
	return fuzz_mutate_elf(data, size, max_size, seed, parts[seed % ARRAY_LEN(parts)]);
}

/* An exit is an instruction that control reaches, so its offset must be accepted. */
static void check_exits(const struct module *module, const struct function *function)
{
	uint64_t entry_vaddr = listing_entry(&function->listing);
	CLEANUP(exits_deinit) struct exits exits;
	if (SOUND(exits_init(&exits, NULL, module, entry_vaddr)) < 0)
		return;
	VECTOR_FOR(exit, &exits.all) {
		fuzz_touch(exit->callee);
		REQUIRE(exit == exits.all.items || exit[-1].addr < exit->addr);
		REQUIRE(exit->is_cold ||
			function_check_offset(function, exit->addr - entry_vaddr) == 0);
	}
}

/* Rows are made up at every third byte, so some lie inside instructions. */
static void check_copies(const struct module *module, const struct function *function)
{
	uint64_t entry_vaddr = listing_entry(&function->listing);
	CLEANUP(statement_search_deinit) struct statement_search search = { .line = 1 };
	for (uint32_t i = 0; i < 32; i++)
		REQUIRE(VECTOR_PUSH(&search.found,
				    (struct statement){ .vaddr = entry_vaddr + 3 * (uint64_t)i,
							.function_vaddr = entry_vaddr,
							.path = "a.c",
							.line = 1 + i % 2 }) == 0);
	REQUIRE(statement_copies_choose(&search, NULL, module) == 0);
	VECTOR_FOR(row, &search.found)
		REQUIRE(row->line == 1);
}

static void look_at(const struct module *module, uint64_t vaddr)
{
	CLEANUP(function_deinit) struct function function;
	if (SOUND(function_init(&function, NULL, module, vaddr)) < 0)
		return;
	for (uint64_t offset = 0; offset < 16; offset++)
		SOUND(function_check_offset(&function, offset));
	check_exits(module, &function);
	check_copies(module, &function);
}

static int covers_some(void *arg, uint64_t vaddr, uint64_t later_vaddr)
{
	(void)arg;
	return (vaddr ^ later_vaddr) % 4 != 0;
}

static void follow_to_return(const struct image *image, uint64_t vaddr)
{
	const struct epilogue_query query = { image, vaddr, vaddr % 2 != 0, covers_some, NULL };
	union rule_buffer buffer;
	if (SOUND(epilogue_rule(&x86_64_frames, &query, &buffer)) == 0)
		REQUIRE(buffer.rule.cfa.offset > 0);
}

static void follow_from_entry(const struct image *image, uint64_t vaddr)
{
	const struct frame_abi *abi = image_word_size(image) == 8 ? &x86_64_frames : &i386_frames;
	const struct prologue_query query = {
		.image = image, .vaddr = vaddr, .size = 1 + vaddr % 509, .preserved = abi->preserved
	};
	struct function_rules *rules;
	REQUIRE(function_rules_create(abi, &query, &rules) == 0);
	for (uint64_t offset = 0; offset < query.size; offset++) {
		const struct unwind_rule *rule = function_rules_at(rules, vaddr + offset);
		REQUIRE(rule == NULL || rule->cfa.base < abi->registers);
	}
	function_rules_destroy(rules);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_OBJECT struct object_file *object = fuzz_object(data, size);
	if (object == NULL)
		return 0;

	const struct lock_functions *functions;
	REQUIRE(object_lock_functions(object, &functions) == 0);

	const struct module module = { .object = object };
	uint64_t vaddrs[MAX_FUNCTIONS];
	size_t count = fuzz_code_vaddrs(object_image(object), vaddrs, ARRAY_LEN(vaddrs));
	for (size_t i = 0; i < count; i++) {
		follow_to_return(object_image(object), vaddrs[i]);
		follow_from_entry(object_image(object), vaddrs[i]);
		struct symbol symbol;
		if (SOUND(object_symbol_at(object, vaddrs[i], &symbol)) == 0 ||
		    SOUND(frames_function_at(object, vaddrs[i], &symbol.elf.st_value,
					     &symbol.elf.st_size)) == 0)
			look_at(&module, symbol.elf.st_value);
	}
	return 0;
}
