/* SPDX-License-Identifier: BSD-2-Clause */
/* Following the run-time loader of a process: FreeBSD's librtld_db interface. See rtld_db(3). */
#ifndef RTLD_DB_H
#define RTLD_DB_H

#include <limits.h>
#include <linux/limits.h> /* PATH_MAX, which <limits.h> hides in strict C */
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RD_VERSION 1

struct proc;
struct proc_handle;
typedef struct rd_agent rd_agent_t;

typedef enum {
	RD_OK,
	RD_ERR,
	RD_DBERR,
	RD_NOCAPAB,
	RD_NODYNAM,
	RD_NOBASE,
	RD_NOMAPS
} rd_err_e;

typedef enum {
	RD_NONE,
	RD_PREINIT,
	RD_POSTINIT,
	RD_DLACTIVITY
} rd_event_e;

typedef enum {
	RD_NOSTATE,
	RD_CONSISTENT,
	RD_ADD,
	RD_DELETE
} rd_state_e;

typedef enum {
	RD_NOTIFY_BPT,
	RD_NOTIFY_AUTOBPT,
	RD_NOTIFY_SYSCALL
} rd_notify_e;

typedef enum {
	RD_RESOLVE_NONE,
	RD_RESOLVE_STEP,
	RD_RESOLVE_TARGET,
	RD_RESOLVE_TARGET_STEP
} rd_skip_e;

typedef struct rd_notify {
	rd_notify_e type;
	union {
		uintptr_t bptaddr;
		long syscallno;
	} u;
} rd_notify_t;

typedef struct rd_event_msg {
	rd_event_e type;
	union {
		rd_state_e state;
	} u;
} rd_event_msg_t;

#define RD_RDL_R 1
#define RD_RDL_W 2
#define RD_RDL_X 4

/* Declared out here so that C++ sees the names without a qualifier, as C does. */
enum rd_loadobj_type {
	RDL_TYPE_NONE,
	RDL_TYPE_DEF,
	RDL_TYPE_VNODE,
	RDL_TYPE_SWAP,
	RDL_TYPE_DEV,
	RDL_TYPE_UNKNOWN = 255
};

typedef struct rd_loadobj {
	uintptr_t rdl_saddr;
	uintptr_t rdl_eaddr;
	uint32_t rdl_offset; /* from the object's lowest mapping */
	uint8_t rdl_prot;    /* RD_RDL_* */
	enum rd_loadobj_type rdl_type;
	unsigned char rdl_path[PATH_MAX];
} rd_loadobj_t;

#define RD_FLG_PI_PLTBOUND 1

typedef struct rd_plt_info {
	rd_skip_e pi_skip_method;
	long pi_nstep;
	uintptr_t pi_target;
	uintptr_t pi_baddr;
	unsigned pi_flags;
} rd_plt_info_t;

typedef int rl_iter_f(const rd_loadobj_t *mapping, void *arg);

rd_err_e rd_init(int version);
rd_agent_t *rd_new(struct proc_handle *handle);
void rd_delete(rd_agent_t *agent);
rd_err_e rd_reset(rd_agent_t *agent);
const char *rd_errstr(rd_err_e error);
void rd_log(int on);

rd_err_e rd_event_enable(rd_agent_t *agent, int on);
rd_err_e rd_event_addr(rd_agent_t *agent, rd_event_e event, rd_notify_t *notify);
rd_err_e rd_event_getmsg(rd_agent_t *agent, rd_event_msg_t *message);

rd_err_e rd_loadobj_iter(rd_agent_t *agent, rl_iter_f *visit, void *arg);
rd_err_e rd_objpad_enable(rd_agent_t *agent, size_t padding);
rd_err_e rd_plt_resolution(rd_agent_t *agent, uintptr_t pc, struct proc *thread, uintptr_t plt_base,
			   rd_plt_info_t *info);

#ifdef __cplusplus
}
#endif

#endif
