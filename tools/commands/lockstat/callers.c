/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/lockstat/callers.h"

#include <fnmatch.h>
#include <string.h>

/* Those of the C library, gcc, the sanitizers, libuv and OpenSSL, without leading underscores. */
static const char *const c_wrappers[] = {
	"pthread_mutex_*lock*",
	"pthread_rwlock_*lock*",
	"pthread_cond_*wait*",
	"mtx_lock",
	"mtx_timedlock*",
	"mtx_trylock",
	"cnd_wait",
	"cnd_timedwait*",
	"gthread_*",
	"interceptor_pthread_*",
	"uv_mutex_*lock",
	"uv_rwlock_*lock",
	"uv_cond_*wait",
	"CRYPTO_THREAD_*_lock",
};

/* Classes and functions of namespace std, in libstdc++ and libc++, without leading underscores. */
static const char *const std_wrappers[] = {
	"mutex",      "*_mutex",	  "*_mutex_impl", "shared_mutex_*",
	"lock_guard", "unique_lock",	  "shared_lock",  "scoped_lock",
	"lock",	      "lock_impl",	  "try_lock*",	  "condition_variable*",
	"condvar",    "glibcxx_rwlock_*", "libcpp_*lock", "libcpp_condvar_*",
};

static bool matches_any(const char *name, const char *const *patterns, size_t count)
{
	name += strspn(name, "_");
	for (size_t i = 0; i < count; i++)
		if (fnmatch(patterns[i], name, 0) == 0)
			return true;
	return false;
}

static bool skip(const char **text, const char *prefix)
{
	bool starts = strncmp(*text, prefix, strlen(prefix)) == 0;
	if (starts)
		*text += strlen(prefix);
	return starts;
}

/*
 * A demangled name may start with a return type, and may have any name among its template
 * arguments. A mangled one starts with its outermost scope, as a length and that many letters.
 */
static bool is_cxx_wrapper(const char *mangled)
{
	if (skip(&mangled, "N"))
		skip(&mangled, "K");
	bool is_in_std = skip(&mangled, "St");
	if (is_in_std && !skip(&mangled, "3__1") && !skip(&mangled, "3_V2"))
		skip(&mangled, "8__detail");
	skip(&mangled, "L"); /* static */

	char *start;
	char name[64];
	unsigned long length = strtoul(mangled, &start, 10);
	if (length >= sizeof(name) || strnlen(start, length) < length)
		return false;
	*(char *)mempcpy(name, start, length) = '\0';
	return is_in_std ? matches_any(name, std_wrappers, ARRAY_LEN(std_wrappers))
			 : skip(&(const char *){ name }, "__gthread_");
}

static bool is_wrapper(const char *name)
{
	return skip(&name, "_Z") ? is_cxx_wrapper(name)
				 : matches_any(name, c_wrappers, ARRAY_LEN(c_wrappers));
}

struct caller caller_find(const struct proc_record *record, size_t first)
{
	struct caller caller = { .index = first };
	for (size_t i = first; i < record->frame_count && i <= first + MAX_WRAPPERS; i++) {
		struct proc_location location;
		if (proc_symbolize(record->handle, &record->frames[i], 1, &location,
				   sizeof(location)) != 0)
			break;
		caller = (struct caller){ i, location.object };
		if (location.name == NULL || !is_wrapper(location.name))
			break;
	}
	return caller;
}
