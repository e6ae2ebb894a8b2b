/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Inspecting and controlling a process: FreeBSD's libproc interface. See libproc(3).
 * Every call works from any thread, and every failure sets errno.
 */
#ifndef LIBPROC_H
#define LIBPROC_H

#include <gelf.h>
#include <limits.h>
#include <rtld_db.h>

#ifdef LIBPROC_COMPAT /* from `pkg-config --cflags libproc-compat` */
#include <libproc_compat_types.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* States */
#define PS_IDLE	  1
#define PS_STOP	  2
#define PS_RUN	  3
#define PS_UNDEAD 4
#define PS_DEAD	  5
#define PS_LOST	  6

/* Flags of proc_attach() */
#define PATTACH_FORCE  0x01
#define PATTACH_RDONLY 0x02
#define PATTACH_NOSTOP 0x04

/* Reasons for proc_detach() */
#define PRELEASE_HANG 1
#define PRELEASE_KILL 2

/* Bits of pr_mflags */
#define MA_READ	      0x01
#define MA_WRITE      0x02
#define MA_EXEC	      0x04
#define MA_COW	      0x08
#define MA_NEEDS_COPY 0x10
#define MA_NOCOREDUMP 0x20

/* Tables and masks of proc_iter_symbyaddr() */
#define PR_SYMTAB 1
#define PR_DYNSYM 2

#define BIND_LOCAL   0x0001
#define BIND_GLOBAL  0x0002
#define BIND_WEAK    0x0004
#define BIND_ANY     (BIND_LOCAL | BIND_GLOBAL | BIND_WEAK)
#define TYPE_NOTYPE  0x0100
#define TYPE_OBJECT  0x0200
#define TYPE_FUNC    0x0400
#define TYPE_SECTION 0x0800
#define TYPE_FILE    0x1000
#define TYPE_ANY     (TYPE_NOTYPE | TYPE_OBJECT | TYPE_FUNC | TYPE_SECTION | TYPE_FILE)

/* Values of pr_why, and the pr_what of a breakpoint */
#define PR_REQUESTED 1
#define PR_FAULTED   2
#define PR_SYSENTRY  3
#define PR_SYSEXIT   4
#define PR_SIGNALLED 5
#define FLTBPT	     (-1)

/* Results of proc_getmodel() */
#define PR_MODEL_ILP32 1
#define PR_MODEL_LP64  2

#ifndef SIG2STR_MAX
#define SIG2STR_MAX 8
#endif

struct ctf_dict;
struct proc_handle;

typedef struct prmap {
	uintptr_t pr_vaddr;
	size_t pr_size;
	size_t pr_offset; /* from the object's lowest mapping; not a file offset */
	char pr_mapname[PATH_MAX];
	uint8_t pr_mflags;
} prmap_t;

typedef struct prsyminfo {
	unsigned prs_lmid; /* the link-map namespace */
	unsigned prs_id;   /* the symbol's index, as libctf expects it */
} prsyminfo_t;

typedef struct lwpstatus {
	int pr_why;
	int pr_what;
} lwpstatus_t;

/* Where <sys/ucontext.h> has its own REG_PC or REG_SP (not on x86), include only one of the two. */
typedef enum {
	REG_PC,
	REG_SP,
	REG_RVAL1,
	REG_RVAL2
} proc_reg_t;

typedef int proc_map_f(void *arg, const prmap_t *map, const char *name);
typedef int proc_sym_f(void *arg, const GElf_Sym *sym, const char *name);
typedef void (*proc_child_func)(void *arg);

/* Handles. The int results are 0 or a positive errno. */
int proc_attach(pid_t pid, int flags, struct proc_handle **handle);
/* Despite its type, `prepare` is the function itself: (proc_child_func *)function. */
int proc_create(const char *file, char *const *argv, char *const *envp, proc_child_func *prepare,
		void *arg, struct proc_handle **handle);
int proc_detach(struct proc_handle *handle, int reason);
void proc_free(struct proc_handle *handle);
int proc_setflags(struct proc_handle *handle, int mask);
int proc_clearflags(struct proc_handle *handle, int mask);

/* State. From here on, failure is -1 or NULL unless noted. */
pid_t proc_getpid(struct proc_handle *handle);
int proc_getflags(struct proc_handle *handle);
int proc_getmodel(struct proc_handle *handle);
int proc_state(struct proc_handle *handle);
int proc_continue(struct proc_handle *handle);
int proc_wstatus(struct proc_handle *handle);
int proc_getwstat(struct proc_handle *handle);
const lwpstatus_t *proc_getlwpstatus(struct proc_handle *handle);
char *proc_signame(int signal, char *name, size_t size);

/* Memory, registers and breakpoints */
int proc_read(struct proc_handle *handle, void *buffer, size_t size, size_t addr);
int proc_regget(struct proc_handle *handle, proc_reg_t reg, unsigned long *value);
int proc_regset(struct proc_handle *handle, proc_reg_t reg, unsigned long value);
int proc_bkptset(struct proc_handle *handle, uintptr_t addr, unsigned long *saved);
int proc_bkptdel(struct proc_handle *handle, uintptr_t addr, unsigned long saved);
int proc_bkptexec(struct proc_handle *handle, unsigned long saved);
void proc_bkptregadj(unsigned long *pc);

/* Objects. What these return belongs to the handle, and lasts as long as it does. */
prmap_t *proc_addr2map(struct proc_handle *handle, uintptr_t addr);
prmap_t *proc_name2map(struct proc_handle *handle, const char *object);
char *proc_objname(struct proc_handle *handle, uintptr_t addr, char *path, size_t size);
int proc_iter_objs(struct proc_handle *handle, proc_map_f *visit, void *arg);
struct ctf_dict *proc_name2ctf(struct proc_handle *handle, const char *object);
rd_agent_t *proc_rdagent(struct proc_handle *handle);
void proc_updatesyms(struct proc_handle *handle);

/* Symbols. The two lookups give -1 if there is no such object, and ENOENT if it has no match. */
int proc_addr2sym(struct proc_handle *handle, uintptr_t addr, char *name, size_t size,
		  GElf_Sym *sym);
int proc_name2sym(struct proc_handle *handle, const char *object, const char *symbol, GElf_Sym *sym,
		  prsyminfo_t *info);
int proc_iter_symbyaddr(struct proc_handle *handle, const char *object, int table, int mask,
			proc_sym_f *visit, void *arg);

#ifdef __cplusplus
}
#endif

#endif
