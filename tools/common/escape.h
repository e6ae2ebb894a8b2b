/* SPDX-License-Identifier: BSD-2-Clause */
/* Names come from the target, and may hold any bytes. These print them as harmless text. */
#ifndef TOOLS_COMMON_ESCAPE_H
#define TOOLS_COMMON_ESCAPE_H

#include <stdio.h>

/*
 * Writes each byte of a control character or of invalid UTF-8 as \xNN. A backslash stays as it is,
 * so that the library's error messages, which are escaped already, pass unchanged.
 */
void escape_text(FILE *stream, const char *text);

/* The same into a new string, for the caller to free. */
char *escape_to_string(const char *text) __attribute__((returns_nonnull));

/* Writes a JSON string with its quotes. Each byte of invalid UTF-8 becomes U+FFFD. */
void escape_json(FILE *stream, const char *text);

/* These write the inside of a string, without its quotes: as JSON does, and with \n, \" and \xNN.
 */
void escape_json_bytes(FILE *stream, const void *bytes, size_t size);
void escape_c_bytes(FILE *stream, const void *bytes, size_t size);

#endif
