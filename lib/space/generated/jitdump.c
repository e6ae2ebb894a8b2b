/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/generated/jitdump.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "base/log.h"
#include "base/text.h"

#define MAX_COPIED (32 * MIB)

/* So much code is compared with memory, on either side of an address. */
#define COMPARED_SIZE ((size_t)128)

static size_t path_length(const struct mapping *mapping)
{
	bool deleted = text_ends_with(mapping->path, DELETED_SUFFIX);
	return strlen(mapping->path) - (deleted ? strlen(DELETED_SUFFIX) : 0);
}

pid_t jitdump_writer(const struct mapping *mapping)
{
	const char *name = text_base_name(mapping->path);
	if (!text_starts_with(name, JITDUMP_PREFIX))
		return 0;
	name += strlen(JITDUMP_PREFIX);
	size_t digits = strspn(name, "0123456789");
	bool is_dump = strcmp(name + digits, ".dump") == 0 ||
		       strcmp(name + digits, ".dump" DELETED_SUFFIX) == 0;
	return is_dump && digits < 10 ? (pid_t)strtol(name, NULL, 10) : 0;
}

int jitdump_create(struct target *target, const struct mapping *mapping, struct jitdump **result)
{
	AUTO_FREE struct jitdump *dump = malloc(sizeof(*dump));
	AUTO_FREE char *path = strndup(mapping->path, path_length(mapping));
	if (dump == NULL || path == NULL)
		return fail_memory();

	*dump = (struct jitdump){ .target = target, .file = NO_FOLLOWED_FILE };
	int error = module_create(&(struct module_spec){ .path = path, .flags = PROC_OBJECT_JIT },
				  &dump->module);
	if (error < 0)
		return error;
	dump->module->info.symbols_from = "jitdump";
	*result = TAKE(dump);
	return 0;
}

static void drop_copies(struct jitdump *dump)
{
	VECTOR_FOR(load, &dump->index.loads) {
		for (size_t i = 0; i < LOAD_PARTS; i++)
			free(TAKE(load->parts[i].copy));
	}
	dump->copied = 0;
}

static void start_over(struct jitdump *dump)
{
	drop_copies(dump);
	jitdump_index_clear(&dump->index);
	followed_file_start_over(&dump->file);
	dump->is_final = false;
}

void jitdump_forget(struct jitdump *dump)
{
	start_over(dump);
	followed_file_clear(&dump->file);
	free(TAKE(dump->mapped_path));
	dump->is_used = false;
}

void jitdump_destroy(struct jitdump *dump)
{
	jitdump_forget(dump);
	module_release(dump->module);
	free(dump);
}

bool jitdump_has_path_of(const struct jitdump *dump, const struct mapping *mapping)
{
	const char *path = dump->module->info.path;
	return strlen(path) == path_length(mapping) && text_starts_with(mapping->path, path);
}

static void set_problem(struct jitdump *dump, const char *problem)
{
	struct proc_object *info = &dump->module->info;
	if (problem == info->problem)
		return;
	if (problem != NULL)
		log_line("%s: %s", info->path, problem);
	info->problem = problem;
}

static int open_file(struct jitdump *dump)
{
	if (dump->file.fd >= 0)
		return 0;
	bool was_known = dump->file.is_known;
	int fd = target_open_mapped_file(dump->target, &dump->mapping);
	int is_new = fd >= 0 ? followed_file_adopt(&dump->file, fd) : fd;
	if (is_new > 0 && !was_known)
		log_line("generated code: using %s", dump->module->info.path);
	if (is_new >= 0 || error_is_shortage(is_new))
		return MIN(is_new, 0);
	set_problem(dump, "it cannot be opened");
	return -ENOENT;
}

int jitdump_use(struct jitdump *dump, const struct mapping *mapping)
{
	jitdump_forget(dump);
	dump->mapping = *mapping;
	dump->mapping.path = dump->mapped_path = strdup(mapping->path);
	if (dump->mapping.path == NULL)
		return fail_memory();

	struct target *target = dump->target;
	pid_t mapper = target_mapped_by(target, mapping);
	pid_t writer = mapper ?: jitdump_writer(mapping);
	pid_t outer = mapper ?: target_outer_tid(target, writer);
	int error = error_is_shortage(outer) ? outer : open_file(dump);
	if (error_is_shortage(error))
		return error;
	dump->is_inherited = writer != target->pid && outer != target->pid;
	if (dump->is_inherited && !target_shows_present(target))
		dump->forked_at = target_forked_from(target, writer);
	dump->is_used = true;
	return 0;
}

