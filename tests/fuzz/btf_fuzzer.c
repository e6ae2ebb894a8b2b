/* SPDX-License-Identifier: BSD-2-Clause */
/* The reader of the kernel's types. */
#include "fuzz/fuzz.h"
#include "trace/kernel/btf.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE void *aligned = malloc(size + (size == 0));
	REQUIRE(aligned != NULL);
	CLEANUP(btf_deinit) struct btf btf;
	if (btf_init(&btf, memcpy(aligned, data, size), size) < 0)
		return 0;

	int task = btf_find(&btf, BTF_KIND_STRUCT, "task");
	REQUIRE(task == -ENOENT || (task > 0 && (size_t)task <= btf.types.count));
	const int answers[] = { btf_size_of(&btf, task), btf_offset_of(&btf, task, "hidden"),
				btf_offset_of(&btf, task, "thread.base") };
	for (size_t i = 0; i < ARRAY_LEN(answers); i++)
		REQUIRE(answers[i] == -ENOENT || (answers[i] >= 0 && task > 0));
	return 0;
}
