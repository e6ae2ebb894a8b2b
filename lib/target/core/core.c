/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/core/core.h"

#include <inttypes.h>

#include "base/error.h"
#include "target/core/core_private.h"
#include "target/core/recovery.h"

#define MIN_PAGE_SIZE KIB
#define MAX_PAGE_SIZE MIB

static void destroy(struct target *target)
{
	struct core_target *core = core_of(target);
	core_objects_deinit(&core->objects);
	free(core->regions.items);
	core_notes_deinit(&core->notes);
	core_file_deinit(&core->file);
	sysroot_deinit(&core->sysroot);
	free(core);
}

static ssize_t read_from_file(const struct core_target *core, const struct mapping *mapping,
			      uint64_t addr, void *buffer, size_t size)
{
	const struct core_object *object = core_objects_of(&core->objects, mapping);
	if (object->flags & PROC_OBJECT_NO_FILE)
		return fail(ENODATA,
			    "the memory at %#" PRIx64 " is not in the core file, and %s is missing",
			    addr, object->path);

	const struct pinned_file *pinned = &object->image->pinned;
	uint64_t file_offset = mapping->file_offset + (addr - mapping->start);
	if (file_offset >= pinned->size)
		return fail(ENODATA, "the memory at %#" PRIx64 " lies beyond the end of %s", addr,
			    object->path);
	size = MIN(size, MIN(mapping->end - addr, pinned->size - file_offset));
	int error = pinned_file_read(pinned, file_offset, buffer, size);
	return error < 0 ? error : (ssize_t)size;
}

/* Reads within one mapping. Memory that was dumped but cut off must not come from a file. */
static ssize_t read_part(const struct core_target *core, uint64_t addr, void *buffer, size_t size)
{
	const struct core_segment *segment = core_file_segment_at(&core->file, addr);
	if (segment != NULL && addr - segment->start < segment->dumped_size)
		return core_file_read_segment(&core->file, segment, addr, buffer, size);

	const struct region *region = regions_at(&core->regions, addr);
	if (region == NULL)
		return fail(EFAULT, "the core file has no memory at %#" PRIx64, addr);
	if (!region->is_unchanged)
		return fail(ENODATA, "the memory at %#" PRIx64 " was left out of the core file",
			    addr);
	return read_from_file(core, &region->mapping, addr, buffer, size);
}

static ssize_t read_memory(struct target *target, uint64_t addr, void *buffer, size_t size)
{
	size_t done = 0;
	while (done < size) {
		ssize_t got =
			read_part(core_of(target), addr + done, (char *)buffer + done, size - done);
		if (got < 0)
			return done > 0 ? (ssize_t)done : got;
		done += (size_t)got;
	}
	return (ssize_t)done;
}

static int refuse_control(const struct target *target)
{
	(void)target;
	return fail(
		EPERM,
		"this handle has a core file, which can only be read; it cannot be run or changed");
}

static int open_root(struct target *target, struct owned_root *root)
{
	const struct root *sysroot = &core_of(target)->sysroot.root;
	return owned_root_init_folder(root, sysroot->fd >= 0 ? sysroot->prefix : NULL);
}

static int find_files(struct core_target *core, const struct proc_options *options)
{
	struct settings settings;
	int error = settings_init(&settings, options);
	if (error != 0)
		return error;

	struct finder finder = { .search = { .settings = &settings, .root = &core->sysroot.root },
				 .has_sysroot =
					 options->sysroot != NULL && options->sysroot[0] != '\0' };
	struct core_notes *notes = &core->notes;
	uint64_t page_size = auxv_value(&notes->auxv, AT_PAGESZ);
	if (page_size >= MIN_PAGE_SIZE && page_size <= MAX_PAGE_SIZE && powerof2(page_size))
		notes->files.page_size = page_size;
	page_size = mappings_page_size(&notes->files);

	if (notes->files.count == 0)
		error = recover_files(&core->file, notes, &finder, page_size);
	if (error == 0)
		error = regions_merge(&core->regions, &core->file, &notes->files);
	if (error == 0)
		error = core_objects_find(&core->objects, &finder, &core->file, &notes->auxv,
					  &core->regions, page_size);
	core->download_deadline = finder.search.deadline;
	settings_deinit(&settings);
	return error;
}

static void describe_final_state(struct core_target *core)
{
	const struct core_notes *notes = &core->notes;
	core->final_state = (struct final_state){
		.tid = notes->tids.count > 0 ? notes->tids.items[0] : 0,
		.status = { notes->signal.number != 0 ? PR_SIGNALLED : PR_REQUESTED,
			    notes->signal.number },
		.info = { .command = notes->command,
			  .args = notes->args,
			  .signal = notes->signal.number,
			  .signal_code = notes->signal.code,
			  .sender = notes->signal.sender,
			  .flags = notes->by_debugger ? PROC_CORE_BY_DEBUGGER : 0,
			  .fault_addr = notes->signal.fault_addr,
			  .file_size = (uint64_t)core->file.status.st_size,
			  .full_size = core->file.full_size },
	};
	core->target.final_state = &core->final_state;
	core->target.pid = notes->pid;
}

static int read_core(struct core_target *core, const char *path, const struct proc_options *options)
{
	core->sysroot.root = *HOST_ROOT;
	int error = core_file_init(&core->file, path);
	if (error < 0)
		return error;

	core->arch = arch_find(core->file.machine, core->file.elf_class);
	error = core_notes_init(&core->notes, &core->file,
				core->arch != NULL ? core->arch->core_regs : NULL);
	if (error == 0 && core->notes.auxv.count == 0)
		error = recover_auxv(&core->file, &core->notes.auxv);
	if (error == 0)
		error = sysroot_init(&core->sysroot, options->sysroot);
	return error != 0 ? error : find_files(core, options);
}

int core_target_create(const char *path, const struct proc_options *options, struct target **target)
{
	static const struct target_ops ops = { .destroy = destroy,
					       .open_snapshot = core_open_snapshot,
					       .read = read_memory,
					       .exec_strings = core_exec_strings,
					       .threads = core_threads,
					       .thread_name = core_thread_name,
					       .thread_state = core_thread_state,
					       .thread_syscall = core_thread_syscall,
					       .outer_tid = core_outer_tid,
					       .stack_addr = core_stack_addr,
					       .get_regs = core_get_regs,
					       .get_regset = core_get_regset,
					       .get_reg = core_get_reg,
					       .refuse_control = refuse_control,
					       .open_root = open_root };

	struct core_target *core = calloc(1, sizeof(*core));
	if (core == NULL)
		return fail_memory();
	core->target = (struct target){ .ops = &ops, .state = PS_DEAD };
	int error = read_core(core, path, options);
	if (error != 0) {
		destroy(&core->target);
		return error;
	}
	describe_final_state(core);
	*target = &core->target;
	return 0;
}
