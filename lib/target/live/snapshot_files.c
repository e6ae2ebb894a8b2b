/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finding and verifying the file behind a mapping of a live process. Usually its path leads to it,
 * with the device and inode numbers that the maps show. If not, the order is:
 *
 *   1. /proc/PID/map_files, which needs CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE;
 *   2. its path inside the target's root;
 *   3. its path on the host, for what was loaded before a chroot;
 *   4. /proc/PID/exe, for a deleted program;
 *   5. /proc/PID/fd, for a deleted file or a memfd that the target still has open;
 *   6. the dynamic symbols in the target's memory.
 *
 * A file is accepted only if it is the mapped inode and, where we may read the target's memory, has
 * the headers and build ID that are there. The log has the reason for each refusal.
 */
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/io.h"
#include "base/log.h"
#include "base/text.h"
#include "target/live/maps.h"
#include "target/live/snapshot.h"
#include "target/memory_image.h"

static void map_files_entry(const struct mapping *mapping, char name[64])
{
	snprintf(name, 64, "map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
}

static bool read_mapped_path(const struct live_snapshot *live, const struct mapping *mapping,
			     char path[PATH_MAX])
{
	char name[64];
	map_files_entry(mapping, name);
	ssize_t length = readlinkat(live->folder, name, path, PATH_MAX - 1);
	if (length > 0)
		path[length] = '\0';
	return length > 0;
}

static const char *below_root(const struct live_snapshot *live, const char *path)
{
	size_t root_path = strlen(live->root_path);
	bool is_inside = text_starts_with(path, live->root_path) &&
			 (path[root_path] == '/' || path[root_path] == '\0');
	return is_inside ? path + root_path : path;
}

static bool path_leads_to_inode(const struct live_snapshot *live, const struct mapped_file *file)
{
	struct stat status;
	return root_stat(&live->root.root, file->inner_path, &status) == 0 &&
	       status.st_ino == file->mapping->inode;
}

void live_snapshot_name_file(const struct snapshot *snapshot, struct mapped_file *file)
{
	const struct live_snapshot *live = (const struct live_snapshot *)snapshot;
	const struct mapping *mapping = file->mapping;
	text_copy(file->path, sizeof(file->path), mapping->path);

	/* The maps print a newline as \012, and do not escape a literal \012. The link is exact. */
	bool ambiguous = strstr(mapping->path, ESCAPED_NEWLINE) != NULL &&
			 !read_mapped_path(live, mapping, file->path);
	file->inner_path = below_root(live, file->path);
	if (ambiguous && !path_leads_to_inode(live, file)) {
		mapping_restore_newlines(file->path);
		file->inner_path = below_root(live, file->path);
	}

	file->deleted = text_ends_with(file->inner_path, DELETED_SUFFIX) &&
			!path_leads_to_inode(live, file);
	if (file->deleted)
		file->path[strlen(file->path) - strlen(DELETED_SUFFIX)] = '\0';
}

/* Opens one candidate for the mapped file. Gives an O_PATH descriptor, or a negative errno. */
typedef int file_opener(struct live_snapshot *live, const struct mapped_file *file,
			char path[PATH_MAX]);

/* The opener does not apply to this file, which is not worth a line in the log. */
#define NOT_TRIED (-ECANCELED)

static int open_in_proc(const struct live_snapshot *live, const char *name, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "/proc/%d/%s", live->tid, name);
	int fd = openat(live->folder, name, O_PATH | O_CLOEXEC);
	return fd >= 0 ? fd : fail_errno("cannot open %s", path);
}

static int by_map_files(struct live_snapshot *live, const struct mapped_file *file,
			char path[PATH_MAX])
{
	if (live->map_files_refused)
		return NOT_TRIED;

	char name[64];
	map_files_entry(file->mapping, name);
	int fd = open_in_proc(live, name, path);
	live->map_files_refused = fd == -EPERM || fd == -EACCES;
	return fd;
}

static int by_inner_path(struct live_snapshot *live, const struct mapped_file *file,
			 char path[PATH_MAX])
{
	const struct root *root = &live->root.root;
	if (file->deleted ||
	    snprintf(path, PATH_MAX, "%s%s", root->prefix, file->inner_path) >= PATH_MAX)
		return NOT_TRIED;
	return root_find(root, file->inner_path);
}

static int by_host_path(struct live_snapshot *live, const struct mapped_file *file,
			char path[PATH_MAX])
{
	if (file->deleted || live->root.root.fd < 0)
		return NOT_TRIED;
	text_copy(path, PATH_MAX, file->path);
	return root_find(HOST_ROOT, file->path);
}

static bool leads_to_inode(int folder, const char *name, const struct mapping *mapping)
{
	struct stat status;
	return fstatat(folder, name, &status, 0) == 0 && status.st_ino == mapping->inode &&
	       S_ISREG(status.st_mode);
}

static int by_exe(struct live_snapshot *live, const struct mapped_file *file, char path[PATH_MAX])
{
	if (!leads_to_inode(live->folder, "exe", file->mapping))
		return NOT_TRIED;
	return open_in_proc(live, "exe", path);
}

