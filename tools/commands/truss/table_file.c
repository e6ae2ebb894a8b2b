/* SPDX-License-Identifier: BSD-2-Clause */
/* Calls on paths, on files' attributes and on mounts. */
#include "commands/truss/table.h"

/* The C library's <fcntl.h> has an O_LARGEFILE of 0, and its <sys/mount.h> lags behind. */
#include <linux/fcntl.h>
#include <linux/fs.h>
#include <linux/inotify.h>
#include <linux/mount.h>
#include <linux/openat2.h>
#include <linux/xattr.h>
#include <sys/stat.h>
#include <unistd.h>

const struct type type_dirfd = ENUM(IS(AT_FDCWD));

const struct type type_mode =
	NAMED(2, NOTATION_OCTAL, UNDER(S_IFMT, S_IFREG), UNDER(S_IFMT, S_IFDIR),
	      UNDER(S_IFMT, S_IFLNK), UNDER(S_IFMT, S_IFCHR), UNDER(S_IFMT, S_IFBLK),
	      UNDER(S_IFMT, S_IFIFO), UNDER(S_IFMT, S_IFSOCK));

/* O_SYNC includes O_DSYNC, and O_TMPFILE includes O_DIRECTORY, so they come first. */
const struct type type_open_flags = FLAGS(
	UNDER(O_ACCMODE, O_RDONLY), UNDER(O_ACCMODE, O_WRONLY), UNDER(O_ACCMODE, O_RDWR),
	BIT(O_CREAT), BIT(O_EXCL), BIT(O_NOCTTY), BIT(O_TRUNC), BIT(O_APPEND), BIT(O_NONBLOCK),
	BIT(O_SYNC), BIT(O_DSYNC), BIT(O_DIRECT), BIT(O_LARGEFILE), BIT(O_NOFOLLOW), BIT(O_NOATIME),
	BIT(O_CLOEXEC), BIT(O_PATH), BIT(O_TMPFILE), BIT(O_DIRECTORY), BIT(FASYNC));

/* The flags of the many calls that make a descriptor have these values, whatever their names. */
const struct type type_fd_flags = FLAGS(BIT(O_NONBLOCK), BIT(O_DIRECT), BIT(O_CLOEXEC));

const struct type type_at_flags = FLAGS(
	BIT(AT_SYMLINK_NOFOLLOW), BIT(AT_SYMLINK_FOLLOW), BIT(AT_NO_AUTOMOUNT), BIT(AT_EMPTY_PATH),
	BIT(AT_STATX_FORCE_SYNC), BIT(AT_STATX_DONT_SYNC), BIT(AT_RECURSIVE));

/* A mode follows only if a file may be created. */
const struct variants open_variants = VARIANTS_UNDER(O_CREAT | __O_TMPFILE, WHEN(0, VOID));

static const struct type access_mode = FLAGS(IS(F_OK), BIT(R_OK), BIT(W_OK), BIT(X_OK));
static const struct type access_flags =
	FLAGS(BIT(AT_SYMLINK_NOFOLLOW), BIT(AT_EACCESS), BIT(AT_EMPTY_PATH));
static const struct type unlink_flags = FLAGS(BIT(AT_REMOVEDIR));
static const struct type rename_flags =
	FLAGS(BIT(RENAME_NOREPLACE), BIT(RENAME_EXCHANGE), BIT(RENAME_WHITEOUT));
static const struct type xattr_flags = FLAGS(BIT(XATTR_CREATE), BIT(XATTR_REPLACE));
static const struct type owner = NAMED(4, NOTATION_UNSIGNED, IS(-1));

static const struct type resolve_flags = NAMED(
	8, NOTATION_HEX, BIT(RESOLVE_NO_XDEV), BIT(RESOLVE_NO_MAGICLINKS), BIT(RESOLVE_NO_SYMLINKS),
	BIT(RESOLVE_BENEATH), BIT(RESOLVE_IN_ROOT), BIT(RESOLVE_CACHED));

static const struct type open_how =
	STRUCT(FIELD_OF(open_how, flags, type_open_flags), FIELD_OF(open_how, mode, type_mode),
	       FIELD_OF(open_how, resolve, resolve_flags));

static const struct type file_status =
	PART_OF_STRUCT(FIELD_OF(stat, st_mode, type_mode), FIELD_OF(stat, st_size, type_int64));

static const struct type statx_mask =
	FLAGS(BIT(STATX_BASIC_STATS), BIT(STATX_TYPE), BIT(STATX_MODE), BIT(STATX_NLINK),
	      BIT(STATX_UID), BIT(STATX_GID), BIT(STATX_ATIME), BIT(STATX_MTIME), BIT(STATX_CTIME),
	      BIT(STATX_INO), BIT(STATX_SIZE), BIT(STATX_BLOCKS), BIT(STATX_BTIME),
	      BIT(STATX_MNT_ID), BIT(STATX_DIOALIGN));

static const struct type extended_status =
	PART_OF_STRUCT(FIELD_OF(statx, stx_mask, statx_mask), FIELD_OF(statx, stx_mode, type_mode),
		       FIELD_OF(statx, stx_size, type_uint64));

