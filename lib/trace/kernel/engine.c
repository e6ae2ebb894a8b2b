/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/kernel/engine.h"

#include "base/error.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

int kernel_engine_create(const struct syscall_plans *calls, bool has_sites,
			 struct kernel_engine **engine)
{
	return fail(ENOTSUP, "the kernel engine is not available");
}

void kernel_engine_destroy(struct kernel_engine *engine)
{
}
int kernel_add_process(struct kernel_engine *engine, struct kernel_process process)
{
	return -ENOTSUP;
}
void kernel_remove_process(struct kernel_engine *engine, pid_t pid)
{
}
bool kernel_can_run(const struct kernel_engine *engine, const struct site_plan *plan)
{
	return false;
}
size_t kernel_max_group_size(const struct kernel_engine *engine)
{
	return 0;
}
bool kernel_has_room(const struct kernel_engine *engine, size_t count)
{
	return false;
}
int kernel_attach(struct kernel_engine *engine, pid_t pid, const char *path,
		  const struct uprobe *uprobes, size_t count, struct uprobe_group **group)
{
	return -ENOTSUP;
}
void kernel_detach(struct kernel_engine *engine, struct uprobe_group *group, bool is_unmapped)
{
}
int kernel_add_site(struct kernel_engine *engine, pid_t pid, uint64_t addr)
{
	return -ENOTSUP;
}
void kernel_remove_site(struct kernel_engine *engine, pid_t pid, uint64_t addr)
{
}
const struct raw_record *kernel_peek(struct kernel_engine *engine)
{
	return NULL;
}
void kernel_consume(struct kernel_engine *engine)
{
}
uint64_t kernel_dropped(const struct kernel_engine *engine)
{
	return 0;
}
