/* SPDX-License-Identifier: BSD-2-Clause */
#include "arch/syscall_names.h"

#include "base/macros.h"

/* Arrays in place of pointers spare the loader a relocation for each name. */
typedef char call_name[32];

static const call_name x86_64_names[] = {
#include "syscalls_64.inc"
};

static const call_name i386_names[] = {
#include "syscalls_32.inc"
};

static const call_name x32_names[] = {
#include "syscalls_x32.inc"
};

static const call_name aarch64_names[] = {
#include "syscalls_aarch64.inc"
};

static const call_name riscv64_names[] = {
#include "syscalls_riscv64.inc"
};

struct name_table {
	const char *abi_name;
	const call_name *names; /* by number; an unused number has an empty name */
	size_t count;
};

static struct name_table table_of(enum proc_abi abi)
{
	switch (abi) {
	case PROC_ABI_X86_64:
		return (struct name_table){ "x86_64", x86_64_names, ARRAY_LEN(x86_64_names) };
	case PROC_ABI_I386:
		return (struct name_table){ "i386", i386_names, ARRAY_LEN(i386_names) };
	case PROC_ABI_X32:
		return (struct name_table){ "x32", x32_names, ARRAY_LEN(x32_names) };
	case PROC_ABI_AARCH64:
		return (struct name_table){ "aarch64", aarch64_names, ARRAY_LEN(aarch64_names) };
	case PROC_ABI_RISCV64:
		return (struct name_table){ "riscv64", riscv64_names, ARRAY_LEN(riscv64_names) };
	case PROC_ABI_UNKNOWN:
		break;
	}
	return (struct name_table){ 0 };
}

const char *syscall_abi_name(enum proc_abi abi)
{
	return table_of(abi).abi_name;
}

const char *syscall_name(enum proc_abi abi, long number)
{
	struct name_table table = table_of(abi);
	if ((size_t)number >= table.count || table.names[number][0] == '\0')
		return NULL;
	return table.names[number];
}

static bool names_are_equal(const char *a, const char *b)
{
	while (*a != '\0' && *a == *b) {
		a++;
		b++;
	}
	return *a == *b;
}

long syscall_number(enum proc_abi abi, const char *name)
{
	struct name_table table = table_of(abi);
	for (size_t number = 0; number < table.count; number++)
		if (names_are_equal(table.names[number], name))
			return (long)number;
	return -1;
}
