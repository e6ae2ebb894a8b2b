/* SPDX-License-Identifier: BSD-2-Clause */
/* Choosing the points at which a function is seen to return. */
#include "arch/frame.h"
#include "code/exits.h"
#include "trace/arming.h"
#include "trace/process.h"

static struct operand sum_of(const struct arch *arch, unsigned reg, uint64_t offset)
{
	uint8_t word = (uint8_t)arch->frames->word_size;
	return (struct operand){ .constant = offset,
				 .base = { (uint8_t)reg, word, 0 },
				 .kind = OPERAND_SUM,
				 .word_size = (uint8_t)arch->word_size,
				 .size = word };
}

static struct operand word_at(const struct arch *arch, unsigned reg, uint64_t offset)
{
	struct operand operand = sum_of(arch, reg, offset);
	operand.kind = OPERAND_MEMORY;
	return operand;
}

static void describe_entry(const struct arch *arch, struct operand *operands)
{
	const struct frame_abi *abi = arch->frames;
	const struct frame_layout *frame = &abi->at_entry;
	operands[CALL_RETURN_ADDR] = sum_of(arch, abi->return_register, 0);
	for (size_t i = 0; i < frame->count; i++)
		if (frame->saved[i] == abi->return_register)
			operands[CALL_RETURN_ADDR] = word_at(arch, frame->base_register,
							     frame->offset + i * abi->word_size);
	operands[CALL_RETURN_SP] =
		sum_of(arch, frame->base_register, frame->offset + frame->count * abi->word_size);
}

int returns_find_operands(struct trace_process *process)
{
	struct arguments arguments;
	int error =
		arguments_of_site(process->space, &(struct proc_site){ .kind = PROC_SITE_FUNCTION },
				  0, &(struct proc_probe_options){ 0 }, &arguments);
	if (error < 0)
		return error;

	const struct arch *arch = process->arch;
	struct operand *operands = process->call_operands;
	size_t popped = arch->calls->popped_return_size;
	describe_entry(arch, operands);
	operands[CALL_SP] = sum_of(arch, arch->frames->sp, 0);
	operands[CALL_RESULT] = sum_of(arch, (unsigned)arch->calls->result, 0);
	operands[CALL_POPPED] =
		popped != 0 ? word_at(arch, arch->frames->sp, -popped) : (struct operand){ 0 };
	operands[CALL_SECOND_ARGUMENT] = arguments.items[1].operand;
	return 0;
}

static int add_role_at(struct trace_process *process, uint64_t addr, enum role role,
		       uint32_t plan_flags, struct point **point)
{
	int error = points_at(process, addr, point);
	process->has_leaving_calls |= role == ROLE_LEAVES;
	return error != 0 ? error : point_add_role(process, *point, role, plan_flags);
}

int returns_watch_function(struct trace_process *process, struct point *entry, bool with_stack)
{
	const struct module *module = entry->owner->module;
	CLEANUP(exits_deinit) struct exits exits = { 0 };
	int found = module->object == NULL ? -ENOEXEC
					   : exits_init(&exits, space_target(process->space),
							module, entry->addr - module->info.bias);
	int error =
		error_is_shortage(found) ? found : point_add_role(process, entry, ROLE_ENTERS, 0);
	struct point *point;
	if (error == 0 && found < 0)
		return add_role_at(process, entry->addr, ROLE_LEAVES, 0, &point);

	VECTOR_FOR(exit, &exits.all) {
		if (error == 0 && exit->kind == PROC_EXIT_RETURN)
			error = add_role_at(process, exit->addr, ROLE_RETURNS,
					    with_stack ? PLAN_STACK : 0, &point);
		else if (error == 0)
			error = add_role_at(process, exit->addr, ROLE_LEAVES, 0, &point);
	}
	return error;
}

/* Its thread is held on the way in and on the way out, until its choice has a point. */
int returns_watch_resolver(struct trace_process *process, struct point *entry)
{
	int error = point_add_role(process, entry, ROLE_ENTERS, PLAN_HOLD);
	return error != 0 ? error : point_add_role(process, entry, ROLE_LEAVES, 0);
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each vfork that is under way. */
int returns_await(struct trace_process *process, uint64_t addr, enum role role, uint32_t plan_flags)
{
	if (process->lender != NULL)
		returns_await(process->lender, addr, role, plan_flags);
	struct point *point;
	int error = add_role_at(process, addr, role, plan_flags, &point);
	if (error == 0)
		arm_point(process, point);
	return error;
}
