/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The copy of GNU libctf that we call. libdtrace brings Sun's libctf, whose functions have the same
 * names and other types, and a shared GNU libctf would call those even from its own code. So we
 * link with none, and carry a private copy whose names are hidden.
 *
 * A dictionary's layout belongs to the version of libctf that made it. So if the host has a shared
 * GNU libctf, with which it will use the dictionary, and overrides none of it, we call that one.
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

/* It takes the loader's lock, so hold none of ours. The functions stay loaded as long as we do. */
struct libctf libctf_choose(void);

#endif
