/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/live/snapshot.h"

#include <fcntl.h>
#include <string.h>

#include "base/error.h"
#include "base/io.h"
#include "base/log.h"
#include "target/live/maps.h"
#include "target/live/status.h"

/* The kernel allows 6 MiB for the arguments, the environment and the pointers to them. */
#define MAX_STACK_START (8 * MIB)

static ssize_t read_with_traps(void *memory, uint64_t addr, void *buffer, size_t size)
{
	return proc_memory_read(memory, addr, buffer, size);
}

static ssize_t read_memory(void *source, uint64_t addr, void *buffer, size_t size)
{
	struct live_snapshot *live = source;
	struct memory raw = { .read = read_with_traps, .source = &live->memory };
	return live->tracer != NULL ? live->tracer->read(live->tracer, &raw, addr, buffer, size)
				    : read_with_traps(raw.source, addr, buffer, size);
}

int live_snapshot_init(struct live_snapshot *live, const struct process *process)
{
	*live = (struct live_snapshot){ .snapshot.root = &live->root.root,
					.memory.fd = -1,
					.root.root = *HOST_ROOT,
					.maps = -1 };
	live->folder = process_open_live(process, &live->tid);
	if (live->folder < 0)
		return live->folder;

	int error = process_open_memory_at(process, live->folder, live->tid, &live->memory);
	if (error_is_shortage(error))
		return error;
	if (error == 0)
		live->snapshot.memory = (struct memory){ .read = read_memory, .source = live };
	else
		log_line("%s; going by its maps alone", error_message());

	error = owned_root_init_process(&live->root, live->folder, live->tid);
	if (error == 0 && live->root.root.fd >= 0) {
		ssize_t length = readlinkat(live->folder, "root", live->root_path, PATH_MAX - 1);
		live->root_path[length > 1 ? length : 0] = '\0';
	}
	return error;
}

void live_snapshot_deinit(struct live_snapshot *live)
{
	cleanup_close(&live->maps);
	owned_root_deinit(&live->root);
	proc_memory_deinit(&live->memory);
	cleanup_close(&live->folder);
}

static ssize_t read_auxv_from_stack(int folder, const struct proc_memory *memory,
				    unsigned char bytes[AUXV_MAX_SIZE])
{
	char line[STAT_LINE_SIZE];
	ssize_t got = process_read_file(folder, "stat", line, sizeof(line));
	uint64_t addr = stat_number(line, STAT_START_STACK);
	size_t word_size = stat_word_size(line);

	for (size_t size = 4 * KIB; got > 0 && size <= MAX_STACK_START; size *= 2) {
		AUTO_FREE unsigned char *stack = malloc(size);
		got = stack != NULL ? proc_memory_read(memory, addr, stack, size) : -ENOMEM;
		size_t offset;
		size_t found = got > 0 ? auxv_find(stack, (size_t)got, word_size, &offset) : 0;
		if (found > 0) {
			memcpy(bytes, stack + offset, found);
			return (ssize_t)found;
		}
	}
	return MIN(got, 0);
}

/*
 * Reads the vector's bytes: the kernel's copy or, if that file is closed to us, the process's own
 * from its stack. Returns their count, which is 0 if neither is to be had; or fails for a shortage.
 */
static ssize_t read_auxv(int folder, const struct proc_memory *memory,
			 unsigned char bytes[AUXV_MAX_SIZE])
{
	ssize_t size = process_read_file(folder, "auxv", (char *)bytes, AUXV_MAX_SIZE);
	if (size == -EACCES)
		size = read_auxv_from_stack(folder, memory, bytes);
	if (error_is_shortage((int)size))
		return fail((int)-size, "cannot read the auxiliary vector: %s",
			    strerrordesc_np((int)-size));
	return MAX(size, 0);
}

/*
 * Makes up for a vector that is not the kernel's own copy. There may be none. And `ld.so PROGRAM`
 * rewrites the one on the stack to describe the program, except for AT_BASE: the loader is then
 * what the kernel took for the program's code.
 */
