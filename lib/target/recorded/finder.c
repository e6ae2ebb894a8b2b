/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/recorded/finder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/statfs.h>

#include "base/error.h"
#include "base/io.h"
#include "base/log.h"
#include "base/text.h"
#include "target/memory_image.h"

#define MAX_OTHER_ROOTS 16

/* The search for one file. Its functions give 0 once it is found, and -ENOENT to go on. */
struct search {
	struct recorded_files *files;
	const struct recorded_file *file;
	pid_t pid;
	struct addr_range range;
	uint64_t time;
	struct image **image; /* NULL if `fd` is wanted in its place */
	int fd;
	char refusal[512]; /* of the last file that was there, or else of the first path */
};

static __int128 nanoseconds_of(struct timespec time)
{
	return (__int128)time.tv_sec * NANOSECONDS + time.tv_nsec;
}

bool recorded_is_after(const struct recorded_files *files, struct timespec stamp, uint64_t time)
{
	if (!recorded_has_clock(files))
		return false;

	/* In this order, a delay between the two readings errs towards "no". */
	uint64_t monotonic = clock_now();
	struct timespec real;
	clock_gettime(CLOCK_REALTIME, &real);
	return nanoseconds_of(stamp) > nanoseconds_of(real) - monotonic + time;
}

/*
 * `cp -p` puts the write time back, so go by the change time, unless an unlink has set that.
 * `perf record` gives the time 0 to all that was mapped before it started.
 */
int recorded_check_age(const struct recorded_files *files, const struct recorded_file *file,
		       const struct stat *status, uint64_t time)
{
	struct timespec changed = status->st_nlink > 0 ? status->st_ctim : status->st_mtim;
	if (file->build_id[0] == '\0' && !file->is_anonymous && time != 0 &&
	    recorded_is_after(files, changed, time))
		return fail(ESTALE, "%s has changed since it was mapped", file->path);
	return 0;
}

/* On these, stat() gives another device than the kernel's events do. */
static bool hides_its_device(int fd)
{
	struct statfs system;
	return fstatfs(fd, &system) == 0 &&
	       (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC);
}

/* ext4 gives a deleted file's inode number to the very next file, with a new generation. */
static bool has_other_generation(int path_fd, uint64_t generation)
{
	union {
		long as_declared;
		uint32_t as_written;
	} found = { 0 };
	AUTO_CLOSE int fd = generation != 0 ? io_reopen(path_fd) : -1;
	return fd >= 0 && ioctl(fd, FS_IOC_GETVERSION, &found) == 0 &&
	       found.as_written != (uint32_t)generation;
}

static int check_inode(const struct search *search, int path_fd, const char *path)
{
	const struct recorded_file *file = search->file;
	struct stat status;
	int error = root_check_regular(path_fd, path, &status);
	if (error < 0)
		return error;
	if (status.st_ino != file->inode ||
	    (status.st_dev != file->device && !hides_its_device(path_fd)) ||
	    has_other_generation(path_fd, file->generation))
		return fail(ESTALE, "%s is not the mapped file", path);
	return recorded_check_age(search->files, file, &status, search->time);
}

static int take_if_verified(struct search *search, int path_fd, const char *path)
{
	const char *build_id = search->file->build_id;
	int error = build_id[0] == '\0' ? check_inode(search, path_fd, path) : 0;
	if (error < 0)
		return error;
	if (search->image == NULL) {
		search->fd = io_reopen(path_fd);
		return search->fd >= 0 ? 0 : fail_errno("cannot open %s", path);
	}

	AUTO_IMAGE struct image *image = NULL;
	error = root_image_of(path_fd, path, &image);
	if (build_id[0] != '\0' &&
	    (error == -ENOEXEC || (error == 0 && strcmp(image->build_id, build_id) != 0)))
		return fail(ESTALE, "%s has another build ID", path);
	if (error == 0)
		*search->image = TAKE(image);
	return error;
}

/* Takes an O_PATH descriptor, or the failure to get one. */
static int consider(struct search *search, int path_fd, const char *path)
{
	AUTO_CLOSE int fd = path_fd;
	int error = fd >= 0 ? take_if_verified(search, fd, path) : fd;
	if (error == 0)
		log_line("%s: using %s", search->file->path, path);
	if (error == 0 || error == -ENOEXEC || error_is_shortage(error))
		return error;
	if (fd >= 0 || search->refusal[0] == '\0')
		text_copy(search->refusal, sizeof(search->refusal), error_message());
	return -ENOENT;
}

static int try_root(struct search *search, const struct root *root)
{
	char outside[2 * PATH_MAX];
	snprintf(outside, sizeof(outside), "%s%s", root->prefix, search->file->path);
	return consider(search, root_find(root, search->file->path), outside);
}

static int try_host(struct search *search)
{
	CLEANUP(owned_root_deinit) struct owned_root root;
	int error = owned_root_init_folder(&root, search->files->settings->sysroot);
	return error == 0 ? try_root(search, &root.root) : consider(search, error, "");
}

/* Gives -ESRCH unless the process is there, and has a root of its own. */
static int open_other_root(pid_t pid, struct owned_root *root)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d", pid);
	root->root = *HOST_ROOT;
	AUTO_CLOSE int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int error = folder >= 0 ? owned_root_init_process(root, folder, pid)
				: fail_errno("cannot open %s", path);
	return error_is_shortage(error) ? error : root->root.fd >= 0 ? 0 : -ESRCH;
}

