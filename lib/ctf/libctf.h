/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * lib/ctf lets proc_name2ctf() use GNU libctf safely. This file chooses which copy of libctf to
 * call, ctf.mk builds our private copy, and ctf_validate.h checks a section before libctf sees it.
 * ctf_types.h reads prototypes without libctf. The folder keeps no state.
 *
 * We do not link with a shared libctf. libdtrace brings Sun's libctf, whose functions have the same
 * names but other types, and a shared GNU libctf would call those even from its own code. So we
 * carry a private copy whose names are hidden.
 *
 * However, a dictionary's layout in memory depends on the version of libctf that opened it. So if
 * the host links a shared GNU libctf, with which it will use the dictionary, and overrides none of
 * its functions, we call that one.
 */
#ifndef CTF_LIBCTF_H
#define CTF_LIBCTF_H

#include <ctf-api.h>

struct libctf {
	__typeof__(ctf_bufopen) *bufopen;
	__typeof__(ctf_dict_close) *dict_close;
	__typeof__(ctf_errmsg) *errmsg;
	__typeof__(ctf_setmodel) *setmodel;
};

/*
 * Returns the functions to call, which stay loaded for as long as this library does. It takes the
 * dynamic loader's lock, so the caller must hold none of our locks.
 */
struct libctf libctf_choose(void);

#endif
