/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/recorded/files.h"

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "elf/offsets.h"
#include "files/debug_file.h"
#include "target/memory_image.h"
#include "target/recorded/finder.h"

/* How perf_event_open() names memory that has no name. */
#define ANONYMOUS_PATH "//anon"

void recorded_file_release(struct recorded_file *file)
{
	if (file == NULL || --file->refs > 0)
		return;
	image_release(file->image);
	free(file->problem);
	free(file);
}

static void cleanup_file(struct recorded_file *const *file)
{
	recorded_file_release(*file);
}

static bool keep_if_used(void *item, void *arg)
{
	(void)arg;
	struct recorded_file *file = item;
	if (file->refs > 1)
		return true;
	recorded_file_release(file);
	return false;
}

void recorded_files_sweep(struct recorded_files *files)
{
	registry_sweep(&files->table, keep_if_used, NULL);
}

void recorded_files_deinit(struct recorded_files *files)
{
	recorded_files_sweep(files);
	registry_deinit(&files->table);
	free(files->other_roots.items);
}

static struct registry_key key_of(const struct recorded_file *file, uint64_t addr)
{
	uint64_t path = text_hash(file->path, strlen(file->path)) + file->is_deleted;
	if (file->is_anonymous) /* a 32-bit process has a vDSO of its own kind */
		return (struct registry_key){ { path, file_is_vdso(file) && addr <= UINT32_MAX } };
	if (file->build_id[0] != '\0')
		return (struct registry_key){
			{ path, UNKNOWN_DEVICE, text_hash(file->build_id, strlen(file->build_id)) }
		};
	return (struct registry_key){ { path, file->device, file->inode, file->generation } };
}

/* Makes a file that has not been looked for. Returns NULL if memory is short. */
static struct recorded_file *describe(struct recorded_files *files,
				      const struct proc_change *change, bool is_deleted)
{
	const char *path = change->name;
	if (path == NULL || strcmp(path, ANONYMOUS_PATH) == 0)
		path = "";
	size_t length = strlen(path) - (is_deleted ? strlen(DELETED_SUFFIX) : 0);
	struct recorded_file *file = calloc(1, sizeof(*file) + length + 1);
	if (file == NULL)
		return NULL;

	text_copy(file->path, length + 1, path);
	text_format_hex(file->build_id, change->build_id, change->build_id_size);
	file->refs = 1;
	file->serial = ++files->last_serial;
	file->is_anonymous = file_path_is_label(path);
	file->is_deleted = is_deleted;
	file->device = change->device;
	file->inode = change->inode;
	file->generation = change->generation;
	file->link.key = key_of(file, change->addr);
	return file;
}

/* Returns the table's file that is described as `file` is, or NULL. Keys are partly hashes. */
static struct recorded_file *find_equal(struct recorded_files *files,
					const struct recorded_file *file)
{
	struct recorded_file *known = registry_find(&files->table, &file->link.key);
	bool is_equal = known != NULL && strcmp(known->path, file->path) == 0 &&
			strcmp(known->build_id, file->build_id) == 0;
	return is_equal ? known : NULL;
}

/* Puts a file in the table, in place of any with its key. Earlier mappings keep that one. */
static int enter(struct recorded_files *files, struct recorded_file *file)
{
	int error = registry_reserve(&files->table);
	if (error < 0)
		return error;
	struct recorded_file *known = registry_find(&files->table, &file->link.key);
	if (known != NULL)
		registry_remove(&files->table, &known->link);
	recorded_file_release(known);
	registry_add(&files->table, &recorded_file_hold(file)->link);
	return 0;
}

static int set_problem(struct recorded_file *file, const char *problem)
{
	log_line("%s: %s", file->path, problem);
	file->problem = strdup(problem);
	return file->problem != NULL ? 0 : fail_memory();
}

/* Notes how the search for a file's image has ended. Fails only for a shortage. */
static int note_result(struct recorded_file *file, int error)
{
	if (error == 0 || error_is_shortage(error))
		return error;
	int shortage = set_problem(file, error_message());
	file->error = shortage == 0 ? error : 0;
	return shortage;
}

static bool may_be_object(const struct recorded_file *file, unsigned flags)
{
	return (flags & MA_EXEC) != 0 && (!file->is_anonymous || file_is_vdso(file));
}

static bool was_looked_for(const struct recorded_file *file)
{
	return file->image != NULL || file->error != 0;
}

/* Whether what was found for an earlier event holds for this one too. */
static bool still_holds(const struct recorded_files *files, const struct recorded_file *file,
			const struct proc_change *change)
{
	if (file->image == NULL)
		return file->error == 0 || file->error == -ENOEXEC ||
		       (change->flags & MA_EXEC) == 0;
	return !pinned_file_changed(&file->image->pinned) &&
	       recorded_check_age(files, file, &file->image->pinned.status, change->time) == 0;
}

/* GNU ld's build ID leaves out the symbols, so a successor at the path may have other names. */
static bool may_have_successor(const struct recorded_file *file)
{
	return file->build_id[0] != '\0' && !file->is_anonymous && file->image != NULL &&
	       !pinned_file_is_at(&file->image->pinned, file->image->pinned.path);
}

/* One look at a file serves all events from before it. */
static bool was_checked_since(const struct recorded_files *files, const struct recorded_file *file,
			      uint64_t time)
{
	return recorded_has_clock(files) && time != 0 && time < file->checked_at &&
	       recorded_check_age(files, file, &file->image->pinned.status, time) == 0;
}

