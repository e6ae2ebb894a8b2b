/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What this libproc adds to FreeBSD's. See libproc(3). These rules hold throughout:
 *
 * - Failure is -1 or NULL. It sets errno, and proc_errmsg() explains it.
 * - Strings and `struct proc_object`s are borrowed from the handle, and last as long as it does,
 *   unless a comment says otherwise.
 * - A visitor returns 0 to go on. Any other value ends the walk and becomes the call's result.
 *   It may call back into the library.
 * - A structure that starts with `size` may grow. Set `size` to its sizeof and the rest to zero,
 *   which means the default; NULL options are all defaults. Structures that the library hands to a
 *   visitor may grow too. Enumerations and sets of flags may gain values.
 * - An `addr` is a run-time address (on a handle without a process, a link-time address), and a
 *   `file_offset` is a position in the object's file.
 */
#ifndef LIBPROC_EXT_H
#define LIBPROC_EXT_H

#include <libproc.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An address or offset that is not known. */
#define PROC_UNKNOWN (~(uint64_t)0)

/*
 * The library
 */

const char *proc_version(void);

/* Explains this thread's last failure in a sentence, which lasts until its next call. */
const char *proc_errmsg(void);

/* The log says which file was chosen for each object, and why others were not. NULL ends it. */
typedef void proc_log_f(void *arg, const char *line);
void proc_set_log(proc_log_f *log, void *arg);

/* Limits the memory kept for objects that no handle uses. Returns the old limit. */
size_t proc_set_cache_limit(size_t bytes);

/*
 * Opening a handle. proc_free() closes it.
 */

/* Pin each object, but index it only once it has been asked several questions. */
#define PATTACH_LAZY 0x100

/* Reports a download; `total` is 0 while unknown. A result other than 0 gives the file up. */
typedef int proc_progress_f(void *arg, const char *path, uint64_t done, uint64_t total);

struct proc_options {
	size_t size;
	int flags;		       /* PATTACH_* */
	unsigned debuginfod_seconds;   /* time allowed for downloads; 0 keeps debuginfod off */
	const char *const *debug_dirs; /* searched before /usr/lib/debug; ends with NULL */
	proc_progress_f *progress;
	void *progress_arg;

	/* For proc_open_file() */
	const char *sysroot;
	const char *library_path;	    /* in place of LD_LIBRARY_PATH */
	const char *const *extra_libraries; /* as given to dlopen(); ends with NULL */
};

/* proc_attach() and proc_create(), with options. */
struct proc_handle *proc_open_pid(pid_t pid, const struct proc_options *options);
struct proc_handle *proc_open_command(const char *file, char *const *argv, char *const *envp,
				      proc_child_func prepare, void *arg,
				      const struct proc_options *options);

/* Handles without a process: a file and the libraries it would load, or one build's debug data. */
struct proc_handle *proc_open_file(const char *path, const struct proc_options *options);
struct proc_handle *proc_open_build_id(const char *hex, const struct proc_options *options);

/*
 * Objects and their symbols
 */

#define PROC_OBJECT_PROGRAM 0x01
#define PROC_OBJECT_DELETED 0x02 /* `path` named it once, and no longer does */
#define PROC_OBJECT_MISSING 0x04 /* a library that proc_open_file() could not find */
#define PROC_OBJECT_JIT	    0x08 /* generated code; `path` is its perf map */

struct proc_object {
	const char *path;
	const char *name;	  /* the last part of `path` */
	const char *soname;	  /* or NULL */
	const char *build_id;	  /* in hexadecimal, or NULL */
	const char *debug_path;	  /* its separate debug file, or NULL */
	const char *symbols_from; /* its sources of names, with commas between; NULL if none */
	const char *problem;	  /* why names are missing, or NULL */
	uint64_t addr;		  /* of its lowest mapping */
	uint64_t size;		  /* from there to the end of its highest */
	uint64_t bias;		  /* run-time less link-time address */
	unsigned lmid;		  /* the link-map namespace; 0 is the base */
	unsigned flags;		  /* PROC_OBJECT_* */
};

/* Visits the objects in the loader's order. One loaded copy always has the same pointer. */
typedef int proc_object_f(void *arg, const struct proc_object *object);
int proc_visit_objects(struct proc_handle *handle, proc_object_f *visit, void *arg);

/* Finds an object as proc_name2map() does. */
const struct proc_object *proc_find_object(struct proc_handle *handle, const char *name);