/* The times of its records tell a later program's from ours, if we have a clock to go by. */
static bool is_taken_over(const struct jitdump *dump, const struct stat *status)
{
	return !dump->is_inherited && target_ended_before(dump->target, status->st_mtim) &&
	       (dump->target->time == PROC_UNKNOWN ||
		followed_file_was_rewritten(&dump->file, status));
}

static int read_changes(struct jitdump *dump)
{
	struct followed_file *file = &dump->file;
	struct stat status;
	int error = open_file(dump);
	if (error < 0 || fstat(file->fd, &status) < 0)
		return error == -ENOENT ? 0 : error;

	if (followed_file_has_changed(file, &status) && !is_taken_over(dump, &status)) {
		if (followed_file_was_rewritten(file, &status))
			start_over(dump);
		error = jitdump_index_read(&dump->index, file->fd, (uint64_t)status.st_size);
		if (error < 0) {
			start_over(dump);
			return error;
		}
		followed_file_consume(file, dump->index.position);
		file->seen = status;
	}
	set_problem(dump, jitdump_index_problem(&dump->index));
	return 0;
}

/* What the parent generated after the fork is not in this process. */
static uint64_t time_to_ask(const struct jitdump *dump)
{
	const struct target *target = dump->target;
	if (target_shows_present(target))
		return TIME_PRESENT;
	return dump->is_inherited ? dump->forked_at : target->time;
}

static bool has_read_past(const struct jitdump *dump)
{
	return !dump->index.lacks_times && time_to_ask(dump) < dump->index.time;
}

int jitdump_update(struct jitdump *dump)
{
	if (has_read_past(dump) || dump->is_final)
		return 0;

	int error = read_changes(dump);
	dump->is_final = error == 0 && dump->target->has_ended && !dump->is_inherited;
	return error;
}

uint64_t jitdump_time(const struct jitdump *dump)
{
	const struct jitdump_index *index = &dump->index;
	bool may_tell_more = dump->file.is_known && !dump->is_inherited && !index->is_closed &&
			     !index->lacks_times && index->refusal == NULL;
	return may_tell_more ? index->time : PROC_UNKNOWN;
}

static int copy_part(struct jitdump *dump, struct file_part *part)
{
	int error = open_file(dump);
	if (error < 0)
		return error;
	if (part->size > MAX_COPIED - dump->copied)
		drop_copies(dump);

	AUTO_FREE void *copy = malloc(part->size);
	if (copy == NULL)
		return fail_memory();
	if (io_read_at(dump->file.fd, copy, part->size, part->file_offset) != (ssize_t)part->size ||
	    followed_file_differs(&dump->file))
		return -ENOENT;
	part->copy = TAKE(copy);
	dump->copied += part->size;
	return 0;
}

static struct jitdump_load *load_of(const struct dumped_function *of)
{
	return &of->dump->index.loads.items[of->function->tag];
}

int jitdump_part(const struct dumped_function *of, enum load_part which, struct cursor *bytes)
{
	struct file_part *part = &load_of(of)->parts[which];
	if (part->size == 0 || part->size > MAX_COPIED)
		return -ENOENT;
	int error = part->copy == NULL ? copy_part(of->dump, part) : 0;
	*bytes = cursor_native(part->copy, part->size);
	return error;
}

enum likeness {
	CODE_DIFFERS,
	CODE_IS_UNKNOWN,
	CODE_IS_PATCHED, /* as when a collector has moved the objects that it points to */
	CODE_IS_SAME
};

static size_t count_differences(const unsigned char *a, const unsigned char *b, size_t size)
{
	size_t count = 0;
	for (size_t i = 0; i < size; i++)
		count += a[i] != b[i];
	return count;
}

/*
 * Returns an `enum likeness`, or a shortage. Newer code may start or end right at the address, so
 * the two sides are judged apart.
 */
