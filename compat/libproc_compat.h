/* SPDX-License-Identifier: BSD-2-Clause */
/* The Solaris spellings of libproc that libdtrace uses. See libproc_compat(3). */
#ifndef LIBPROC_COMPAT_H
#define LIBPROC_COMPAT_H

#include <errno.h>
#include <libproc_compat_types.h>
#include <libproc_ext.h>
#include <string.h>

#define PR_LMID_EVERY 0
#ifndef LM_ID_BASE /* <dlfcn.h> has the same */
#define LM_ID_BASE 0
#endif

#ifndef PR_OBJ_EXEC
#define PR_OBJ_EXEC PROC_THE_PROGRAM
#endif
#ifndef PR_OBJ_LDSO
#define PR_OBJ_LDSO PROC_THE_LOADER
#endif
#ifndef PR_OBJ_EVERY
#define PR_OBJ_EVERY PROC_EVERY_OBJECT
#endif

#ifndef PRCSIG /* the flags of Psetrun() */
#define PRCSIG	 0x01
#define PRCFAULT 0x02
#define PRSTEP	 0x04
#endif
#ifndef FLTTRACE
#define FLTTRACE PROC_FAULT_STEP
#endif

#define PGRAB_RDONLY PATTACH_RDONLY
#define PGRAB_FORCE  PATTACH_FORCE

#define Paddr_to_map	      proc_addr2map
#define Pcreate_error	      strerror
#define Pdelbkpt	      proc_bkptdel
#define Pgrab_error	      strerror
#define Plmid_to_map	      proc_compat_lmid_to_map
#define Plookup_by_addr	      proc_addr2sym
#define Pname_to_map	      proc_name2map
#define Pobject_iter	      proc_iter_objs
#define Pobject_iter_resolved proc_iter_objs
#define Pobjname	      proc_objname
#define Prd_agent	      proc_rdagent
#define Pread		      proc_read
#define Prelease	      proc_detach
#define Psetbkpt	      proc_bkptset
#define Psetflags	      proc_setflags
#define Psetrun		      proc_compat_set_run
#define Pstate		      proc_state
#define Psymbol_iter_by_addr  proc_compat_iter_by_addr
#define Psymbol_iter_by_lmid  proc_compat_iter_by_lmid
#define Punsetflags	      proc_clearflags
#define Pupdate_maps	      proc_updatesyms
#define Pupdate_syms	      proc_updatesyms
#define Pxecbkpt	      proc_bkptexec
#define Pxlookup_by_addr      proc_addr2sym_info
#define Pxlookup_by_name      proc_compat_lookup_by_name

/*
 * A signal of 0 leaves the thread the signal at which it has stopped, and PRCSIG takes that away.
 * There are no faults to clear.
 */
static inline int proc_compat_set_run(struct proc_handle *handle, int signal, int flags)
{
	if ((signal != 0 || (flags & PRCSIG) != 0) && proc_set_signal(handle, 0, signal) < 0)
		return -1;
	return (flags & PRSTEP) != 0 ? proc_resume(handle, 0, PROC_RESUME_STEP)
				     : proc_continue(handle);
}

/*
 * A number that cannot be an id means every namespace. Solaris's own PR_LMID_EVERY is -1, and
 * FreeBSD's dt_pid.c passes whatever was on its stack.
 */
static inline struct proc_lookup_options proc_compat_options(int64_t lmid)
{
	struct proc_lookup_options options;
	memset(&options, 0, sizeof(options));
	options.size = sizeof(options);
	options.flags = PROC_LOOKUP_FOLLOW_IFUNCS;
	if (lmid > PR_LMID_EVERY && lmid <= UINT16_MAX) {
		options.flags |= PROC_LOOKUP_IN_NAMESPACE;
		options.lmid = (uint64_t)lmid;
	}
	return options;
}

