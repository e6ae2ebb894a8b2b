/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The interpreters of call frame instructions and DWARF expressions. An input is an .eh_frame
 * section, and is also run as one expression. It is tried as x86-64 and as i386.
 */
#include "elf/section_cache.h"
#include "fuzz/fuzz.h"
#include "unwind/cfi_program.h"
#include "unwind/expression.h"
#include "unwind/rule_cache.h"
#include "unwind/step.h"

#define STACK_ADDR  0x7000
#define MAX_ENTRIES 32
#define MAX_ROWS    4

static void keep_window(struct unwind_memory *memory, uint64_t addr, size_t size)
{
	(void)memory, (void)addr;
	REQUIRE(size <= RULE_MAX_SAVED_SIZE);
}

static struct unwind_state first_state(const struct frame_abi *abi)
{
	static uint32_t stack[512];
	static struct unwind_memory memory = { (const unsigned char *)stack, STACK_ADDR,
					       sizeof(stack), keep_window };
	for (uint32_t i = 0; i < ARRAY_LEN(stack); i += 2)
		stack[i] = STACK_ADDR + 4 * i;

	struct unwind_state state = { .abi = abi, .memory = &memory };
	for (unsigned number = 1; number < abi->registers; number++) {
		state.regs.dwarf[number] = STACK_ADDR + 64 * number;
		state.regs.known |= REGISTER_BIT(number);
	}
	state_set_pc_and_sp(&state, 0x1000, STACK_ADDR + 256);
	return state;
}

/* The shortcut for simple rules must give what the general step does. */
static void apply(const struct frame_abi *abi, const struct unwind_rule *rule)
{
	struct unwind_state general = first_state(abi);
	struct unwind_state simple = general;
	enum step_result result = unwind_step_general(&general, rule);
	if (unwind_step_simple(&simple, rule))
		REQUIRE(result == STEP_DONE && simple.cfa == general.cfa &&
			memcmp(&simple.regs, &general.regs, sizeof(simple.regs)) == 0);
}

static void try_rows(const struct frame_abi *abi, const struct cfi_match *match,
		     struct rule_cache *cache)
{
	for (uint64_t i = 0; i < MAX_ROWS; i++) {
		uint64_t vaddr =
			match->function.start_vaddr + match->function.size / (MAX_ROWS - 1) * i;
		struct unwind_row row;
		union rule_buffer buffer;
		if (SOUND(cfi_row_at(abi, match, vaddr, &row)) < 0 ||
		    !rule_from_row(abi, &row, &buffer))
			continue;
		apply(abi, &buffer.rule);

		uint64_t key = match->function.of_fde.position * MAX_ROWS + i;
		rule_cache_add(cache, key, &buffer.rule);
		const struct unwind_rule *cached = rule_cache_find(cache, key);
		REQUIRE(cached == NULL || memcmp(cached, buffer.bytes, buffer.rule.size) == 0);
	}
}

static bool read_entry(struct section_cache *section, uint64_t position, struct cfi_entry *entry)
{
	struct cursor bytes;
	return section_cache_read(section, position, CFI_ENTRY_SIZE, &bytes) == 0 &&
	       cfi_parse_entry(&section->data, position, bytes, entry);
}

static void try_section(const struct frame_abi *abi, const uint8_t *data, size_t size)
{
	struct image image = { .header.e_ident[EI_CLASS] =
				       abi->word_size == 8 ? ELFCLASS64 : ELFCLASS32 };
	struct section_cache section = {
		.data = { .image = &image, .vaddr = 0x100000, .size = size },
		.copy = { (void *)(uintptr_t)data, size }
	};
	CLEANUP(rule_cache_deinit) struct rule_cache cache;
	REQUIRE(rule_cache_init(&cache, 0) == 0);

	struct cfi_entry fde = { 0 };
	for (size_t i = 0; i < MAX_ENTRIES && read_entry(&section, fde.next_position, &fde); i++) {
		struct cfi_entry cie;
		struct cfi_match match = { .section = &section };
		if (read_entry(&section, fde.cie_position, &cie) &&
		    cfi_parse_function(&section.data, &fde, &cie, &match.function))
			try_rows(abi, &match, &cache);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct frame_abi *const abis[] = { &x86_64_frames, &i386_frames };
	for (size_t i = 0; i < ARRAY_LEN(abis); i++) {
		try_section(abis[i], data, size);

		uint64_t result;
		struct unwind_state state = first_state(abis[i]);
		expression_evaluate(&state, data, size, &state.regs.sp, &result);
	}
	return 0;
}
