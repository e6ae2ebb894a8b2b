/* SPDX-License-Identifier: BSD-2-Clause */
/* Calls on the address space. */
#include "commands/truss/table.h"

#include <sys/mman.h>

const struct type type_protection = FLAGS(IS(PROT_NONE), BIT(PROT_READ), BIT(PROT_WRITE),
					  BIT(PROT_EXEC), BIT(PROT_GROWSDOWN), BIT(PROT_GROWSUP));

const struct type type_map_flags =
	FLAGS(UNDER(MAP_TYPE, MAP_SHARED), UNDER(MAP_TYPE, MAP_PRIVATE),
	      UNDER(MAP_TYPE, MAP_SHARED_VALIDATE), BIT(MAP_FIXED), BIT(MAP_ANONYMOUS),
	      BIT(MAP_NORESERVE), BIT(MAP_POPULATE), BIT(MAP_NONBLOCK), BIT(MAP_GROWSDOWN),
	      BIT(MAP_DENYWRITE), BIT(MAP_EXECUTABLE), BIT(MAP_LOCKED), BIT(MAP_STACK),
	      BIT(MAP_HUGETLB), BIT(MAP_SYNC), BIT(MAP_FIXED_NOREPLACE));

static const struct type remap_flags =
	FLAGS(BIT(MREMAP_MAYMOVE), BIT(MREMAP_FIXED), BIT(MREMAP_DONTUNMAP));
static const struct variants remap_variants =
	VARIANTS_UNDER(MREMAP_FIXED | MREMAP_DONTUNMAP, WHEN(0, VOID));
static const struct type sync_flags = FLAGS(BIT(MS_ASYNC), BIT(MS_INVALIDATE), BIT(MS_SYNC));
static const struct type lock_flags = FLAGS(BIT(MLOCK_ONFAULT));
static const struct type lock_all_flags =
	FLAGS(BIT(MCL_CURRENT), BIT(MCL_FUTURE), BIT(MCL_ONFAULT));
static const struct type memfd_flags =
	FLAGS(BIT(MFD_CLOEXEC), BIT(MFD_ALLOW_SEALING), BIT(MFD_HUGETLB));

static const struct type advice =
	ENUM(IS(MADV_NORMAL), IS(MADV_RANDOM), IS(MADV_SEQUENTIAL), IS(MADV_WILLNEED),
	     IS(MADV_DONTNEED), IS(MADV_FREE), IS(MADV_REMOVE), IS(MADV_DONTFORK), IS(MADV_DOFORK),
	     IS(MADV_MERGEABLE), IS(MADV_UNMERGEABLE), IS(MADV_HUGEPAGE), IS(MADV_NOHUGEPAGE),
	     IS(MADV_DONTDUMP), IS(MADV_DODUMP), IS(MADV_WIPEONFORK), IS(MADV_KEEPONFORK),
	     IS(MADV_COLD), IS(MADV_PAGEOUT), IS(MADV_POPULATE_READ), IS(MADV_POPULATE_WRITE));

#define PROTECTION NUMBER(type_protection)

const struct row memory_rows[] = {
	CALL_RETURNING(type_address, brk, ADDR),
	CALL_RETURNING(type_address, mmap, ADDR, SIZE, PROTECTION, NUMBER(type_map_flags), FD, HEX),
	CALL_RETURNING(type_address, mmap2, ADDR, SIZE, PROTECTION, NUMBER(type_map_flags), FD,
		       HEX),
	CALL_RETURNING(type_address, mremap, ADDR, SIZE, SIZE, SWITCH(remap_flags, remap_variants),
		       ADDR),
	CALL_RETURNING(type_address, map_shadow_stack, ADDR, SIZE, HEX32),
	CALL(munmap, ADDR, SIZE),
	CALL(mprotect, ADDR, SIZE, PROTECTION),
	CALL(mseal, ADDR, SIZE, HEX),
	CALL(msync, ADDR, SIZE, NUMBER(sync_flags)),
	CALL(madvise, ADDR, SIZE, NUMBER(advice)),
	CALL(mincore, ADDR, SIZE, ADDR),
	CALL(remap_file_pages, ADDR, SIZE, PROTECTION, SIZE, HEX),
	CALL(mlock, ADDR, SIZE),
	CALL(mlock2, ADDR, SIZE, NUMBER(lock_flags)),
	CALL(munlock, ADDR, SIZE),
	CALL(mlockall, NUMBER(lock_all_flags)),
	CALL(munlockall, VOID),
	CALL(pkey_alloc, HEX, HEX),
	CALL(pkey_free, INT),
	CALL(pkey_mprotect, ADDR, SIZE, PROTECTION, INT),
	CALL(memfd_create, STRING, NUMBER(memfd_flags)),
	CALL(memfd_secret, NUMBER(type_fd_flags)),
	CALL(userfaultfd, NUMBER(type_fd_flags)),

	CALL(mbind, ADDR, SIZE, INT, ADDR, SIZE, HEX32),
	CALL(get_mempolicy, OUT(type_int_cell), ADDR, SIZE, ADDR, HEX),
	CALL(set_mempolicy, INT, ADDR, SIZE),
	CALL(set_mempolicy_home_node, ADDR, SIZE, SIZE, HEX),
	CALL(migrate_pages, PID, SIZE, ADDR, ADDR),
	CALL(move_pages, PID, SIZE, ADDR, ADDR, ADDR, HEX32),

	CALL(process_vm_readv, PID, OUT_IOVECS(2), SIZE, ADDR, SIZE, HEX),
	CALL(process_vm_writev, PID, IN_IOVECS(2), SIZE, ADDR, SIZE, HEX),
	CALL(process_madvise, FD, ADDR, SIZE, NUMBER(advice), HEX32),
	CALL(process_mrelease, FD, HEX32),
	{ 0 },
};
