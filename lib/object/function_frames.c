/* SPDX-License-Identifier: BSD-2-Clause */
#include "object/function_frames.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "object/clone_suffix.h"
#include "unwind/conventions.h"

/* Assembly code and gcc's start files give their functions no size. This much is analysed. */
#define MAX_UNSIZED 128

struct analysed_function {
	struct analysed_function *next;
	struct function_rules *rules;
};

void function_frames_deinit(struct function_frames *frames)
{
	for (size_t i = 0; i < FUNCTION_BUCKETS; i++) {
		struct analysed_function *next = frames->buckets[i];
		while (next != NULL) {
			AUTO_FREE struct analysed_function *function = next;
			next = function->next;
			function_rules_destroy(function->rules);
		}
	}
}

/* Two threads may both analyse a function. The second result is then simply never found. */
static int find_rules(struct function_frames *frames, const struct prologue_query *query,
		      const struct function_rules **rules)
{
	_Atomic(struct analysed_function *) *bucket =
		&frames->buckets[(query->vaddr * 0x9e3779b97f4a7c15 >> 40) % FUNCTION_BUCKETS];
	for (const struct analysed_function *known = *bucket; known != NULL; known = known->next) {
		*rules = known->rules;
		if (known->rules->vaddr == query->vaddr)
			return 0;
	}

	AUTO_FREE struct analysed_function *function = malloc(sizeof(*function));
	if (function == NULL)
		return fail_memory();
	int error = function_rules_create(frames->abi, query, &function->rules);
	if (error < 0)
		return error;
	*rules = function->rules;
	frames->memory += sizeof(**rules) +
			  ((*rules)->runs.capacity + (*rules)->words.capacity) * sizeof(uint64_t);

	struct analysed_function *added = TAKE(function);
	added->next = *bucket;
	while (!atomic_compare_exchange_weak(bucket, &added->next, added))
		continue;
	return 0;
}

/* Assembly functions have a suffix in the symbol table, and none in Go's own table. */
static bool is_go_function(const char *name, const char *function)
{
	size_t length = strlen(function);
	return strncmp(name, function, length) == 0 &&
	       (name[length] == '\0' || strcmp(name + length, ".abi0") == 0);
}

static int outermost_rule(const struct frame_abi *abi, union rule_buffer *buffer)
{
	const struct frame_layout layout = { .kind = FRAME_OUTERMOST, .base_register = abi->sp };
	rule_from_layout(abi, &layout, buffer);
	return 0;
}

/* Finds the symbol that covers an address, or else one without a size that closely precedes it. */
static int find_symbol(struct object_file *object, uint64_t vaddr, struct symbol *symbol)
{
	for (uint64_t back = 0; back <= MIN(vaddr, MAX_UNSIZED - 1); back++) {
		int error = object_symbol_at(object, vaddr - back, symbol);
		if (error != -ENOENT)
			return error == 0 && back > 0 && symbol->elf.st_size != 0 ? -ENOENT : error;
	}
	return -ENOENT;
}

/* Such a function ends where the next symbol starts, at the latest. */
static int limit_size(struct object_file *object, struct prologue_query *query)
{
	const GElf_Phdr *segment = image_segment_at(query->image, query->vaddr);
	uint64_t left = segment != NULL ? segment->p_vaddr + segment->p_filesz - query->vaddr : 0;
	query->may_end_earlier = true;
	int error = -ENOENT;
	struct symbol next;
	while (error == -ENOENT && query->size < MIN(left, MAX_UNSIZED))
		error = object_symbol_at(object, query->vaddr + ++query->size, &next);
	return error_is_shortage(error) ? error : 0;
}

/* A function's .cold part does not count: it is jumped to, with the function's frame in place. */
static int check_is_called(struct object_file *object, const struct symbol *symbol)
{
	if (!symbol_type_is_function(GELF_ST_TYPE(symbol->elf.st_info)))
		return -ENOENT;
	enum suffix_kind suffix;
	int error = suffix_kind_in(object, symbol->name, &suffix);
	return error == 0 && suffix == SUFFIX_COLD ? -ENOENT : error;
}

static int rule_from_code(struct function_frames *frames, const struct symbol *symbol,
			  enum runtime runtime, uint64_t vaddr, union rule_buffer *buffer)
{
	/* In Go and V8 a callee saves no register but the frame pointer. */
	const struct frame_abi *abi = frames->abi;
	struct prologue_query query = {
		.image = object_image(frames->object),
		.vaddr = symbol->elf.st_value,
		.size = symbol->elf.st_size,
		.preserved = runtime == RUNTIME_NONE ? abi->preserved : REGISTER_BIT(abi->fp),
	};
	const struct function_rules *rules;
	int error = query.size == 0 ? limit_size(frames->object, &query) : 0;
	if (error == 0)
		error = find_rules(frames, &query, &rules);
	if (error != 0)
		return error;

	const struct unwind_rule *rule = function_rules_at(rules, vaddr);
	if (rule != NULL)
		memcpy(buffer, rule, rule->size);
	else if (vaddr == query.vaddr && runtime == RUNTIME_NONE)
		rule_from_layout(abi, &abi->at_entry, buffer);
	else
		return -ENOENT;
	return 0;
}

int function_frames_rule(struct function_frames *frames, uint64_t vaddr, union rule_buffer *buffer,
			 enum runtime *runtime)
{
	*runtime = image_is_go(object_image(frames->object)) ? RUNTIME_GO : RUNTIME_NONE;
	struct symbol symbol;
	int error = find_symbol(frames->object, vaddr, &symbol);
	if (error == 0)
		error = check_is_called(frames->object, &symbol);
	if (error != 0)
		return error_is_shortage(error) ? error : -ENOENT;
	if (text_starts_with(symbol.name, "Builtins_"))
		*runtime = RUNTIME_V8;

	/* These lie at the bottom of each goroutine's stack, and of the first thread's. */
	bool is_go = *runtime == RUNTIME_GO;
	if (is_go && (is_go_function(symbol.name, "runtime.goexit") ||
		      is_go_function(symbol.name, "runtime.rt0_go") ||
		      text_starts_with(symbol.name, "_rt0_")))
		return outermost_rule(frames->abi, buffer);

	/* These have no rule once they have moved to a thread's own stack, and never move back. */
	error = rule_from_code(frames, &symbol, *runtime, vaddr, buffer);
	if (error == -ENOENT && is_go &&
	    (is_go_function(symbol.name, "runtime.clone") ||
	     is_go_function(symbol.name, "runtime.mcall")))
		return outermost_rule(frames->abi, buffer);
	return error;
}
