/* SPDX-License-Identifier: BSD-2-Clause */
#include "base/log.h"

#ifdef WITH_CTF

#include "ctf/libctf.h"

#include <dlfcn.h>
#include <stdio.h>

#include "base/fork.h"

#define HIDDEN __attribute__((visibility("hidden")))

/* ctf.mk gives the private copy these names. */
HIDDEN __typeof__(ctf_bufopen) private_ctf_bufopen;
HIDDEN __typeof__(ctf_dict_close) private_ctf_dict_close;
HIDDEN __typeof__(ctf_errmsg) private_ctf_errmsg;
HIDDEN __typeof__(ctf_setmodel) private_ctf_setmodel;

/* The private copy's stdout and stderr. It prints only if LIBCTF_DEBUG is set. */
HIDDEN FILE *private_stdout;
HIDDEN FILE *private_stderr;

AT_LOAD void connect_streams(void)
{
	private_stdout = stdout;
	private_stderr = stderr;
}

static const char *const function_names[] = {
#include "libctf_names.inc"
};

static const void *library_of(const void *function)
{
	Dl_info info;
	return dladdr(function, &info) != 0 ? info.dli_fbase : NULL;
}

static bool is_overridden(const void *library)
{
	for (size_t i = 0; i < ARRAY_LEN(function_names); i++) {
		const void *function = dlsym(RTLD_DEFAULT, function_names[i]);
		if (function != NULL && library_of(function) != library) {
			log_line("the program has its own %s; using our copy of libctf",
				 function_names[i]);
			return true;
		}
	}
	return false;
}

/* dlvsym() matches any version in an unversioned library, such as Sun's. Reject those. */
static void *find_in_gnu_libctf(const char *name, const char *version)
{
	void *function = dlvsym(RTLD_DEFAULT, name, version);
	return function != dlvsym(RTLD_DEFAULT, name, "no such version") ? function : NULL;
}

#define BIND(libctf, name, version)                                                                \
	(((libctf)->name =                                                                         \
		  (__typeof__((libctf)->name))find_in_gnu_libctf("ctf_" #name, version)) != NULL)

/* glibc keeps a library loaded for whoever has found a symbol in it through RTLD_DEFAULT. */
static bool find_hosts_copy(struct libctf *libctf)
{
	bool found = BIND(libctf, dict_close, "LIBCTF_1.1") &&
		     BIND(libctf, bufopen, "LIBCTF_1.0") && BIND(libctf, errmsg, "LIBCTF_1.0") &&
		     BIND(libctf, setmodel, "LIBCTF_1.0") &&
		     !is_overridden(library_of((const void *)libctf->dict_close));
	dlerror(); /* clear our failed lookups, which the host would take for its own */
	return found;
}

struct libctf libctf_choose(void)
{
	struct libctf hosts;
	if (find_hosts_copy(&hosts))
		return hosts;
	return (struct libctf){ private_ctf_bufopen, private_ctf_dict_close, private_ctf_errmsg,
				private_ctf_setmodel };
}

#endif
