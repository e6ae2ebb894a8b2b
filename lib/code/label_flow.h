/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Tells whether an indirect jump goes to one of its function's labels, by following which registers
 * hold values that were derived from a label or a jump table.
 */
#ifndef CODE_LABEL_FLOW_H
#define CODE_LABEL_FLOW_H

#include "code/function.h"

enum jump_goal {
	GOAL_LABEL,
	GOAL_ELSEWHERE, /* on no path does its address come from a label's source */
	GOAL_EITHER
};

struct label_flow {
	const struct function *function;
	struct label_registers *before; /* for each instruction; NULL if there are no labels */
};

/* Call label_flow_deinit() also after a failure. */
int label_flow_init(struct label_flow *flow, const struct function *function);
void label_flow_deinit(struct label_flow *flow);

enum jump_goal label_flow_goal(const struct label_flow *flow, const struct instruction *jump);

#endif
