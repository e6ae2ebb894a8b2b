/* SPDX-License-Identifier: BSD-2-Clause */
/* Unwind rules from a jitdump's unwinding records. It keeps no state. */
#ifndef SPACE_GENERATED_JITDUMP_FRAMES_H
#define SPACE_GENERATED_JITDUMP_FRAMES_H

#include "base/cursor.h"
#include "unwind/rule.h"

/* `frames` is one function's .eh_frame. Fails if it has no rule for the byte at `offset`. */
bool jitdump_rule_at(const struct frame_abi *abi, struct cursor frames, uint64_t code_size,
		     uint64_t offset, union rule_buffer *buffer);

#endif
