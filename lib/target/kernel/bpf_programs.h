/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Where the code of the loaded BPF programs lies, from bpf(2), which tells only those who have
 * CAP_SYS_ADMIN. A list belongs to the calling thread.
 */
#ifndef TARGET_KERNEL_BPF_PROGRAMS_H
#define TARGET_KERNEL_BPF_PROGRAMS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"

struct bpf_function {
	uint64_t addr;
	uint32_t size;
	uint32_t program_id; /* ids are given out in ascending order */
};

/* All zeroes is empty. */
struct bpf_programs {
	VECTOR(struct bpf_function) functions; /* by address */
	bool is_known;			       /* we may ask */
	uint32_t last_id;
};

/* Fails only for a shortage. Call bpf_programs_deinit() also after a failure. */
int bpf_programs_read(struct bpf_programs *programs);
void bpf_programs_deinit(struct bpf_programs *programs);

/* Returns the function that starts at `addr`, or NULL. */
const struct bpf_function *bpf_programs_find(const struct bpf_programs *programs, uint64_t addr);

/* Gives the lowest id above `id` that a program has. -ENOENT if none has, -EPERM if refused. */
int bpf_program_after(uint32_t id, uint32_t *next);

#endif