/* Links are compared as text first: a stat() of whatever the target has open could hang. */
static int by_descriptor(struct live_snapshot *live, const struct mapped_file *file,
			 char path[PATH_MAX])
{
	int fd = openat(live->folder, "fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 && errno == EACCES)
		return NOT_TRIED;
	DIR *dir = fd >= 0 ? fdopendir(fd) : NULL;
	if (dir == NULL) {
		int error = fail_errno("cannot list its descriptors");
		cleanup_close(&fd);
		return error;
	}
	int found = NOT_TRIED;
	for (const struct dirent *entry; found == NOT_TRIED && (entry = readdir(dir)) != NULL;) {
		ssize_t length = readlinkat(fd, entry->d_name, path, PATH_MAX - 1);
		path[MAX(length, 0)] = '\0';
		if (text_starts_with(path, file->path) &&
		    leads_to_inode(fd, entry->d_name, file->mapping)) {
			char name[32];
			snprintf(name, sizeof(name), "fd/%.16s", entry->d_name);
			found = open_in_proc(live, name, path);
		}
	}
	closedir(dir);
	return found;
}

static file_opener *const openers[] = { by_map_files, by_inner_path, by_host_path, by_exe,
					by_descriptor };

static int find_own_mapping(uint64_t addr, struct mapping *mapping)
{
	AUTO_CLOSE int maps = open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
	if (maps < 0)
		return fail_errno("cannot open our own maps");
	if (maps_query(maps, addr, mapping) == 0)
		return 0;

	CLEANUP(mappings_deinit) struct mappings ours = { 0 };
	int error = maps_read(maps, &ours);
	const struct mapping *found = error == 0 ? mappings_at(&ours, addr) : NULL;
	*mapping = found != NULL ? *found : (struct mapping){ 0 };
	return error;
}

/*
 * On overlayfs and btrfs, stat() and the maps give a file different device and inode numbers. So we
 * map the candidate ourselves, and read its numbers from our own maps.
 */
static int identify_as_mapped(int path_fd, const char *path, struct mapping *identity)
{
	AUTO_CLOSE int fd = io_reopen(path_fd);
	void *page = fd >= 0 ? mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
	if (page == MAP_FAILED)
		return fail_errno("cannot open %s", path);

	int error = find_own_mapping((uintptr_t)page, identity);
	munmap(page, 1);
	return error;
}

static int check_identity(int path_fd, const char *path, const struct mapping *mapping)
{
	struct stat status;
	int error = root_check_regular(path_fd, path, &status);
	if (error < 0)
		return error;

	struct mapping identity = { .device = status.st_dev, .inode = status.st_ino };
	if (!mapping_same_file(&identity, mapping))
		error = identify_as_mapped(path_fd, path, &identity);
	if (error == 0 && !mapping_same_file(&identity, mapping))
		return fail(ESTALE, "%s is not the mapped file", path);
	return error;
}

/* Returns an O_PATH descriptor of the mapped inode. */
static int open_verified(file_opener *find, struct live_snapshot *live,
			 const struct mapped_file *file, char path[PATH_MAX])
{
	AUTO_CLOSE int fd = find(live, file, path);
	int error = fd >= 0 ? check_identity(fd, path, file->mapping) : fd;
	return error < 0 ? error : take_fd(&fd);
}

static int try_opener(file_opener *find, struct live_snapshot *live, const struct mapped_file *file,
		      struct image **result)
{
	char path[PATH_MAX];
	AUTO_CLOSE int fd = open_verified(find, live, file, path);
	if (fd < 0)
		return fd;

	/*
	 * The image reopens its file by this name for bulk reads, so it should outlast the mapping.
	 */
	char lasting[PATH_MAX + 32];
	snprintf(lasting, sizeof(lasting), "%s%s", live->root.prefix, file->inner_path);
	AUTO_IMAGE struct image *image = NULL;
	int error =
		root_image_of(fd, find == by_map_files && !file->deleted ? lasting : path, &image);
	if (error < 0)
		return error;
	if (!snapshot_agrees_with(&live->snapshot, file, image))
		return fail(ESTALE, "%s differs from what the process has in memory", path);

	log_line("%s: using %s", file->path, path);
	*result = TAKE(image);
	return 0;
}

/*
 * The usual case: the file's path leads to the mapped inode. One stat() then finds the image if the
 * file is pinned already, and a path is quicker to open than map_files. An image is keyed by its
 * change time too, so a file that was written since has none.
 */
static int try_plain_path(struct live_snapshot *live, const struct mapped_file *file,
			  struct image **result)
{
	struct stat status;
	if (file->deleted || root_stat(&live->root.root, file->inner_path, &status) < 0 ||
	    status.st_dev != file->mapping->device || status.st_ino != file->mapping->inode)
		return NOT_TRIED;

	AUTO_IMAGE struct image *image = image_find(&status);
	if (image == NULL)
		return try_opener(by_inner_path, live, file, result);
	if (!snapshot_agrees_with(&live->snapshot, file, image))
		return NOT_TRIED;
	log_line("%s: using %s%s", file->path, live->root.prefix, file->inner_path);
	*result = TAKE(image);
	return 0;
}

/*
 * Whether the file is still mapped where its image was just read from memory. After a dlclose(),
 * those bytes could be another file's.
 */
static bool is_still_mapped(const struct live_snapshot *live, const struct mapped_file *file,
			    const struct image *image)
{
	char path[PATH_MAX];
	if (!read_mapped_path(live, file->header, path))
		/* The link may be closed to us, and cannot hold a path beyond PATH_MAX. */
		return errno != ENOENT && snapshot_agrees_with(&live->snapshot, file, image);
	if (!text_starts_with(path, file->path))
		return false;
	const char *rest = path + strlen(file->path);
	return (rest[0] == '\0' || strcmp(rest, DELETED_SUFFIX) == 0) &&
	       snapshot_agrees_with(&live->snapshot, file, image);
}

static int rebuild_image(const struct live_snapshot *live, const struct mapped_file *file,
			 struct image **result)
{
	AUTO_IMAGE struct image *image = NULL;
	int error = memory_image_rebuild(&live->snapshot.memory, file->header, &image);
	if (error < 0)
		return error;
	if (!is_still_mapped(live, file, image))
		return fail(EDOM, "it was unloaded meanwhile");
	*result = TAKE(image);
	return 0;
}

int live_snapshot_find_image(struct snapshot *snapshot, struct mapped_file *file,
			     struct image **image)
{
	struct live_snapshot *live = (struct live_snapshot *)snapshot;
	int error = try_plain_path(live, file, image);
	if (error == 0 || error_is_shortage(error))
		return error;

	char refusal[256] = "its file is deleted";
	for (size_t i = 0; i < ARRAY_LEN(openers); i++) {
		error = try_opener(openers[i], live, file, image);
		if (error == 0 || error_is_shortage(error))
			return error;
		if (error == NOT_TRIED)
			continue;

		log_line("%s: %s", file->path, error_message());
		if (!live->map_files_refused || openers[i] != by_map_files)
			text_copy(refusal, sizeof(refusal), error_message());
		if (error == -ENOEXEC && live->memory.fd < 0)
			return error;
		if (error == -ENOEXEC)
			break;
	}
	if (live->memory.fd < 0 || file->header == NULL)
		return fail(ENOENT, "%s, and its headers cannot be read from memory", refusal);

	error = rebuild_image(live, file, image);
	if (error < 0)
		return error == -ENOMEM ? error
					: fail(-error, "%s, and %s", refusal, error_message());

	snprintf(file->file_problem, sizeof(file->file_problem),
		 "%s, so only the dynamic symbols in memory are known", refusal);
	log_line("%s: %s", file->path, file->file_problem);
	return 0;
}

int live_snapshot_path(struct live_snapshot *live, const struct mapped_file *file,
		       char path[PATH_MAX])
{
	/*
	 * Try ordinary paths first: a person may read the result, and it may outlast the process.
	 */
	static file_opener *const plainest_first[] = { by_host_path, by_inner_path, by_exe,
						       by_map_files, by_descriptor };
	for (size_t i = 0; i < ARRAY_LEN(plainest_first); i++) {
		AUTO_CLOSE int fd = open_verified(plainest_first[i], live, file, path);
		if (fd >= 0 || error_is_shortage(fd))
			return MIN(fd, 0);
	}
	return fail(ENOENT, "no path leads to %s", file->path);
}

int live_snapshot_open_file(struct live_snapshot *live, const struct mapped_file *file)
{
	for (size_t i = 0; i < ARRAY_LEN(openers); i++) {
		char path[PATH_MAX];
		AUTO_CLOSE int found = open_verified(openers[i], live, file, path);
		int fd = found >= 0 ? io_reopen(found) : found;
		if (found >= 0 && fd < 0)
			fd = fail_errno("cannot open %s", path);
		if (fd >= 0 || error_is_shortage(fd))
			return fd;
		if (fd != NOT_TRIED)
			log_line("%s: %s", file->path, error_message());
	}
	return fail(ENOENT, "cannot open %s", file->path);
}

bool live_snapshot_name_leads_to(const struct snapshot *snapshot, const char *name,
				 const struct image *image)
{
	const struct live_snapshot *live = (const struct live_snapshot *)snapshot;
	char folder[PATH_MAX] = "";
	if (name[0] != '/' && readlinkat(live->folder, "cwd", folder, PATH_MAX - 1) < 0)
		return false;

	char path[PATH_MAX];
	if (snprintf(path, sizeof(path), "%s/%s", below_root(live, folder), name) >= PATH_MAX)
		return false;

	struct stat status;
	return root_stat(&live->root.root, path, &status) == 0 &&
	       pinned_file_is_of(&image->pinned, &status);
}