static inline prmap_t *proc_compat_lmid_to_map(struct proc_handle *handle, int64_t lmid,
					       const char *object)
{
	struct proc_lookup_options options = proc_compat_options(lmid);
	return proc_name2map_opts(handle, object, &options);
}

static inline int proc_compat_lookup_by_name(struct proc_handle *handle, int64_t lmid,
					     const char *object, const char *name, GElf_Sym *sym,
					     prsyminfo_t *info)
{
	struct proc_lookup_options options = proc_compat_options(lmid);
	return proc_name2sym_opts(handle, object, name, &options, sym, info);
}

static inline int proc_compat_iter_by_lmid(struct proc_handle *handle, int64_t lmid,
					   const char *object, int table, int mask,
					   proc_sym_f *visit, void *arg)
{
	struct proc_lookup_options options = proc_compat_options(lmid);
	return proc_iter_symbyaddr_opts(handle, object, table, mask, &options, visit, arg);
}

static inline int proc_compat_iter_by_addr(struct proc_handle *handle, const char *object,
					   int table, int mask, proc_sym_f *visit, void *arg)
{
	return proc_compat_iter_by_lmid(handle, PR_LMID_EVERY, object, table, mask, visit, arg);
}

/* A consumer may have an Lmid_t of its own, so the result's size is passed along. */
#define Plmid(P, addr, lmid) proc_compat_lmid(P, addr, lmid, sizeof(*(lmid)))

static inline int proc_compat_lmid(struct proc_handle *handle, uintptr_t addr, void *lmid,
				   size_t size)
{
	struct proc_addr wanted = { addr, false };
	struct proc_location location;
	if (proc_symbolize(handle, &wanted, 1, &location, sizeof(location)) != 0)
		return -1;
	if (location.object == NULL) {
		errno = ENOENT;
		return -1;
	}

	uint32_t narrow = location.object->lmid;
	uint64_t wide = narrow;
	if (size == sizeof(wide))
		memcpy(lmid, &wide, size);
	else
		memcpy(lmid, &narrow, size < sizeof(narrow) ? size : sizeof(narrow));
	return 0;
}

/*
 * Our dictionaries are GNU libctf's, and would crash Sun's libctf, so a caller of that one gets
 * NULL. The type ctf_file_t tells the two apart: GNU's is `struct ctf_dict`. libdtrace includes its
 * libctf after this header, so the test has to be made at the call, where the name may also be
 * undeclared. A parameter `int (ctf_file_t)` allows for both: it is a function that takes a
 * ctf_file_t if there is such a type, and otherwise an int with that name.
 */
static inline void *proc_compat_no_ctf(const struct proc_handle *handle, const char *object)
{
	(void)handle;
	(void)object;
	errno = ENOTSUP;
	return NULL;
}

#ifdef __cplusplus

extern "C++" {
template <typename Dict>
inline Dict *proc_compat_ctf(proc_handle *handle, const char *object, void (*)(int(Dict)))
{
	return static_cast<Dict *>(proc_compat_no_ctf(handle, object));
}

inline ctf_dict *proc_compat_ctf(proc_handle *handle, const char *object, void (*)(int(ctf_dict)))
{
	return proc_name2ctf(handle, object);
}

inline ctf_dict *proc_compat_ctf(proc_handle *handle, const char *object, void (*)(int))
{
	return proc_name2ctf(handle, object);
}
}

#define Pname_to_ctf(P, object)                                                                    \
	proc_compat_ctf(P, object, static_cast<void (*)(int(ctf_file_t))>(NULL))

#else

#define PROC_COMPAT_CTF_IS(parameter)                                                              \
	__builtin_types_compatible_p(void(int(ctf_file_t)), void(parameter))
#define Pname_to_ctf                                                                               \
	__builtin_choose_expr(PROC_COMPAT_CTF_IS(int(struct ctf_dict)) || PROC_COMPAT_CTF_IS(int), \
			      proc_name2ctf, proc_compat_no_ctf)

#endif

#endif
