/* SPDX-License-Identifier: BSD-2-Clause */
/* Calls on open descriptors: reading, writing, control, and waiting for readiness. */
#include "commands/truss/table.h"

#include <asm/termbits.h>
#include <fcntl.h>
#include <linux/close_range.h>
#include <linux/fs.h>
#include <linux/sockios.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>

/* Only 32-bit ABIs have these commands of fcntl64(), so the host's headers hide them. */
enum {
	COMPAT_F_GETLK64 = 12,
	COMPAT_F_SETLK64,
	COMPAT_F_SETLKW64
};

const struct type type_fd_pair = STRUCT(ELEMENT(type_int), ELEMENT(type_int));
const struct type type_rw_flags =
	FLAGS(BIT(RWF_HIPRI), BIT(RWF_DSYNC), BIT(RWF_SYNC), BIT(RWF_NOWAIT), BIT(RWF_APPEND));

static const struct type whence =
	ENUM(IS(SEEK_SET), IS(SEEK_CUR), IS(SEEK_END), IS(SEEK_DATA), IS(SEEK_HOLE));
static const struct type offset = STRUCT(ELEMENT(type_long));
static const struct type offset64 = STRUCT(ELEMENT(type_int64));
static const struct type close_range_flags =
	FLAGS(BIT(CLOSE_RANGE_UNSHARE), BIT(CLOSE_RANGE_CLOEXEC));
static const struct type eventfd_flags =
	FLAGS(BIT(EFD_SEMAPHORE), BIT(EFD_NONBLOCK), BIT(EFD_CLOEXEC));
static const struct type splice_flags =
	FLAGS(BIT(SPLICE_F_MOVE), BIT(SPLICE_F_NONBLOCK), BIT(SPLICE_F_MORE), BIT(SPLICE_F_GIFT));
static const struct type sync_flags =
	FLAGS(BIT(SYNC_FILE_RANGE_WAIT_BEFORE), BIT(SYNC_FILE_RANGE_WRITE),
	      BIT(SYNC_FILE_RANGE_WAIT_AFTER));
static const struct type fallocate_flags =
	FLAGS(BIT(FALLOC_FL_KEEP_SIZE), BIT(FALLOC_FL_PUNCH_HOLE), BIT(FALLOC_FL_COLLAPSE_RANGE),
	      BIT(FALLOC_FL_ZERO_RANGE), BIT(FALLOC_FL_INSERT_RANGE), BIT(FALLOC_FL_UNSHARE_RANGE));
static const struct type advice =
	ENUM(IS(POSIX_FADV_NORMAL), IS(POSIX_FADV_RANDOM), IS(POSIX_FADV_SEQUENTIAL),
	     IS(POSIX_FADV_WILLNEED), IS(POSIX_FADV_DONTNEED), IS(POSIX_FADV_NOREUSE));

static const struct type flock_operation =
	FLAGS(BIT(LOCK_SH), BIT(LOCK_EX), BIT(LOCK_NB), BIT(LOCK_UN));
static const struct type lock_type =
	NAMED(2, NOTATION_SIGNED, IS(F_RDLCK), IS(F_WRLCK), IS(F_UNLCK));
static const struct type lock_whence =
	NAMED(2, NOTATION_SIGNED, IS(SEEK_SET), IS(SEEK_CUR), IS(SEEK_END));
static const struct type lock = STRUCT(FIELD(l_type, lock_type), FIELD(l_whence, lock_whence),
				       FIELD(l_start, type_long), FIELD(l_len, type_long));
static const struct type lock64 = STRUCT(FIELD(l_type, lock_type), FIELD(l_whence, lock_whence),
					 FIELD(l_start, type_int64), FIELD(l_len, type_int64));
static const struct type descriptor_flags = FLAGS(BIT(FD_CLOEXEC));
static const struct type seals = FLAGS(BIT(F_SEAL_SEAL), BIT(F_SEAL_SHRINK), BIT(F_SEAL_GROW),
				       BIT(F_SEAL_WRITE), BIT(F_SEAL_FUTURE_WRITE));