static const struct type file_system =
	PART_OF_STRUCT(FIELD(f_type, type_hex), FIELD(f_bsize, type_long),
		       FIELD(f_blocks, type_ulong), FIELD(f_bfree, type_ulong));

static const struct type file_system64 =
	PART_OF_STRUCT(FIELD(f_type, type_hex), FIELD(f_bsize, type_long),
		       FIELD(f_blocks, type_uint64), FIELD(f_bfree, type_uint64));

static const struct type inotify_events = FLAGS(
	BIT(IN_ACCESS), BIT(IN_MODIFY), BIT(IN_ATTRIB), BIT(IN_CLOSE_WRITE), BIT(IN_CLOSE_NOWRITE),
	BIT(IN_OPEN), BIT(IN_MOVED_FROM), BIT(IN_MOVED_TO), BIT(IN_CREATE), BIT(IN_DELETE),
	BIT(IN_DELETE_SELF), BIT(IN_MOVE_SELF), BIT(IN_ONLYDIR), BIT(IN_DONT_FOLLOW),
	BIT(IN_EXCL_UNLINK), BIT(IN_MASK_CREATE), BIT(IN_MASK_ADD), BIT(IN_ONESHOT));
static const struct type inotify_flags = FLAGS(BIT(IN_NONBLOCK), BIT(IN_CLOEXEC));

static const struct type mount_flags = FLAGS(
	UNDER(MS_MGC_MSK, MS_MGC_VAL), BIT(MS_RDONLY), BIT(MS_NOSUID), BIT(MS_NODEV),
	BIT(MS_NOEXEC), BIT(MS_SYNCHRONOUS), BIT(MS_REMOUNT), BIT(MS_MANDLOCK), BIT(MS_DIRSYNC),
	BIT(MS_NOSYMFOLLOW), BIT(MS_NOATIME), BIT(MS_NODIRATIME), BIT(MS_BIND), BIT(MS_MOVE),
	BIT(MS_REC), BIT(MS_SILENT), BIT(MS_UNBINDABLE), BIT(MS_PRIVATE), BIT(MS_SLAVE),
	BIT(MS_SHARED), BIT(MS_RELATIME), BIT(MS_STRICTATIME), BIT(MS_LAZYTIME));

static const struct variants fsconfig_commands = VARIANTS(
	CASE(FSCONFIG_SET_FLAG, STRING, ADDR, INT), CASE(FSCONFIG_SET_STRING, STRING, STRING, INT),
	CASE(FSCONFIG_SET_BINARY, STRING, ADDR, INT), CASE(FSCONFIG_SET_PATH, STRING, PATH, DIRFD),
	CASE(FSCONFIG_SET_PATH_EMPTY, STRING, PATH, DIRFD), CASE(FSCONFIG_SET_FD, STRING, ADDR, FD),
	CASE(FSCONFIG_CMD_CREATE, ADDR, ADDR, INT),
	CASE(FSCONFIG_CMD_RECONFIGURE, ADDR, ADDR, INT));

#define PATH_FLAGS NUMBER(type_at_flags)
#define OPEN_FLAGS SWITCH(type_open_flags, open_variants)

