/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls that concern the library as a whole. */
#include "api/api.h"
#include "base/log.h"

EXPORT const char *proc_version(void)
{
	return LIBPROC_VERSION;
}

EXPORT const char *proc_errmsg(void)
{
	return error_message();
}

EXPORT void proc_set_log(proc_log_f *log, void *arg)
{
	log_set_sink(log, arg);
}

EXPORT size_t proc_set_cache_limit(size_t bytes)
{
	return object_set_cache_limit(bytes);
}