static const struct variants fcntl_commands = VARIANTS(
	CASE_RETURNING(descriptor_flags, F_GETFD, VOID), CASE(F_SETFD, NUMBER(descriptor_flags)),
	CASE_RETURNING(type_open_flags, F_GETFL, VOID), CASE(F_SETFL, NUMBER(type_open_flags)),
	CASE(F_DUPFD, FD), CASE(F_DUPFD_CLOEXEC, FD), CASE(F_GETLK, IN_OUT(lock)),
	CASE(F_SETLK, IN(lock)), CASE(F_SETLKW, IN(lock)), CASE(F_OFD_GETLK, IN_OUT(lock64)),
	CASE(F_OFD_SETLK, IN(lock64)), CASE(F_OFD_SETLKW, IN(lock64)),
	{ COMPAT_F_GETLK64, "F_GETLK64", PARAMS(IN_OUT(lock64)), NULL },
	{ COMPAT_F_SETLK64, "F_SETLK64", PARAMS(IN(lock64)), NULL },
	{ COMPAT_F_SETLKW64, "F_SETLKW64", PARAMS(IN(lock64)), NULL }, CASE(F_GETOWN, VOID),
	CASE(F_SETOWN, PID), CASE(F_GETOWN_EX, ADDR), CASE(F_SETOWN_EX, ADDR), CASE(F_GETSIG, VOID),
	CASE(F_SETSIG, SIGNAL), CASE(F_GETLEASE, VOID), CASE(F_SETLEASE, NUMBER(lock_type)),
	CASE(F_NOTIFY, HEX32), CASE(F_GETPIPE_SZ, VOID), CASE(F_SETPIPE_SZ, INT),
	CASE_RETURNING(seals, F_GET_SEALS, VOID), CASE(F_ADD_SEALS, NUMBER(seals)));

static const struct type window_size =
	PART_OF_STRUCT(FIELD(ws_row, type_ushort), FIELD(ws_col, type_ushort));
static const struct type local_modes =
	FLAGS(BIT(ISIG), BIT(ICANON), BIT(ECHO), BIT(ECHOE), BIT(ECHOK), BIT(ECHONL), BIT(NOFLSH),
	      BIT(TOSTOP), BIT(ECHOCTL), BIT(ECHOKE), BIT(IEXTEN));
static const struct type terminal =
	PART_OF_STRUCT(FIELD(c_iflag, type_hex32), FIELD(c_oflag, type_hex32),
		       FIELD(c_cflag, type_hex32), FIELD(c_lflag, local_modes));

static const struct variants ioctl_requests = VARIANTS(
	CASE(FIONBIO, IN(type_int_cell)), CASE(FIOASYNC, IN(type_int_cell)),
	CASE(FIONREAD, OUT(type_int_cell)), CASE(FIOCLEX, VOID), CASE(FIONCLEX, VOID),
	CASE(FICLONE, FD), CASE(FICLONERANGE, ADDR), CASE(FS_IOC_GETFLAGS, ADDR),
	CASE(FS_IOC_SETFLAGS, ADDR), CASE(BLKGETSIZE64, OUT(offset64)),
	CASE(BLKSSZGET, OUT(type_int_cell)), CASE(TCGETS, OUT(terminal)),
	CASE(TCSETS, IN(terminal)), CASE(TCSETSW, IN(terminal)), CASE(TCSETSF, IN(terminal)),
	CASE(TCGETS2, OUT(terminal)), CASE(TCSETS2, IN(terminal)), CASE(TCSETSW2, IN(terminal)),
	CASE(TCSETSF2, IN(terminal)), CASE(TCSBRK, INT), CASE(TCXONC, INT), CASE(TCFLSH, INT),
	CASE(TIOCGWINSZ, OUT(window_size)), CASE(TIOCSWINSZ, IN(window_size)),
	CASE(TIOCGPGRP, OUT(type_int_cell)), CASE(TIOCSPGRP, IN(type_int_cell)),
	CASE(TIOCGSID, OUT(type_int_cell)), CASE(TIOCSCTTY, INT), CASE(TIOCNOTTY, VOID),
	CASE(TIOCOUTQ, OUT(type_int_cell)), CASE(TIOCGPTN, OUT(type_int_cell)),
	CASE(TIOCSPTLCK, IN(type_int_cell)), CASE(TIOCGPTPEER, NUMBER(type_open_flags)),
	CASE(SIOCGIFCONF, ADDR), CASE(SIOCGIFINDEX, ADDR), CASE(SIOCGIFNAME, ADDR),
	CASE(SIOCGIFFLAGS, ADDR), CASE(SIOCSIFFLAGS, ADDR), CASE(SIOCGIFADDR, ADDR),
	CASE(SIOCGIFHWADDR, ADDR), CASE(SIOCGIFMTU, ADDR), CASE(SIOCETHTOOL, ADDR));