/* Gives the address at which a byte of an object's file is loaded. */
int proc_offset2addr(struct proc_handle *handle, const struct proc_object *object,
		     uint64_t file_offset, uint64_t *addr);

struct proc_symbol {
	const char *name;    /* raw; lasts for the visit only */
	const char *version; /* or NULL; lasts for the visit only */
	bool obsolete;	     /* the version is not the default one */
	GElf_Sym sym;
};

enum proc_order {
	PROC_AS_STORED, /* builds no index; a symbol comes once for each table that has it */
	PROC_BY_ADDR	/* each symbol once, the preferred alias first */
};

typedef int proc_symbol_f(void *arg, const struct proc_symbol *symbol);
int proc_visit_symbols(struct proc_handle *handle, const struct proc_object *object,
		       enum proc_order order, proc_symbol_f *visit, void *arg);

/*
 * Mappings, and the auxiliary vector
 */

struct proc_mapping {
	size_t size;
	const struct proc_object *object; /* of which it is a part, or NULL */
	uint64_t addr;
	uint64_t length;
	uint64_t file_offset; /* of `addr`; PROC_UNKNOWN in anonymous memory */
	uint64_t device;      /* these two number the object's file, or else the mapped one, */
	uint64_t inode;	      /* as /proc/PID/maps does; 0 if there is none */
	unsigned flags;	      /* MA_* */
};

/* Describes the mapping that proc_addr2map() gives. Set `size` first. */
int proc_get_mapping(struct proc_handle *handle, uint64_t addr, struct proc_mapping *mapping);

/* Writes a path by which the kernel can open that file now, even in a container or if deleted. */
int proc_mapping_path(struct proc_handle *handle, uint64_t addr, char *path, size_t size);

/* Stores at most `max` entries, without the last AT_NULL, and returns how many there are. */
ssize_t proc_get_auxv(struct proc_handle *handle, GElf_auxv_t *entries, size_t max);

/* Gives the value of one entry, such as AT_ENTRY. */
int proc_get_auxval(struct proc_handle *handle, uint64_t type, uint64_t *value);

/*
 * FreeBSD's lookups, with options. Each returns what the call that it is named after does.
 */

/* In place of an object's name, in any call. A call that needs one object takes the first. */
#define PROC_THE_PROGRAM  ((const char *)2)
#define PROC_THE_LOADER	  ((const char *)1)
#define PROC_EVERY_OBJECT ((const char *)-1)

#define PROC_LOOKUP_IN_NAMESPACE  0x01 /* look in namespace `lmid` alone */
#define PROC_LOOKUP_FOLLOW_IFUNCS 0x02 /* give the chosen implementation, or leave the name out */

struct proc_lookup_options {
	size_t size;
	uint64_t lmid;
	unsigned flags; /* PROC_LOOKUP_* */
};

prmap_t *proc_name2map_opts(struct proc_handle *handle, const char *object,
			    const struct proc_lookup_options *options);
int proc_name2sym_opts(struct proc_handle *handle, const char *object, const char *symbol,
		       const struct proc_lookup_options *options, GElf_Sym *sym, prsyminfo_t *info);
int proc_iter_symbyaddr_opts(struct proc_handle *handle, const char *object, int table, int mask,
			     const struct proc_lookup_options *options, proc_sym_f *visit,
			     void *arg);

/* proc_addr2sym(), which also fills `info` as proc_name2sym() does. */
int proc_addr2sym_info(struct proc_handle *handle, uintptr_t addr, char *name, size_t size,
		       GElf_Sym *sym, prsyminfo_t *info);

/*
 * Addresses to names
 */

struct proc_addr {
	uint64_t addr;
	bool is_return; /* look one byte earlier, inside the call */
};

enum proc_reason {
	PROC_NAMED,
	PROC_UNMAPPED,	 /* no object lies there */
	PROC_UNREADABLE, /* the object's file could not be read */
	PROC_NO_SYMBOLS, /* the object has none */
	PROC_NOT_COVERED /* none of its symbols covers the address */
};

struct proc_location {
	const struct proc_object *object; /* NULL if unmapped */
	const char *name;		  /* raw; NULL unless PROC_NAMED */
	const char *demangled;		  /* `name` itself if that is not mangled */
	uint64_t start;			  /* of the symbol or unnamed function, or PROC_UNKNOWN */
	uint64_t size;
	uint64_t offset;      /* of the address, from `start` */
	uint64_t file_offset; /* of the address, or PROC_UNKNOWN */
	enum proc_reason reason;
	unsigned type; /* STT_* */
};