static void complete_auxv(struct live_snapshot *live)
{
	struct snapshot *snapshot = &live->snapshot;
	struct auxv *auxv = &snapshot->auxv;
	char line[STAT_LINE_SIZE];
	process_read_file(live->folder, "stat", line, sizeof(line));
	uint64_t start = stat_number(line, STAT_START_CODE);
	const struct mapping *code = mappings_at(snapshot->mappings, start);
	if (code == NULL || auxv->entry_addr - start < stat_number(line, STAT_END_CODE) - start)
		return;

	const struct mapping *header = mappings_header_of(snapshot->mappings, code);
	if (auxv->entry_addr != 0) {
		auxv->loader_bias = header != NULL ? header->start : 0;
	} else {
		auxv->word_size = stat_word_size(line);
		snapshot->program_code = code->inode != 0 ? code : NULL;
	}
}

static int read_kernel_facts(struct live_snapshot *live, struct mappings *mappings)
{
	live->maps = openat(live->folder, "maps", O_RDONLY | O_CLOEXEC);
	if (live->maps < 0)
		return fail_errno("cannot read the maps of process %d", live->tid);

	unsigned char bytes[AUXV_MAX_SIZE];
	ssize_t size = read_auxv(live->folder, &live->memory, bytes);
	int error = size < 0 ? (int)size : maps_read(live->maps, mappings);
	if (error < 0)
		return error;

	struct auxv *auxv = &live->snapshot.auxv;
	live->snapshot.mappings = mappings;
	auxv_parse(bytes, (size_t)size, auxv);
	if (auxv->entry_addr == 0 || (live->memory.tid != 0 && auxv->loader_bias == 0))
		complete_auxv(live);
	live->snapshot.memory.word_size = auxv->word_size;
	live->snapshot.arch = arch_guess_for_process(auxv->word_size);
	live->snapshot.arch_is_guess = true;
	return 0;
}

/* Once an address space is gone, its files read as empty, which must not pass for the truth. */
static int check_still_there(const struct live_snapshot *live)
{
	char first;
	ssize_t got = live->memory.fd >= 0 ? proc_memory_read(&live->memory, 0, &first, 1)
					   : io_read_at(live->maps, &first, 1, 0);
	if (got == 0 || got == -ESRCH || live->snapshot.mappings->count == 0)
		return fail(ESRCH, "process %d has exited, or is starting another program",
			    live->tid);
	return 0;
}

static int finish(struct snapshot *snapshot, bool modules_changed, struct scan_checks **checks)
{
	struct live_snapshot *live = (struct live_snapshot *)snapshot;
	int error = check_still_there(live);
	return error < 0 ? error
			 : staleness_after_scan(live->staleness, &live->baseline,
						snapshot->mappings, modules_changed, checks);
}

static void destroy(struct snapshot *snapshot)
{
	live_snapshot_deinit((struct live_snapshot *)snapshot);
	free(snapshot);
}

static const struct snapshot_ops live_snapshot_ops = {
	.destroy = destroy,
	.name_file = live_snapshot_name_file,
	.find_image = live_snapshot_find_image,
	.name_leads_to = live_snapshot_name_leads_to,
	.finish = finish,
};

int live_snapshot_create(const struct process *process, struct staleness *staleness,
			 struct tracer *tracer, struct mappings *mappings,
			 struct snapshot **snapshot)
{
	struct live_snapshot *live = malloc(sizeof(*live));
	if (live == NULL)
		return fail_memory();

	struct baseline baseline = staleness_before_scan(staleness);
	int error = live_snapshot_init(live, process);
	live->snapshot.ops = &live_snapshot_ops;
	live->staleness = staleness;
	live->tracer = tracer;
	live->baseline = baseline;
	if (error == 0)
		error = read_kernel_facts(live, mappings);
	if (error == 0)
		*snapshot = &live->snapshot;
	else
		destroy(&live->snapshot);
	return error;
}
