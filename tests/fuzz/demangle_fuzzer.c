/* SPDX-License-Identifier: BSD-2-Clause */
/* C++ and Rust names, and the shortened forms by which a probe may ask for one. */
#include "fuzz/fuzz.h"
#include "object/clone_suffix.h"
#include "probe/names.h"
#include "symbols/demangle.h"

static void match(const char *text, const char *name)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	struct pattern pattern;
	REQUIRE(pattern_init(&pattern, text, strlen(text), &arena) == 0);
	REQUIRE(name_match(&pattern, name) >= 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *name = fuzz_text(data, size);
	AUTO_FREE char *full = NULL;
	REQUIRE(demangle(name, DEMANGLE_FULL, &full) == 0);
	REQUIRE(full == NULL || (full[0] != '\0' && strlen(full) <= MIB));

	size_t stem_length;
	suffix_kind(name, &stem_length);
	REQUIRE(stem_length <= strlen(name));
	match("f(int)", name);
	return 0;
}