static int compare_with_memory(const struct dumped_function *found, uint64_t addr)
{
	struct cursor code;
	int error = jitdump_part(found, PART_CODE, &code);
	if (error < 0)
		return error == -ENOENT ? CODE_IS_UNKNOWN : error;

	size_t side = MIN(code.size, COMPARED_SIZE);
	size_t offset = addr - found->function->start;
	size_t below = MAX(offset + 1, side) - side;
	size_t above = MIN(offset, code.size - side);
	size_t size = above + side - below;
	unsigned char memory[2 * COMPARED_SIZE];
	ssize_t got =
		target_read(found->dump->target, found->function->start + below, memory, size);
	if (got != (ssize_t)size)
		return error_is_shortage((int)got) ? (int)got : CODE_IS_UNKNOWN;

	size_t low = count_differences(code.bytes + below, memory, side);
	size_t high = count_differences(code.bytes + above, memory + size - side, side);
	if (MAX(low, high) > side / 2)
		return CODE_DIFFERS;
	return low + high > 0 ? CODE_IS_PATCHED : CODE_IS_SAME;
}

static bool differs_somewhere(const unsigned char *code, const unsigned char *memory, size_t size)
{
	size_t part = MIN(size, COMPARED_SIZE);
	for (size_t next = 0; next < size; next += part) {
		size_t at = MIN(next, size - part);
		if (count_differences(code + at, memory + at, part) > part / 2)
			return true;
	}
	return false;
}

/* One look at the whole function serves all of its addresses, at all times before the look. */
static int look_for_reuse(const struct dumped_function *found)
{
	uint64_t now = clock_now();
	struct cursor code;
	int error = jitdump_part(found, PART_CODE, &code);
	if (error < 0)
		return error == -ENOENT ? 0 : error;
	AUTO_FREE unsigned char *memory = malloc(code.size);
	if (memory == NULL)
		return fail_memory();
	ssize_t got =
		target_read_present(found->dump->target, found->function->start, memory, code.size);
	if (got < 0 && error_is_shortage((int)got))
		return (int)got;

	struct jitdump_load *load = load_of(found);
	load->is_overwritten = got > 0 && differs_somewhere(code.bytes, memory, (size_t)got);
	if (!load->is_overwritten)
		load->checked_at = now;
	return 0;
}

/*
 * For a past time that the dump has not reached. While the program runs, its memory shows whether
 * other code has come since, though not when. Gives -ENOENT if some has.
 */
static int check_not_reused(const struct dumped_function *found)
{
	const struct target *target = found->dump->target;
	const struct jitdump_load *load = load_of(found);
	if (target->has_ended || target->time == PROC_UNKNOWN || target->time <= load->checked_at ||
	    jitdump_is_from_cpython(found->function))
		return 0;
	int error = load->is_overwritten ? 0 : look_for_reuse(found);
	return error == 0 && load->is_overwritten ? -ENOENT : error;
}

int jitdump_function_at(struct jitdump *dump, uint64_t addr, struct dumped_function *found)
{
	const struct jitdump_index *index = &dump->index;
	uint64_t time = time_to_ask(dump);
	*found = (struct dumped_function){ dump, jitdump_index_find(index, addr, time), false };
	if (found->function == NULL)
		return -ENOENT;

	bool is_doubtful = jitdump_index_doubts(index, found->function, time);
	if (!target_shows_present(dump->target)) {
		bool may_be_from_after_fork = dump->is_inherited && index->lacks_times;
		found->is_certain = !dump->is_inherited && has_read_past(dump);
		if (is_doubtful || may_be_from_after_fork)
			return -ENOENT;
		return found->is_certain ? 0 : check_not_reused(found);
	}

	/* The record of newer code may still be in the writer's buffer. */
	int likeness = compare_with_memory(found, addr);
	if (likeness < 0)
		return likeness;
	found->is_certain = likeness == CODE_IS_SAME;
	if (is_doubtful || dump->is_inherited)
		return found->is_certain ? 0 : -ENOENT;
	return likeness != CODE_DIFFERS ? 0 : -ENOENT;
}

int jitdump_line(const struct dumped_function *of, uint64_t addr, size_t word_size,
		 struct generated_line *line)
{
	struct line_record record = { .addr = load_of(of)->addr,
				      .size = of->function->size,
				      .name = of->function->name,
				      .is_from_v8 = of->dump->index.header.is_from_v8,
				      .word_size = word_size };
	int error = jitdump_part(of, PART_LINES, &record.bytes);
	if (error < 0)
		return error;
	return jitdump_line_at(&record, addr - of->function->start, line) ? 0 : -ENOENT;
}
