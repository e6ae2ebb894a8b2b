/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/kernel/engine.h"

#include "base/error.h"
#include "base/log.h"
#include "trace/kernel/syscalls.h"
#include "trace/kernel/uprobe_links.h"

struct kernel_engine {
	struct program_base base;
	struct syscall_links calls;
	struct uprobe_links uprobes;
};

int kernel_engine_create(const struct syscall_plans *calls, bool has_sites,
			 struct kernel_engine **engine)
{
	struct kernel_engine *made = calloc(1, sizeof(*made));
	if (made == NULL)
		return fail_memory();
	int error = program_base_init(&made->base, sizeof(struct call_state));
	if (error == 0 && has_sites)
		error = uprobe_links_init(&made->uprobes, &made->base);
	if (error == 0 && calls != NULL)
		error = syscall_links_init(&made->calls, &made->base, calls);
	if (error < 0) {
		log_line("no kernel engine: %s", error_message());
		kernel_engine_destroy(made);
		return error_is_shortage(error) ? error : -ENOTSUP;
	}
	*engine = made;
	return 0;
}

void kernel_engine_destroy(struct kernel_engine *engine)
{
	if (engine == NULL)
		return;
	syscall_links_deinit(&engine->calls);
	uprobe_links_deinit(&engine->uprobes);
	program_base_deinit(&engine->base);
	free(engine);
}

int kernel_add_process(struct kernel_engine *engine, struct kernel_process process)
{
	const struct process_entry entry = { process.stack_top, (uint64_t)process.controller };
	return update_map(engine->base.processes, &process.pid, &entry);
}

void kernel_remove_process(struct kernel_engine *engine, pid_t pid)
{
	delete_from_map(engine->base.processes, &pid);
}

bool kernel_can_run(const struct kernel_engine *engine, const struct site_plan *plan)
{
	return engine->uprobes.max_uprobes > 0 && site_programs_can_run(plan);
}

size_t kernel_max_group_size(const struct kernel_engine *engine)
{
	return engine->uprobes.max_group_size;
}

bool kernel_has_room(struct kernel_engine *engine, size_t count)
{
	return uprobe_links_have_room(&engine->uprobes, count);
}

bool kernel_suits_children(const struct kernel_engine *engine)
{
	return engine->uprobes.perf_type == 0;
}

int kernel_attach(struct kernel_engine *engine, pid_t pid, const char *path,
		  const struct uprobe *uprobes, size_t count, struct uprobe_group **group)
{
	return uprobe_links_attach(&engine->uprobes, pid, path, uprobes, count, group);
}

void kernel_detach(struct kernel_engine *engine, struct uprobe_group *group, bool is_unmapped)
{
	uprobe_links_detach(&engine->uprobes, group, is_unmapped);
}

int kernel_add_site(struct kernel_engine *engine, pid_t pid, uint64_t addr)
{
	return update_map(engine->base.sites, &(struct site_key){ (uint64_t)pid, addr },
			  &(bool){ true });
}

void kernel_remove_site(struct kernel_engine *engine, pid_t pid, uint64_t addr)
{
	delete_from_map(engine->base.sites, &(struct site_key){ (uint64_t)pid, addr });
}

const struct raw_record *kernel_peek(struct kernel_engine *engine)
{
	return kernel_ring_peek(&engine->base.ring);
}

void kernel_consume(struct kernel_engine *engine)
{
	kernel_ring_consume(&engine->base.ring);
}

uint64_t kernel_dropped(const struct kernel_engine *engine)
{
	return __atomic_load_n(&shared_state(&engine->base)->dropped, __ATOMIC_RELAXED);
}
