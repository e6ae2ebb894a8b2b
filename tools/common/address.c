/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/address.h"

#include <ctype.h>
#include <string.h>

#define HEX_DIGITS "0123456789abcdefABCDEF"
#define SPACES	   " \t\r\n"

/* No linker makes a shorter build ID. Fewer digits before a "+" are more likely an address. */
#define MIN_BUILD_ID_DIGITS 8

static const char *parse_build_id(const char *text, size_t length, char *build_id)
{
	if (strspn(text, HEX_DIGITS) != length || length % 2 != 0 || length < MIN_BUILD_ID_DIGITS ||
	    length > MAX_BUILD_ID_DIGITS)
		return "what comes before '+' must be a build ID, 4 to 64 bytes in hexadecimal";
	for (size_t i = 0; i < length; i++)
		build_id[i] = (char)tolower((unsigned char)text[i]);
	build_id[length] = '\0';
	return NULL;
}

/* Parses by hand, because strtoull() would also accept a sign. */
static const char *parse_hex(const char **text, uint64_t *value)
{
	const char *at = *text;
	if (at[0] == '0' && (at[1] == 'x' || at[1] == 'X'))
		at += 2;
	if (!isxdigit((unsigned char)*at))
		return "expected hexadecimal digits";

	for (*value = 0; isxdigit((unsigned char)*at); at++) {
		if (*value >> 60 != 0)
			return "it needs more than 64 bits";
		int digit = *at <= '9' ? *at - '0' : (*at | 0x20) - 'a' + 10;
		*value = *value << 4 | (uint64_t)digit;
	}
	*text = at;
	return NULL;
}

const char *address_parse(const char *text, struct address *address)
{
	static const char mark[] = ":return";
	const char *problem;

	text += strspn(text, SPACES);
	address->build_id[0] = '\0';
	const char *plus = strchr(text, '+');
	if (plus != NULL) {
		problem = parse_build_id(text, (size_t)(plus - text), address->build_id);
		if (problem != NULL)
			return problem;
		text = plus + 1;
	}
	problem = parse_hex(&text, &address->value);
	if (problem != NULL)
		return problem;

	address->is_return = strncmp(text, mark, strlen(mark)) == 0;
	if (address->is_return)
		text += strlen(mark);
	return text[strspn(text, SPACES)] == '\0' ? NULL : "expected hexadecimal digits";
}
