/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the host and its controller process say to each other. For each handle they share a mailbox
 * in memory and three sockets:
 *
 *   requests  The host sends a request, and the controller answers with one int: a result or a
 *             negative errno. One is under way at a time, and its data is in the mailbox.
 *   stop_fd   The controller sends a byte for each event, and one when the target ends. The host
 *             takes an event's byte as it continues, or as proc_wait_event() gives the event, so
 *             the socket is readable exactly when the client's way of waiting would not block.
 *   loader    The controller sends a notice of an exec or a change of code, and holds that thread
 *             until the host's watcher replies.
 */
#ifndef CONTROL_PROTOCOL_H
#define CONTROL_PROTOCOL_H

#include <stdatomic.h>
#include <sys/socket.h>

#include "base/macros.h"
#include "control/event.h"
#include "control/recording.h"
#include "control/syscall_set.h"
#include "control/trap_table.h"

enum request_kind {
	REQUEST_ATTACH,	    /* to `tid`; a stop follows */
	REQUEST_LAUNCH,	    /* the same for a child, whose exec is the first stop */
	REQUEST_WATCH,	    /* start sending notices; `addr` and `site` give the loader's hook */
	REQUEST_RESUME,	    /* `value` is PROC_RESUME_*, which need a `tid` */
	REQUEST_CONTINUE,   /* the same without an answer */
	REQUEST_NEXT,	    /* the mailbox is free for the event that waits; has no answer */
	REQUEST_SET_SIGNAL, /* to `value` */
	REQUEST_SET_SIGINFO,
	REQUEST_STEP, /* take the thread `step` over its breakpoint now */
	REQUEST_STOP,
	REQUEST_CONFIRM,   /* if the stopped target is dying, wait for its end */
	REQUEST_SET_STOPS, /* `value` is PROC_STOP_* */
	REQUEST_CHOOSE_SYSCALLS,
	REQUEST_GET_REGS,
	REQUEST_SET_REGS,   /* `value` says that the pc was chosen anew, even if it is the same */
	REQUEST_GET_REGSET, /* of the type `addr`; answers its size */
	REQUEST_SET_REGSET, /* the same, from `value` bytes */
	REQUEST_WRITE,	    /* `value` bytes at `addr` */
	REQUEST_SET_BREAKPOINT, /* leaves `replaced` in the mailbox */
	REQUEST_DELETE_BREAKPOINT,
	REQUEST_SET_WATCHPOINT,
	REQUEST_DELETE_WATCHPOINT,
	REQUEST_GUARD_UPROBE,
	REQUEST_UNGUARD_UPROBE,
	REQUEST_CHECK_BREAKPOINTS, /* brings the mailbox's failures up to date */
	REQUEST_RAISE_SEMAPHORE,
	REQUEST_LOWER_SEMAPHORE,
	REQUEST_SHARE_RECORDING, /* `value` is the id of its segment */
	REQUEST_RECORD,		 /* `value` is the mode, and `addr` the top of the main stack */
	REQUEST_ADD_PLAN,	 /* from the mailbox; plans are numbered from 1 */
	REQUEST_CLAIM_CHILD, /* of the thread `tid`; the answer carries a `struct child_files` */
	REQUEST_RELEASE	     /* `value` is 0 or PRELEASE_*; answers 1 if the target stays stopped */
};

/*
 * What the host knows of a breakpoint's address. Where the code looks as if it had a uprobe, the
 * controller answers -EADDRINUSE until the host has `checked` it against the file.
 */
struct site {
	bool checked;
	bool register_only;  /* it has a uprobe, or is shared, so only a debug register will do */
	bool expects_uprobe; /* a debug register would be better */
	bool original_known;
	code_unit original; /* the code that belongs there */
	struct movable movable;
	uint32_t plan; /* by which its hits are recorded; or 0 */
};

struct watchpoint {
	uint64_t addr;
	size_t size;
	bool reads; /* trigger it too */
};

struct request {
	enum request_kind kind;
	pid_t tid;
	uint64_t addr;
	uint32_t value;
	struct site site;
	struct watchpoint watchpoint;
	uint64_t events_seen;
	uint32_t execs; /* as of the host's last stop; an address from before an exec is refused */
	pid_t step; /* a thread that proc_bkptexec() has asked to take over its breakpoint; or 0 */
};

static inline bool request_has_answer(enum request_kind kind)
{
	return kind != REQUEST_CONTINUE && kind != REQUEST_NEXT;
}

