/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/xml.h"

#include "common/escape.h"
#include "common/tool.h"

#include <string.h>

/* XML forbids U+FFFE and U+FFFF too. */
static bool is_noncharacter(const char *text)
{
	return strncmp(text, "\xef\xbf\xbe", 3) == 0 || strncmp(text, "\xef\xbf\xbf", 3) == 0;
}

bool xml_write_text(FILE *out, const char *text)
{
	AUTO_FREE char *escaped = escape_to_string(text);
	bool exact = strcmp(escaped, text) == 0;
	for (const char *at = escaped; *at != '\0'; at++) {
		if (is_noncharacter(at)) {
			fprintf(out, "\\xef\\xbf\\x%02x", (unsigned char)at[2]);
			at += 2;
			exact = false;
		} else if (strchr("&<>'\"", *at) != NULL) {
			fprintf(out, "&#%d;", *at);
		} else {
			fputc(*at, out);
		}
	}
	return exact;
}