/* Fills one location for each address. `location_size` is sizeof(struct proc_location). */
int proc_symbolize(struct proc_handle *handle, const struct proc_addr *addrs, size_t count,
		   struct proc_location *locations, size_t location_size);

struct proc_source {
	const char *function; /* demangled, or NULL */
	const char *file;     /* or NULL */
	unsigned line;	      /* or 0 */
	unsigned column;      /* or 0 */
};

/*
 * Gives the source position of an address, then that of each call through which it was inlined.
 * Stores at most `max`, and returns how many there are: 0 without debug data. `source_size` is
 * sizeof(struct proc_source).
 */
ssize_t proc_addr2source(struct proc_handle *handle, struct proc_addr addr,
			 struct proc_source *chain, size_t max, size_t source_size);

/*
 * Names to probe sites
 */

enum proc_site_kind {
	PROC_SITE_FUNCTION,
	PROC_SITE_CLONE,      /* a compiler's copy, whose arguments may differ */
	PROC_SITE_INLINE,     /* a place where the function was inlined */
	PROC_SITE_IFUNC,      /* the implementation that this process chose */
	PROC_SITE_UNRESOLVED, /* an indirect function with no choice known; it has no address */
	PROC_SITE_PLT,
	PROC_SITE_USDT
};

/* The strings of a site last for the visit only. */
struct proc_site {
	const struct proc_object *object; /* for PROC_SITE_IFUNC, wherever the choice lies */
	const char *path;      /* by which the kernel can open the object's file, or NULL */
	const char *name;      /* raw; the preferred one among those that matched */
	const char *demangled; /* `name` itself if that is not mangled */
	const char *version;   /* or NULL */
	uint64_t addr;	       /* these two are PROC_UNKNOWN for PROC_SITE_UNRESOLVED */
	uint64_t file_offset;
	enum proc_site_kind kind;
	bool is_return;	       /* the probe ended in ":return"; `addr` is still the entry */
	const char *no_return; /* why its return cannot be probed safely, or NULL if it can */

	/* For PROC_SITE_UNRESOLVED: the resolver, which will return the choice. Otherwise 0. */
	uint64_t resolver_addr;

	/* For PROC_SITE_USDT */
	const char *provider;
	const char *args;		/* as the note has them, such as "-4@%edi 8@16(%rsp)" */
	uint64_t semaphore_addr;	/* or 0 */
	uint64_t semaphore_file_offset; /* or 0 */

	/*
	 * For PROC_SITE_UNRESOLVED: the value of a variable that the loader set to the function, or
	 * 0. It is the choice unless the program has changed that variable. Since 1.1.
	 */
	uint64_t presumed_addr;
};

#define PROC_RESOLVE_NO_PREFIX 0x01 /* `libz` does not mean libzstd */

struct proc_resolve_options {
	size_t size;
	const char *from;		/* answer: what does this object's reference bind to? */
	const struct proc_object *only; /* look in this object alone */
	uint64_t flags;			/* PROC_RESOLVE_* */
};

/*
 * Visits each site of a probe, each address once. A malformed probe is EINVAL, a module that
 * matches nothing is ENXIO, and a function that matches nothing is ENOENT.
 */
typedef int proc_site_f(void *arg, const struct proc_site *site);
int proc_resolve(struct proc_handle *handle, const char *probe,
		 const struct proc_resolve_options *options, proc_site_f *visit, void *arg);

/*
 * Control
 */

/* Returns a descriptor, owned by the handle, that is readable when a stop or the end is due. */
int proc_event_fd(struct proc_handle *handle);

/* Asks a running target to stop. proc_wstatus() then reports PR_REQUESTED, or an earlier stop. */
int proc_stop(struct proc_handle *handle);

/* Stores at most `max` thread ids, and returns how many there are. */
ssize_t proc_threads(struct proc_handle *handle, pid_t *tids, size_t max);

/* Returns the thread that caused the stop. */
pid_t proc_stopped_thread(struct proc_handle *handle);

#define PROC_MAX_REGS 64

struct proc_regs {
	uint64_t pc;
	uint64_t sp;
	uint64_t flags;
	uint64_t known;		       /* bit N is set if dwarf[N] holds a register */
	uint64_t dwarf[PROC_MAX_REGS]; /* by the DWARF numbers of the target's processor */
};

/*
 * A `tid` of 0 is the thread that caused the stop. At a breakpoint, `pc` is the breakpoint's own
 * address, with no need for proc_bkptregadj(). In a write, `pc` and `sp` outrank `dwarf`.
 */