const struct row file_rows[] = {
	CALL(open, PATH, OPEN_FLAGS, MODE),
	CALL(openat, DIRFD, PATH, OPEN_FLAGS, MODE),
	CALL(openat2, DIRFD, PATH, IN(open_how), SIZE),
	CALL(creat, PATH, MODE),
	CALL(name_to_handle_at, DIRFD, PATH, ADDR, OUT(type_int_cell), PATH_FLAGS),
	CALL(open_by_handle_at, DIRFD, ADDR, NUMBER(type_open_flags)),

	CALL(stat, PATH, OUT(file_status)),
	CALL(lstat, PATH, OUT(file_status)),
	CALL(fstat, FD, OUT(file_status)),
	CALL(newfstatat, DIRFD, PATH, OUT(file_status), PATH_FLAGS),
	CALL(statx, DIRFD, PATH, PATH_FLAGS, NUMBER(statx_mask), OUT(extended_status)),
	CALL(statfs, PATH, OUT(file_system)),
	CALL(fstatfs, FD, OUT(file_system)),
	CALL(statfs64, PATH, SIZE, OUT(file_system64)),
	CALL(fstatfs64, FD, SIZE, OUT(file_system64)),
	CALL(ustat, HEX32, ADDR),
	CALL(access, PATH, NUMBER(access_mode)),
	CALL(faccessat, DIRFD, PATH, NUMBER(access_mode)),
	CALL(faccessat2, DIRFD, PATH, NUMBER(access_mode), NUMBER(access_flags)),
	CALL(readlink, PATH, OUT_LINK(2), INT),
	CALL(readlinkat, DIRFD, PATH, OUT_LINK(3), INT),

	CALL(getcwd, OUT_PATH, SIZE),
	CALL(chdir, PATH),
	CALL(fchdir, FD),
	CALL(chroot, PATH),
	CALL(getdents, FD, ADDR, UINT),
	CALL(getdents64, FD, ADDR, UINT),
	CALL(readdir, FD, ADDR, UINT),
	CALL(mkdir, PATH, MODE),
	CALL(mkdirat, DIRFD, PATH, MODE),
	CALL(rmdir, PATH),
	CALL(mknod, PATH, MODE, HEX32),
	CALL(mknodat, DIRFD, PATH, MODE, HEX32),
	CALL(link, PATH, PATH),
	CALL(linkat, DIRFD, PATH, DIRFD, PATH, PATH_FLAGS),
	CALL(symlink, PATH, PATH),
	CALL(symlinkat, PATH, DIRFD, PATH),
	CALL(unlink, PATH),
	CALL(unlinkat, DIRFD, PATH, NUMBER(unlink_flags)),
	CALL(rename, PATH, PATH),
	CALL(renameat, DIRFD, PATH, DIRFD, PATH),
	CALL(renameat2, DIRFD, PATH, DIRFD, PATH, NUMBER(rename_flags)),

	CALL_RETURNING(type_mode, umask, MODE),
	CALL(chmod, PATH, MODE),
	CALL(fchmod, FD, MODE),
	CALL(fchmodat, DIRFD, PATH, MODE),
	CALL(fchmodat2, DIRFD, PATH, MODE, PATH_FLAGS),
	CALL(chown, PATH, ID, ID),
	CALL(lchown, PATH, ID, ID),
	CALL(fchown, FD, ID, ID),
	CALL(fchownat, DIRFD, PATH, NUMBER(owner), NUMBER(owner), PATH_FLAGS),
	CALL(truncate, PATH, LONG),
	CALL(truncate64, PATH, INT64),
	CALL(ftruncate, FD, LONG),
	CALL(ftruncate64, FD, INT64),
	CALL(file_getattr, DIRFD, PATH, ADDR, SIZE, PATH_FLAGS),
	CALL(file_setattr, DIRFD, PATH, ADDR, SIZE, PATH_FLAGS),

	CALL(getxattr, PATH, STRING, OUT_BUFFER(3), SIZE),
	CALL(lgetxattr, PATH, STRING, OUT_BUFFER(3), SIZE),
	CALL(fgetxattr, FD, STRING, OUT_BUFFER(3), SIZE),
	CALL(getxattrat, DIRFD, PATH, PATH_FLAGS, STRING, ADDR, SIZE),
	CALL(setxattr, PATH, STRING, IN_BUFFER(3), SIZE, NUMBER(xattr_flags)),
	CALL(lsetxattr, PATH, STRING, IN_BUFFER(3), SIZE, NUMBER(xattr_flags)),
	CALL(fsetxattr, FD, STRING, IN_BUFFER(3), SIZE, NUMBER(xattr_flags)),
	CALL(setxattrat, DIRFD, PATH, PATH_FLAGS, STRING, ADDR, SIZE),
	CALL(listxattr, PATH, OUT_BUFFER(2), SIZE),
	CALL(llistxattr, PATH, OUT_BUFFER(2), SIZE),
	CALL(flistxattr, FD, OUT_BUFFER(2), SIZE),
	CALL(listxattrat, DIRFD, PATH, PATH_FLAGS, OUT_BUFFER(4), SIZE),
	CALL(removexattr, PATH, STRING),
	CALL(lremovexattr, PATH, STRING),
	CALL(fremovexattr, FD, STRING),
	CALL(removexattrat, DIRFD, PATH, PATH_FLAGS, STRING),

	CALL(inotify_init, VOID),
	CALL(inotify_init1, NUMBER(inotify_flags)),
	CALL(inotify_add_watch, FD, PATH, NUMBER(inotify_events)),
	CALL(inotify_rm_watch, FD, INT),
	CALL(fanotify_init, HEX32, NUMBER(type_open_flags)),
	CALL(fanotify_mark, FD, HEX32, NUMBER(type_hex64), DIRFD, PATH),

	CALL(mount, PATH, PATH, STRING, NUMBER(mount_flags), ADDR),
	CALL(umount, PATH),
	CALL(umount2, PATH, HEX32),
	CALL(pivot_root, PATH, PATH),
	CALL(open_tree, DIRFD, PATH, HEX32),
	CALL(open_tree_attr, DIRFD, PATH, HEX32, ADDR, SIZE),
	CALL(move_mount, DIRFD, PATH, DIRFD, PATH, HEX32),
	CALL(mount_setattr, DIRFD, PATH, PATH_FLAGS, ADDR, SIZE),
	CALL(fsopen, STRING, HEX32),
	CALL(fspick, DIRFD, PATH, HEX32),
	CALL(fsconfig, FD, SWITCH(type_uint, fsconfig_commands), ADDR, ADDR, INT),
	CALL(fsmount, FD, HEX32, HEX32),
	CALL(statmount, ADDR, ADDR, SIZE, HEX32),
	CALL(listmount, ADDR, ADDR, SIZE, HEX32),
	CALL(quotactl, HEX32, PATH, UINT, ADDR),
	CALL(quotactl_fd, FD, HEX32, UINT, ADDR),
	{ 0 },
};
