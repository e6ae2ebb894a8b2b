/* SPDX-License-Identifier: BSD-2-Clause */
/* The notation for an address: [BUILDID+]HEX[:return]. */
#ifndef TOOLS_COMMON_ADDRESS_H
#define TOOLS_COMMON_ADDRESS_H

#include <stdbool.h>
#include <stdint.h>

#define MAX_BUILD_ID_DIGITS 128

struct address {
	uint64_t value; /* a file offset if there is a build ID */
	bool is_return;
	char build_id[MAX_BUILD_ID_DIGITS + 1]; /* in lower case, or empty */
};

/* Returns NULL, or a phrase that says why `text` is not an address. */
const char *address_parse(const char *text, struct address *address);

#endif