int proc_get_regs(struct proc_handle *handle, pid_t tid, struct proc_regs *regs);
int proc_set_regs(struct proc_handle *handle, pid_t tid, const struct proc_regs *regs);

/* Writes even to read-only pages. Breakpoints stay set. Returns the number of bytes written. */
ssize_t proc_write(struct proc_handle *handle, const void *buffer, size_t size, uint64_t addr);

/*
 * Announces a kernel uprobe that the caller is about to place. If the target copies or moves that
 * code, the uprobe's trap no longer kills it, but stops it as a breakpoint at `addr` does.
 */
int proc_guard_uprobe(struct proc_handle *handle, uint64_t addr);

/* Takes that back. Call it before the uprobe is removed, or if it could not be placed. */
int proc_unguard_uprobe(struct proc_handle *handle, uint64_t addr);

/* Fails once for each kind of mishap, such as lost hits, that the breakpoints have had. */
int proc_check_breakpoints(struct proc_handle *handle);

/*
 * Add one to a USDT semaphore, and take it back. What is still raised is lowered in a forked child,
 * at the detach and at the caller's death, and forgotten at an exec or a dlclose().
 */
int proc_raise_semaphore(struct proc_handle *handle, uint64_t addr);
int proc_lower_semaphore(struct proc_handle *handle, uint64_t addr);

#define PROC_MAX_ARGS 6

struct proc_call {
	uint64_t args[PROC_MAX_ARGS]; /* the first integer arguments, by the C calling convention */
	uint64_t return_addr;
	uint64_t return_sp; /* the stack pointer once it has returned */
};

/* Describes the call of a thread that has stopped at a function's first instruction. */
int proc_get_call(struct proc_handle *handle, struct proc_call *call);

struct proc_usdt_arg {
	int64_t value;
	int error; /* 0, or the errno that says why there is no value */
};

/* Evaluates a USDT site's `args` at the stop. Stores at most `max`; returns how many there are. */
ssize_t proc_get_usdt_args(struct proc_handle *handle, const char *args,
			   struct proc_usdt_arg *values, size_t max);

#define PROC_STOP_SYSENTRY 0x01
#define PROC_STOP_SYSEXIT  0x02

/* Chooses the optional stops, PROC_STOP_*. Their pr_what is the system call's number. */
int proc_set_stops(struct proc_handle *handle, unsigned stops);

struct proc_syscall {
	long number;
	uint64_t args[PROC_MAX_ARGS];
	int64_t result; /* at PR_SYSEXIT; an error is its negative errno */
	bool new_image; /* this is the end of an exec, which has dropped all breakpoints */
};

/* Describes the system call of a PR_SYSENTRY or PR_SYSEXIT stop. */
int proc_get_syscall(struct proc_handle *handle, struct proc_syscall *call);

/* Any program can call any ABI of the kernel, as 64-bit code does with `int $0x80`. */
enum proc_abi {
	PROC_ABI_X86_64,
	PROC_ABI_I386,
	PROC_ABI_X32
};

struct proc_syscall_id {
	enum proc_abi abi;
	long number;	  /* within that ABI, so without the bit that marks x32 */
	const char *name; /* NULL if the call is newer than the library */
};

/* Tells which call the stop is at. `id_size` is sizeof(struct proc_syscall_id). */
int proc_get_syscall_id(struct proc_handle *handle, struct proc_syscall_id *id, size_t id_size);

/*
 * Name a system call. The first goes by the program's ABI, except for the number of the call at
 * which the target is stopped. Each ABI's numbers lie below PROC_MAX_SYSCALLS.
 */
#define PROC_MAX_SYSCALLS 1024
const char *proc_syscall_name(struct proc_handle *handle, long number);
const char *proc_abi_syscall_name(enum proc_abi abi, long number);

/*
 * Stacks
 */

enum proc_stack_end {
	PROC_STACK_COMPLETE,
	PROC_STACK_TRUNCATED,  /* there are more than `max` frames */
	PROC_STACK_UNREADABLE, /* it leads into memory that cannot be read */
	PROC_STACK_NO_RULE,    /* neither unwind data nor a frame pointer leads on */
	PROC_STACK_DAMAGED     /* it loops, or returns to something that is not code */
};

/* Walks a stopped thread's stack, innermost frame first. Returns the frames stored. */
ssize_t proc_unwind(struct proc_handle *handle, pid_t tid, struct proc_addr *frames, size_t max,
		    enum proc_stack_end *end);

#ifdef __cplusplus
}
#endif

#endif
