/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the host and its controller process say to each other. They share a mailbox in memory and
 * three sockets:
 *
 *   requests  The host sends a request, and the controller answers with one int: a result or a
 *             negative errno. The host has one under way at a time, and its data is in the mailbox.
 *   bell      The controller sends a byte for each stop, and one for the end. The host takes a
 *             stop's byte as it continues, so the socket is readable while no wait would block.
 *   loader    The controller sends a notice of a loader event or an exec, and holds that thread
 *             until the host's watcher replies.
 */
#ifndef CONTROL_PROTOCOL_H
#define CONTROL_PROTOCOL_H

#include <stdatomic.h>

#include "arch/regs.h"
#include "base/macros.h"

enum request_kind {
	REQUEST_ATTACH,	  /* to `tid`; a stop follows */
	REQUEST_LAUNCH,	  /* the same for a child, whose exec is the first stop */
	REQUEST_WATCH,	  /* start sending notices; `addr` is the loader's hook, or 0 */
	REQUEST_CONTINUE, /* has no answer */
	REQUEST_STEP,	  /* take the stopped thread over its breakpoint now */
	REQUEST_STOP,
	REQUEST_CONFIRM,   /* if the stopped target is dying, wait for its end */
	REQUEST_SET_STOPS, /* `value` is PROC_STOP_* */
	REQUEST_GET_REGS,
	REQUEST_SET_REGS, /* `value` says that the pc was chosen anew, even if it is the same */
	REQUEST_READ,	  /* `value` bytes at `addr` */
	REQUEST_WRITE,
	REQUEST_SET_BREAKPOINT, /* answers with the byte that it replaced */
	REQUEST_DELETE_BREAKPOINT,
	REQUEST_RAISE_SEMAPHORE,
	REQUEST_LOWER_SEMAPHORE,
	REQUEST_RELEASE /* `value` is 0 or PRELEASE_*; answers 1 if the target stays stopped */
};

struct request {
	enum request_kind kind;
	pid_t tid;
	uint64_t addr;
	uint32_t value;
	uint32_t execs; /* as of the host's last stop; an address from before an exec is refused */
	bool step;	/* the client has asked to step the stopped thread */
};

struct stop {
	lwpstatus_t status;
	int wait_status;
	pid_t tid;
	uint32_t execs;
	struct regs regs; /* at a breakpoint, the pc is the breakpoint's address */
	struct proc_syscall call;
	struct proc_syscall_id call_id; /* its name is static, so valid on both sides */
};

#define MAILBOX_BYTES (60 * KIB)

struct mailbox {
	atomic_uint stops; /* counts them; `stop` is written first */
	struct stop stop;
	atomic_bool ended; /* `end_status` is written first */
	int end_status;

	union {
		struct regs regs;
		unsigned char bytes[MAILBOX_BYTES];
	};
};

enum notice {
	NOTICE_HOOK,
	NOTICE_EXEC,
	NOTICE_MISSED /* the host was stopped, and events went by without it */
};

struct notice_reply {
	uint64_t hook_addr;   /* after an exec; or 0 */
	uint32_t unloaded;    /* not 0 if code may have been unmapped */
	uint32_t starting_up; /* not 0 if only the loader will run until its next event */
};

/* One side's ends of the sockets. */
struct sockets {
	int requests;
	int bell;
	int loader;
};

/* Addresses from `start` up to `end`. */
struct extent {
	uintptr_t start;
	uintptr_t end;
};

/* All that the controller keeps of its host. */
struct inheritance {
	struct sockets sockets;
	struct mailbox *mailbox;
	pid_t host;
	int host_pidfd;
	struct extent code; /* of the file that holds this library */
	struct extent tls;  /* of the calling thread */
};

/* Starts a controller, a child that only a wait with __WCLONE sees. Returns its pid or -errno. */
pid_t controller_start(const struct inheritance *inheritance);

#endif