int recorded_open_root(const struct recorded_files *files, pid_t pid, struct owned_root *root)
{
	int error = recorded_is_local(files) ? open_other_root(pid, root) : -ESRCH;
	return error == -ESRCH ? owned_root_init_folder(root, files->settings->sysroot) : error;
}

static int try_root_of(struct search *search, pid_t pid)
{
	CLEANUP(owned_root_deinit) struct owned_root root;
	int error = open_other_root(pid, &root);
	return error == 0 ? try_root(search, &root.root) : error;
}

int recorded_note_root(struct recorded_files *files, pid_t pid)
{
	size_t kept = 0;
	VECTOR_FOR(other, &files->other_roots) {
		if (*other != pid && (kill(*other, 0) == 0 || errno != ESRCH))
			files->other_roots.items[kept++] = *other;
	}
	files->other_roots.count = kept;

	CLEANUP(owned_root_deinit) struct owned_root root;
	int error = open_other_root(pid, &root);
	if (error == 0 && kept < MAX_OTHER_ROOTS)
		return VECTOR_PUSH(&files->other_roots, pid);
	return error == -ESRCH ? 0 : error;
}

static int try_link(struct search *search, const char *path)
{
	int fd = open(path, O_PATH | O_CLOEXEC);
	if (fd < 0 && !error_is_shortage(-errno))
		return -ENOENT;
	if (fd < 0)
		return fail_errno("cannot open %s", path);

	/* That another file lies behind the link says nothing of this one. */
	struct search quiet = *search;
	int error = consider(&quiet, fd, path);
	search->fd = quiet.fd;
	return error;
}

static int try_links(struct search *search)
{
	char path[80];
	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, search->pid,
		 search->range.start, search->range.end);
	int error = try_link(search, path);
	snprintf(path, sizeof(path), "/proc/%d/exe", search->pid);
	return error == -ENOENT ? try_link(search, path) : error;
}

static int try_everywhere(struct search *search)
{
	struct recorded_files *files = search->files;
	int error = try_root_of(search, search->pid);
	if (error == 0)
		return recorded_note_root(files, search->pid);
	if (error == -ESRCH || error == -ENOENT)
		error = try_host(search);
	if (error == -ENOENT)
		error = try_links(search);
	VECTOR_FOR(other, &files->other_roots) {
		if (error == -ESRCH || error == -ENOENT)
			error = try_root_of(search, *other);
	}
	return error == -ESRCH ? -ENOENT : error;
}

static int run(struct search *search)
{
	const struct recorded_file *file = search->file;
	if (file->build_id[0] == '\0' && !recorded_is_local(search->files))
		return fail(ENOENT, "it was mapped on another machine, and has no build ID");
	if (file->build_id[0] == '\0' && file->inode == 0)
		return fail(ENOENT,
			    "its event has neither a build ID nor an inode to verify it by");
	int error = recorded_is_local(search->files) ? try_everywhere(search) : try_host(search);
	return error == -ENOENT ? fail(ENOENT, "%s", search->refusal) : error;
}

static int copy_vdso(const struct recorded_files *files, pid_t pid, struct addr_range range,
		     struct image **image)
{
	struct target *process = NULL;
	int error = files->open_live(pid, &process);
	if (error < 0)
		return error;
	struct memory memory = target_memory(process, 0);
	error = memory_image_of_vdso(
		&memory, &(struct mapping){ .start = range.start, .end = range.end }, image);
	target_destroy(process);
	return error;
}

/* All 64-bit processes have the vDSO that we have. That of a 32-bit one must be read from it. */
static int find_vdso(const struct recorded_files *files, const struct proc_change *change,
		     struct image **result)
{
	if (!recorded_is_local(files))
		return fail(ENOENT, "it is the vDSO of another machine");
	bool is_like_ours = change->addr > UINT32_MAX;
	uint64_t start = is_like_ours ? getauxval(AT_SYSINFO_EHDR) : change->addr;

	AUTO_IMAGE struct image *image = NULL;
	int error = copy_vdso(files, is_like_ours ? getpid() : change->pid,
			      (struct addr_range){ start, start + change->length }, &image);
	if (error_is_shortage(error))
		return error;
	if (error < 0)
		return fail(ENOENT, "%s", error_message());
	if (image->soname == NULL || !text_starts_with(image->soname, "linux-"))
		return fail(ENOENT, "the vDSO is no longer there");
	*result = TAKE(image);
	return 0;
}

int recorded_find_image(struct recorded_files *files, const struct recorded_file *file,
			const struct proc_change *change, struct image **image)
{
	if (file_is_vdso(file))
		return find_vdso(files, change, image);
	struct search search = { .files = files,
				 .file = file,
				 .pid = change->pid,
				 .range = { change->addr, change->addr + change->length },
				 .time = change->time,
				 .image = image };
	return run(&search);
}

int recorded_open_file(struct recorded_files *files, const struct recorded_file *file, pid_t pid,
		       struct addr_range range)
{
	if (file->is_anonymous || file->build_id[0] != '\0')
		return fail(ENOENT, "no inode is known for %s", file->path);
	struct search search = { .files = files,
				 .file = file,
				 .pid = pid,
				 .range = range,
				 .time = PROC_UNKNOWN,
				 .fd = -1 };
	int error = run(&search);
	if (error < 0)
		cleanup_close(&search.fd);
	return error < 0 ? error : search.fd;
}
