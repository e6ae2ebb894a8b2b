/* SPDX-License-Identifier: BSD-2-Clause */
/* FreeBSD's lookups, with options. Each returns what the call that it is named after does. */
#ifndef LIBPROC_LOOKUP_H
#define LIBPROC_LOOKUP_H

#include <libproc/library.h>

#ifdef __cplusplus
extern "C" {
#endif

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

#ifdef __cplusplus
}
#endif

#endif
