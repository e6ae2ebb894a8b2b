/* SPDX-License-Identifier: BSD-2-Clause */
/* The Solaris spellings of libproc that libdtrace uses. See libproc_compat(3). */
#ifndef LIBPROC_COMPAT_H
#define LIBPROC_COMPAT_H

#include <errno.h>
#include <libproc_ext.h>
#include <string.h>

#define ps_prochandle proc_handle

#define PR_LMID_EVERY 0
#ifndef LM_ID_BASE /* <dlfcn.h> has the same */
#define LM_ID_BASE 0
#endif

#define PGRAB_RDONLY PATTACH_RDONLY
#define PGRAB_FORCE  PATTACH_FORCE

/* Bits for Psetflags(). They are the caller's own notes, and change nothing. */
#define PR_RLC 1
#define PR_KLC 2

#define Paddr_to_map	      proc_addr2map
#define Pcreate_error	      strerror
#define Pdelbkpt	      proc_bkptdel
#define Pgrab_error	      strerror
#define Plookup_by_addr	      proc_addr2sym
#define Pname_to_ctf	      proc_name2ctf
#define Pname_to_map	      proc_name2map
#define Pobject_iter	      proc_iter_objs
#define Pobject_iter_resolved proc_iter_objs
#define Pobjname	      proc_objname
#define Prd_agent	      proc_rdagent
#define Pread		      proc_read
#define Prelease	      proc_detach
#define Psetbkpt	      proc_bkptset
#define Psetflags	      proc_setflags
#define Pstate		      proc_state
#define Psymbol_iter_by_addr  proc_iter_symbyaddr
#define Punsetflags	      proc_clearflags
#define Pupdate_maps	      proc_updatesyms
#define Pupdate_syms	      proc_updatesyms
#define Pxecbkpt	      proc_bkptexec

/* Solaris has arguments here that FreeBSD's calls do without. */
#define Plmid_to_map(P, lmid, object) ((void)(lmid), proc_name2map(P, object))
#define Psetrun(P, signal, flags)     ((void)(signal), (void)(flags), proc_continue(P))
#define Pxlookup_by_addr(P, addr, name, size, sym, info)                                           \
	((void)(info), proc_addr2sym(P, addr, name, size, sym))
#define Pxlookup_by_name(P, lmid, object, name, sym, info)                                         \
	((void)(lmid), proc_name2sym(P, object, name, sym, info))

/* Consumers define Lmid_t as they please, so the result's size is passed along. */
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

#endif