static const struct type poll_events =
	NAMED(2, NOTATION_HEX, BIT(POLLIN), BIT(POLLPRI), BIT(POLLOUT), BIT(POLLERR), BIT(POLLHUP),
	      BIT(POLLNVAL), BIT(POLLRDNORM), BIT(POLLRDBAND), BIT(POLLWRNORM), BIT(POLLWRBAND),
	      BIT(POLLRDHUP));

/* Until the call has succeeded, `revents` holds whatever the program left there. */
static const struct type poll_request =
	STRUCT(FIELD(fd, type_int), FIELD(events, poll_events), HIDDEN(poll_events));
static const struct type poll_entry = { FIELDS(FIELD(fd, type_int), FIELD(events, poll_events),
					       FIELD(revents, poll_events)),
					.before_success = &poll_request };

static const struct type epoll_flags = FLAGS(BIT(EPOLL_CLOEXEC));
static const struct type epoll_events = FLAGS(
	BIT(EPOLLIN), BIT(EPOLLPRI), BIT(EPOLLOUT), BIT(EPOLLERR), BIT(EPOLLHUP), BIT(EPOLLRDHUP),
	BIT(EPOLLEXCLUSIVE), BIT(EPOLLWAKEUP), BIT(EPOLLONESHOT), BIT(EPOLLET));
static const struct type epoll_entry = { .size = sizeof(struct epoll_event),
					 FIELDS(FIELD_OF(epoll_event, events, epoll_events),
						FIELD_OF(epoll_event, data, type_hex64)) };
static const struct variants epoll_operations =
	VARIANTS(CASE(EPOLL_CTL_ADD, FD, IN(epoll_entry)), CASE(EPOLL_CTL_MOD, FD, IN(epoll_entry)),
		 CASE(EPOLL_CTL_DEL, FD, ADDR));