static int get_file(struct recorded_files *files, const struct proc_change *change, bool is_deleted,
		    struct recorded_file **result)
{
	CLEANUP(cleanup_file) struct recorded_file *described = describe(files, change, is_deleted);
	if (described == NULL)
		return fail_memory();

	struct recorded_file *known = find_equal(files, described);
	if (known != NULL && was_checked_since(files, known, change->time)) {
		*result = recorded_file_hold(known);
		return 0;
	}

	uint64_t now = clock_now();
	bool holds = known != NULL && still_holds(files, known, change);
	struct recorded_file *file = holds && !may_have_successor(known) ? known : described;
	if (file->image != NULL)
		file->checked_at = now;
	int error = 0;
	if (may_be_object(file, change->flags) && !was_looked_for(file))
		error = note_result(file, recorded_find_image(files, file, change, &file->image));
	if (holds && (file->image == NULL || file->image == known->image))
		file = known;

	/* To fail in the same way again is no news. */
	if (known != NULL && file->error != 0 && file->error == known->error)
		file = known;
	if (error == 0 && file != known)
		error = enter(files, file);
	file->is_undated |= change->time == 0;
	if (error == 0)
		*result = recorded_file_hold(file);
	return error;
}

int recorded_files_get(struct recorded_files *files, const struct proc_change *change,
		       struct recorded_file **result)
{
	bool seems_deleted = change->name != NULL && text_ends_with(change->name, DELETED_SUFFIX);
	CLEANUP(cleanup_file) struct recorded_file *file = NULL;
	int error = get_file(files, change, seems_deleted, &file);

	/* The kernel does not escape a name that truly ends in " (deleted)". */
	CLEANUP(cleanup_file) struct recorded_file *literal = NULL;
	if (error == 0 && seems_deleted && file->error == -ENOENT)
		error = get_file(files, change, false, &literal);
	if (error == 0)
		*result = literal != NULL && literal->image != NULL ? TAKE(literal) : TAKE(file);
	return error;
}

static int find_live_image(struct snapshot *snapshot, struct mapped_file *mapped,
			   struct recorded_file *file)
{
	int error = file_is_vdso(file)
			    ? memory_image_of_vdso(&snapshot->memory, mapped->mapping, &file->image)
			    : snapshot->ops->find_image(snapshot, mapped, &file->image);
	if (error == 0 && mapped->file_problem[0] != '\0')
		return set_problem(file, mapped->file_problem);
	return note_result(file, error);
}

int recorded_files_get_live(struct recorded_files *files, struct snapshot *snapshot,
			    const struct mapping *mapping, struct recorded_file **result)
{
	struct mapped_file mapped;
	snapshot_describe_file(snapshot, mapping, &mapped);
	struct proc_change change = { .name = mapped.inner_path,
				      .time = PROC_UNKNOWN,
				      .addr = mapping->start,
				      .flags = mapping->flags,
				      .device = mapping->device,
				      .inode = mapping->inode };

	/* Yama may close its memory to us, but its vDSO may be the one that we have. */
	if (mapping->inode == 0 && !memory_is_readable(&snapshot->memory)) {
		change.length = mapping->end - mapping->start;
		return recorded_files_get(files, &change, result);
	}

	CLEANUP(cleanup_file) struct recorded_file *described = describe(files, &change, false);
	if (described == NULL)
		return fail_memory();
	described->is_deleted = mapped.deleted;

	/* Only a file that is pinned keeps its inode number from passing to another. */
	struct recorded_file *known = find_equal(files, described);
	bool is_pinned = known != NULL && (known->image == NULL || known->problem == NULL);
	struct recorded_file *file =
		is_pinned && still_holds(files, known, &change) ? known : described;
	int error = 0;
	if (may_be_object(file, mapping->flags) && !was_looked_for(file))
		error = find_live_image(snapshot, &mapped, file);
	if (error == 0 && file != known)
		error = enter(files, file);
	if (error == 0)
		*result = recorded_file_hold(file);
	return error;
}

/* A debug file alone has the names, though not the unwind data. */
static int find_by_build_id(const struct recorded_files *files, struct recorded_file *file)
{
	struct debug_search search = { .settings = files->settings, .root = HOST_ROOT };
	int error = debug_search_build_id(&search, file->build_id, BUILD_EXECUTABLE, &file->image);
	if (error < 0 && !error_is_shortage(error))
		error = debug_search_build_id(&search, file->build_id, BUILD_DEBUG_FILE,
					      &file->image);
	if (error_is_shortage(error))
		return error;
	if (error == 0 && !offsets_is_debug_only(file->image))
		free(TAKE(file->problem));
	file->has_tried_build_id = true;
	return 0;
}

int recorded_files_image(struct recorded_files *files, struct recorded_file *file,
			 struct image **image)
{
	bool is_worth_a_search =
		file->image == NULL && file->build_id[0] != '\0' && !file->has_tried_build_id;
	int error = is_worth_a_search ? find_by_build_id(files, file) : 0;
	if (error < 0)
		return error;
	if (file->image == NULL)
		return fail(file->error == -ENOEXEC ? ENOEXEC : ENOENT, "%s",
			    file->problem != NULL ? file->problem : "it was not mapped as code");
	*image = image_hold(file->image);
	return 0;
}
