/* SPDX-License-Identifier: BSD-2-Clause */
/* Which of the levels x86-64-v2 to v4 the host reaches. glibc has a library folder for each. */
#include "arch/x86/x86.h"
#include "base/macros.h"

static size_t count_host_levels(void)
{
#ifdef __x86_64__
	if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("popcnt"))
		return 0;
	if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") ||
	    !__builtin_cpu_supports("fma"))
		return 1;
	if (!__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512cd") ||
	    !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl"))
		return 2;
	return 3;
#else
	return 0;
#endif
}

const char *const *x86_64_hwcaps_folders(void)
{
	static const char *const levels[] = { "x86-64-v4", "x86-64-v3", "x86-64-v2", NULL };
	return &levels[ARRAY_LEN(levels) - 1 - count_host_levels()];
}