const struct row io_rows[] = {
	CALL(read, FD, OUT_BUFFER(2), SIZE),
	CALL(write, FD, IN_BUFFER(2), SIZE),
	CALL(pread64, FD, OUT_BUFFER(2), SIZE, INT64),
	CALL(pwrite64, FD, IN_BUFFER(2), SIZE, INT64),
	CALL(readv, FD, OUT_IOVECS(2), SIZE),
	CALL(writev, FD, IN_IOVECS(2), SIZE),
	CALL(preadv, FD, OUT_IOVECS(2), SIZE, LOW_HIGH),
	CALL(pwritev, FD, IN_IOVECS(2), SIZE, LOW_HIGH),
	CALL(preadv2, FD, OUT_IOVECS(2), SIZE, LOW_HIGH, NUMBER(type_rw_flags)),
	CALL(pwritev2, FD, IN_IOVECS(2), SIZE, LOW_HIGH, NUMBER(type_rw_flags)),
	CALL(lseek, FD, LONG, NUMBER(whence)),
	CALL(_llseek, FD, HIGH_LOW, OUT(offset64), NUMBER(whence)),
	CALL(sendfile, FD, FD, IN(offset), SIZE),
	CALL(sendfile64, FD, FD, IN(offset64), SIZE),
	CALL(copy_file_range, FD, IN(offset64), FD, IN(offset64), SIZE, HEX32),
	CALL(splice, FD, IN(offset64), FD, IN(offset64), SIZE, NUMBER(splice_flags)),
	CALL(tee, FD, FD, SIZE, NUMBER(splice_flags)),
	CALL(vmsplice, FD, ADDR, SIZE, NUMBER(splice_flags)),

	CALL(close, FD),
	CALL(close_range, UINT, UINT, NUMBER(close_range_flags)),
	CALL(dup, FD),
	CALL(dup2, FD, FD),
	CALL(dup3, FD, FD, NUMBER(type_fd_flags)),
	CALL(pipe, OUT(type_fd_pair)),
	CALL(pipe2, OUT(type_fd_pair), NUMBER(type_fd_flags)),
	CALL(eventfd, UINT),
	CALL(eventfd2, UINT, NUMBER(eventfd_flags)),
	CALL(fcntl, FD, SWITCH(type_uint, fcntl_commands), HEX),
	CALL(ioctl, FD, SWITCH(type_hex32, ioctl_requests), HEX),
	CALL(flock, FD, NUMBER(flock_operation)),

	CALL(sync, VOID),
	CALL(syncfs, FD),
	CALL(fsync, FD),
	CALL(fdatasync, FD),
	CALL(sync_file_range, FD, INT64, INT64, NUMBER(sync_flags)),
	CALL(fallocate, FD, NUMBER(fallocate_flags), INT64, INT64),
	CALL(fadvise64, FD, INT64, SIZE, NUMBER(advice)),
	CALL(fadvise64_64, FD, INT64, INT64, NUMBER(advice)),
	CALL(readahead, FD, INT64, SIZE),
	CALL(cachestat, FD, ADDR, ADDR, HEX32),

	CALL(poll, IN_OUT_ARRAY(poll_entry, 1), UINT, INT),
	CALL(ppoll, IN_OUT_ARRAY(poll_entry, 1), UINT, IN(type_timespec), IN(type_sigset), SIZE),
	CALL(select, INT, FDS(0), FDS(0), FDS(0), IN(type_timeval)),
	CALL(_newselect, INT, FDS(0), FDS(0), FDS(0), IN(type_timeval)),
	CALL(pselect6, INT, FDS(0), FDS(0), FDS(0), IN(type_timespec), ADDR),
	CALL(epoll_create, INT),
	CALL(epoll_create1, NUMBER(epoll_flags)),
	CALL(epoll_ctl, FD, SWITCH(type_int, epoll_operations), FD, ADDR),
	CALL(epoll_wait, FD, OUT_ARRAY(epoll_entry, 2), INT, INT),
	CALL(epoll_pwait, FD, OUT_ARRAY(epoll_entry, 2), INT, INT, IN(type_sigset), SIZE),
	CALL(epoll_pwait2, FD, OUT_ARRAY(epoll_entry, 2), INT, IN(type_timespec64), IN(type_sigset),
	     SIZE),

	CALL(io_setup, UINT, ADDR),
	CALL(io_destroy, HEX),
	CALL(io_submit, HEX, LONG, ADDR),
	CALL(io_cancel, HEX, ADDR, ADDR),
	CALL(io_getevents, HEX, LONG, LONG, ADDR, IN(type_timespec)),
	CALL(io_pgetevents, HEX, LONG, LONG, ADDR, IN(type_timespec), ADDR),
	CALL(io_uring_setup, UINT, ADDR),
	CALL(io_uring_enter, FD, UINT, UINT, HEX32, ADDR, SIZE),
	CALL(io_uring_register, FD, UINT, ADDR, UINT),
	{ 0 },
};