/* What can go wrong while no request is there to fail for it. failures.c explains each. */
enum failure_kind {
	FAILURE_TRAP_LEFT,
	FAILURE_SEMAPHORE_LEFT,
	FAILURE_NOT_SET,
	FAILURE_WATCHPOINT_LOST,
	FAILURE_NO_HOOK,
	FAILURE_SIGNAL_LOST,
	FAILURE_OVERWRITTEN,
	FAILURE_UPROBE_LOST,
	FAILURE_NOT_DUPLICATED,
	FAILURE_DUPLICATED_LATE,
	FAILURE_UNREADABLE,
	FAILURE_HANDLER_LOST, /* the program's, for SIGTRAP */
	FAILURE_KINDS
};

struct failure {
	_Atomic uint64_t addr; /* of the latest */
	atomic_uint count;
};

/* A second mapping of the code at `origin`. */
struct remap {
	uint64_t addr;
	uint64_t size;
	uint64_t origin;
	bool shared;
};

#define MAX_REMAPS 1024

struct remaps {
	size_t count; /* may be more than fit */
	struct remap items[MAX_REMAPS];
};

#define MAILBOX_BYTES	(60 * KIB)
#define MAX_REGSET_SIZE (MAILBOX_BYTES / 2)

struct mailbox {
	_Atomic uint64_t event_count;  /* `event` is written first */
	_Atomic uint64_t events_taken; /* the host has copied so many */
	atomic_bool event_waits;       /* for the host to take the last, and send REQUEST_NEXT */
	struct event event;
	atomic_bool ended; /* `end_status` is written first */
	int end_status;
	struct failure failures[FAILURE_KINDS];
	struct remaps watcher_remaps; /* part of a reply to a notice */

	union {
		struct regs regs;
		code_unit replaced;
		siginfo_t siginfo;
		struct syscall_set syscalls;
		struct site_plan plan;
		unsigned char bytes[MAILBOX_BYTES];
	};

	struct shared_traps traps;
};

/* Addresses from `start` up to `end`. */
struct extent {
	uintptr_t start;
	uintptr_t end;
};

/* Why the watcher is to look at the target. One notice may have several reasons. */
enum notice_reason {
	NOTICE_HOOK = 0x01, /* the loader has called its hook */
	NOTICE_EXEC = 0x02,
	NOTICE_MISSED = 0x04,	 /* the host was stopped, and events went by without it */
	NOTICE_LOADING = 0x08,	 /* a thread has mapped a library, and makes its next call */
	NOTICE_UNMAPPED = 0x10,	 /* `range` is gone */
	NOTICE_MAPPED = 0x20,	 /* `range` is code now */
	NOTICE_PROTECTED = 0x40, /* with NOTICE_MAPPED: by mprotect() */
	NOTICE_RESCAN = 0x80	 /* for a first probe, a check, an exec or the end */
};

struct notice {
	unsigned reasons;
	struct extent range;
	uint64_t pc; /* of the system call, or 0 */
	bool wants_remaps;
};

#define MAX_MAPPERS 3

struct notice_reply {
	uint64_t hook_addr; /* after an exec; or 0 */
	code_unit hook_code;
	bool unloaded;	  /* code may have been unmapped */
	bool starting_up; /* only the loader will run until its next event */
	bool loader_busy;

	bool has_remaps;	       /* in the mailbox; the members below need this */
	bool code_replaced;	       /* something was mapped over an object */
	uint64_t mappers[MAX_MAPPERS]; /* the C library's mmap() and mprotect(), up to a 0 */
};

/* One side's ends of the sockets. */
struct sockets {
	int requests;
	int stop_fd;
	int loader;
};

#define NO_SOCKETS ((struct sockets){ -1, -1, -1 })

/* The descriptors that the host gets for a followed child, in the order in which they are sent. */
struct child_files {
	struct sockets sockets;
	int mailbox;
	int traps;
	int memory; /* /proc/PID/mem, if that could be opened; each NOTICE_EXEC brings a new one */
};

#define CHILD_FILE_COUNT (sizeof(struct child_files) / sizeof(int))
#define NO_CHILD_FILES	 ((struct child_files){ NO_SOCKETS, -1, -1, -1 })

/* Room for the descriptors that one message can carry. */
union descriptor_space {
	char bytes[CMSG_SPACE(sizeof(struct child_files))];
	size_t alignment;
};

/* What a new controller is given. It keeps nothing else of the host's memory and descriptors. */
struct controller_setup {
	struct sockets sockets;
	struct mailbox *mailbox;
	size_t page_size;
	pid_t host;
	int host_pidfd;
	int traps_fd;	    /* the trap table's file, or -1 */
	struct extent code; /* of the file that holds this library */
	struct extent tls;  /* of the calling thread */
};

/* Starts a controller, a child that only a wait with __WCLONE sees. Returns its pid or -errno. */
pid_t controller_start(const struct controller_setup *setup);

#endif
