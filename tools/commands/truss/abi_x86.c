/* SPDX-License-Identifier: BSD-2-Clause */
/* The three ABIs of x86. */
#include "commands/truss/abi.h"

#if __has_include(<asm/prctl.h>)
#include <asm/prctl.h>

static const struct type arch_option =
	FLAGS(IS(ARCH_SET_FS), IS(ARCH_GET_FS), IS(ARCH_SET_GS), IS(ARCH_GET_GS),
	      IS(ARCH_GET_CPUID), IS(ARCH_SET_CPUID), IS(ARCH_GET_XCOMP_SUPP),
	      IS(ARCH_GET_XCOMP_PERM), IS(ARCH_REQ_XCOMP_PERM));
#else
#define arch_option type_hex32
#endif

static const struct row x86_rows[] = {
	CALL(arch_prctl, NUMBER(arch_option), ADDR),
	CALL(get_thread_area, ADDR),
	CALL(set_thread_area, ADDR),
	CALL(modify_ldt, INT, ADDR, SIZE),
	CALL(ioperm, HEX, SIZE, INT),
	CALL(iopl, UINT),
	CALL(uprobe, VOID),
	CALL(uretprobe, VOID),
	CALL(vm86, SIZE, ADDR),
	CALL(vm86old, ADDR),
	{ 0 },
};

static const struct numbered_call newer_64_bit_calls[] = { { 335, "uretprobe" },
							   { 336, "uprobe" },
							   { 0 } };

/* The offsets are those of <asm/stat.h> in a 32-bit build. */
static const struct type old_status =
	PART_OF_STRUCT(FIELD_AT(4, st_mode, type_mode), FIELD_AT(16, st_size, type_uint));
static const struct type status =
	PART_OF_STRUCT(FIELD_AT(8, st_mode, type_mode), FIELD_AT(20, st_size, type_uint));
static const struct type status64 =
	PART_OF_STRUCT(FIELD_AT(16, st_mode, type_mode), FIELD_AT(44, st_size, type_int64));

/* These two calls are older than the sixth argument register. */
static const struct type mmap_arguments =
	STRUCT(ELEMENT(type_address), ELEMENT(type_ulong), ELEMENT(type_protection),
	       ELEMENT(type_map_flags), ELEMENT(type_int), ELEMENT(type_hex));
static const struct type select_arguments =
	STRUCT(ELEMENT(type_int), ELEMENT(type_address), ELEMENT(type_address),
	       ELEMENT(type_address), ELEMENT(type_address));

static const struct row i386_rows[] = {
	CALL_RETURNING(type_address, mmap, IN(mmap_arguments)),
	CALL(select, IN(select_arguments)),
	CALL(oldstat, PATH, OUT(old_status)),
	CALL(oldlstat, PATH, OUT(old_status)),
	CALL(oldfstat, FD, OUT(old_status)),
	CALL(stat, PATH, OUT(status)),
	CALL(lstat, PATH, OUT(status)),
	CALL(fstat, FD, OUT(status)),
	CALL(stat64, PATH, OUT(status64)),
	CALL(lstat64, PATH, OUT(status64)),
	CALL(fstat64, FD, OUT(status64)),
	CALL(fstatat64, DIRFD, PATH, OUT(status64), NUMBER(type_at_flags)),
	{ 0 },
};

/* Unlike the other two ABIs, x32 has no register for the upper half of these offsets. */
static const struct row x32_rows[] = {
	CALL(preadv, FD, OUT_IOVECS(2), SIZE, INT64),
	CALL(pwritev, FD, IN_IOVECS(2), SIZE, INT64),
	CALL(preadv2, FD, OUT_IOVECS(2), SIZE, INT64, NUMBER(type_rw_flags)),
	CALL(pwritev2, FD, IN_IOVECS(2), SIZE, INT64, NUMBER(type_rw_flags)),
	{ 0 },
};

const struct abi abi_x86_64 = {
	.name = "x86_64",
	.model = { .long_size = 8,
		   .pointer_size = 8,
		   .time_size = 8,
		   .id_size = 4,
		   .max_alignment = 8 },
	.rows = { x86_rows },
	.newer_calls = newer_64_bit_calls,
};

const struct abi abi_i386 = {
	.name = "i386",
	.model = { .long_size = 4,
		   .pointer_size = 4,
		   .time_size = 4,
		   .id_size = 2,
		   .max_alignment = 4 },
	.wide_model = { .long_size = 4,
			.pointer_size = 4,
			.time_size = 8,
			.id_size = 4,
			.max_alignment = 4 },
	.rows = { i386_rows, x86_rows },
};

const struct abi abi_x32 = {
	.name = "x32",
	.model = { .long_size = 8,
		   .pointer_size = 4,
		   .time_size = 8,
		   .id_size = 4,
		   .max_alignment = 8 },
	.rows = { x32_rows, x86_rows },
	.newer_calls = newer_64_bit_calls,
};
