/* SPDX-License-Identifier: BSD-2-Clause */
/* The headers, the version script, the shared library and the manual name the same calls. */
#include "support/support.h"

/* gcc's -aux-info lists each prototype, after a comment that tells where it was declared. */
#define DECLARED                                                                                   \
	"echo '#include <libproc_ext.h>' | "                                                       \
	"gcc -I\"$SOURCE_DIR/include\" -fsyntax-only -aux-info prototypes -xc - && "               \
	"sed -nE 's,^/\\* .*/(libproc|libproc/\\w+|rtld_db)\\.h:[^(]*[ *](\\w+) \\(.*,\\2,p' "     \
	"prototypes"

static void require_same_as_headers(const char *listing)
{
	sh("{ " DECLARED "; } | sort >declared && grep -qx rd_errstr declared");
	sh("cd \"$SOURCE_DIR\" && { %s; } | sort >\"$OLDPWD/listed\"", listing);
	const char *difference = sh("diff declared listed | grep '^[<>]' | xargs");
	ATF_REQUIRE_MSG(*difference == '\0', "declared only (<), listed only (>): %s", difference);
}

TEST(version_script_lists_the_declared_calls)
{
	require_same_as_headers("sed -nE 's/^\\s+(\\w+);$/\\1/p' lib/libproc.map");
}

TEST(shared_library_exports_the_declared_calls)
{
	require_same_as_headers("nm -D --defined-only \"$BUILD_DIR/libproc.so\" | "
				"awk '$2 != \"A\" { sub(/@.*/, \"\", $3); print $3 }'");
}

TEST(each_declared_call_is_named_by_one_manual_page)
{
	require_same_as_headers("scripts/manual names docs/man/*.3 | grep -E '^(proc|rd)_'");
}

TEST(references_to_our_own_pages_lead_somewhere)
{
	sh("\"$SOURCE_DIR/scripts/manual\" install man \"$SOURCE_DIR\"/docs/man/*");
	const char *dangling = sh(
		"grep -hoE 'Xr (proc_|rd_|libproc|rtld_db|proctool)\\S* [0-9]' man/*/* | sort -u | "
		"while read -r _ name section; do "
		"[ -e man/man$section/$name.$section ] || echo $name; done | xargs");
	ATF_REQUIRE_STREQ("", dangling);
}
