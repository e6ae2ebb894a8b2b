/* SPDX-License-Identifier: BSD-2-Clause */
/* A target's names within XML, which has to be valid UTF-8 without control characters. */
#ifndef TOOLS_COMMON_XML_H
#define TOOLS_COMMON_XML_H

#include <stdbool.h>
#include <stdio.h>

/* Writes text or an attribute's value. Returns false if bytes had to be written as \xNN. */
bool xml_write_text(FILE *out, const char *text);

#endif
