/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/stack_rules.h"

/* A JIT compiler maps code without any event, so an unknown address makes us reread the maps. */
int walk_search_code(struct stack_walk *walk, uint64_t addr)
{
	struct view *view = walk->view;
	const struct mapping *mapping = executable_mapping_at(view->layout, addr);
	if (mapping == NULL && layout_module_at(view->layout, addr) == NULL) {
		int error = view_refresh_at(view, addr);
		if (error < 0)
			return error;
		mapping = executable_mapping_at(view->layout, addr);
	}
	if (mapping == NULL)
		return 0;

	walk->code = (struct code_mapping){ .start = mapping->start,
					    .size = mapping->end - mapping->start };
	const struct module *module = layout_module_at(view->layout, addr);
	walk->code.lacks_file = module != NULL && (module->info.flags & PROC_OBJECT_NO_FILE);
	if (module == NULL || module->object == NULL)
		return 1;
	walk->code.bias = module->info.bias;
	int error = object_unwinder(module->object, walk->state.abi, &walk->code.unwinder);
	return error < 0 ? error : 1;
}

static bool may_be_in_jitdump(const struct stack_walk *walk)
{
	return walk->code.unwinder == NULL && jit_has_dump(space_jit(walk->view->space));
}

/* Leaves `*rule` as it is if no jitdump has unwind data for the address. */
static int rule_from_jitdump(struct stack_walk *walk, union rule_buffer *buffer,
			     const struct unwind_rule **rule)
{
	struct jit *jit = space_jit(walk->view->space);
	int error = walk->has_updated_dumps ? 0 : jit_update_dumps(jit);
	walk->has_updated_dumps = true;
	if (error == 0)
		error = jit_rule_at(jit, walk->state.abi, walk->state.regs.pc - walk->is_return,
				    buffer);
	if (error == 0)
		*rule = &buffer->rule;
	return error == -ENOENT ? 0 : error;
}

void walk_read_code(struct stack_walk *walk, struct nearby_code *nearby)
{
	uint64_t addr = nearby_code_init(nearby, walk->state.regs.pc, walk->code.start,
					 walk->code.start + walk->code.size);
	size_t wanted = nearby->size;
	nearby->size = stack_memory_read_code(walk->memory, addr, nearby->bytes, wanted);
	if (nearby->size == 0 && may_be_in_jitdump(walk)) {
		ssize_t got = jit_read_code(space_jit(walk->view->space),
					    walk->state.regs.pc - walk->is_return, addr,
					    nearby->bytes, wanted);
		nearby->size = (size_t)MAX(got, 0);
	}
}

/* Builds a rule from the code in memory, for an address whose object cannot supply one. */
static const struct unwind_rule *rule_from_memory(struct stack_walk *walk,
						  union rule_buffer *buffer)
{
	const struct frame_abi *abi = walk->state.abi;
	struct nearby_code nearby;
	walk_read_code(walk, &nearby);
	const struct frame_layout *layout = nearby_code_match(&nearby, abi, walk->is_return);
	if (layout != NULL)
		return rule_from_layout(abi, layout, buffer);
	if (walk->by_pointer.rule.size == 0)
		memcpy(&walk->by_pointer, rule_from_layout(abi, &abi->by_pointer, buffer),
		       sizeof(walk->by_pointer));
	return &walk->by_pointer.rule;
}

int walk_find_rule(struct stack_walk *walk, union rule_buffer *buffer,
		   const struct unwind_rule **rule)
{
	const struct code_mapping *code = &walk->code;
	*rule = walk_cached_rule(walk);
	if (*rule == NULL && code->unwinder != NULL) {
		int error = unwinder_build_rule(code->unwinder, walk->state.regs.pc - code->bias,
						walk->is_return, buffer);
		if (error < 0)
			return error;
		*rule = &buffer->rule;
	}
	int error = may_be_in_jitdump(walk) ? rule_from_jitdump(walk, buffer, rule) : 0;
	if (error < 0)
		return error;
	if (*rule == NULL || (*rule)->kind == FRAME_UNKNOWN)
		*rule = rule_from_memory(walk, buffer);
	return 0;
}
