/* SPDX-License-Identifier: BSD-2-Clause */
/* The extents of functions in stripped objects, through proc_symbolize(). */
#include "dwarf/compare.h"

static void require_extent(struct proc_handle *handle, uint64_t start, uint64_t size)
{
	const uint64_t offsets[] = { 0, size / 2, size - 1 };
	for (size_t i = 0; i < COUNT(offsets); i++) {
		struct proc_location function = locate(handle, start + offsets[i]);
		REQUIRE_HEX(start, function.start);
		REQUIRE_HEX(size, function.size);
		REQUIRE_HEX(offsets[i], function.offset);
	}
	ATF_REQUIRE(locate(handle, start + size).start != start);
}

/* `strip` makes the file `stripped` of `program`. */
static void require_extents_of_symbols(const char *compiler, const char *strip)
{
	sh("%s -O2 -o program " SOURCES " && %s", compiler, strip);
	char *symbols = sh("nm -S program | grep -E ' (main|helper|has_cold_part.*|second_unit)$'");
	struct proc_handle *handle = open_file("stripped", NULL);
	for (char *line; (line = strsep(&symbols, "\n")) != NULL;) {
		uint64_t start = strtoull(line, &line, 16);
		ATF_REQUIRE_MSG(locate(handle, start).name == NULL, "%s", compiler);
		require_extent(handle, start, strtoull(line, NULL, 16));
	}
	proc_free(handle);
}

#define STRIP "llvm-strip -o stripped program"

TEST(stripped_functions_and_cold_parts_keep_their_extents)
{
	require_extents_of_symbols("gcc", STRIP);
	sh("nm program | grep -q has_cold_part.cold");
	require_extents_of_symbols("gcc -m32", STRIP);
	require_extents_of_symbols("gcc -no-pie -fuse-ld=gold", STRIP);
	require_extents_of_symbols("clang -fuse-ld=lld", STRIP);
	require_extents_of_symbols("gcc -fuse-ld=mold", STRIP);
	require_extents_of_symbols("clang --target=powerpc-linux-gnu -funwind-tables -nostdlib "
				   "-fuse-ld=lld -Wl,-e,main",
				   STRIP);
}

TEST(section_headers_are_not_needed)
{
	require_extents_of_symbols("gcc", "llvm-objcopy --strip-sections program stripped");
}

TEST(a_static_program_needs_no_search_table)
{
	require_extents_of_symbols("gcc -static", "strip -o stripped program");
	sh("! readelf -S stripped | grep eh_frame_hdr");
}

TEST(debug_frame_serves_too)
{
#define DEBUG_FRAME " -g -fno-asynchronous-unwind-tables"
	const char *strip = "strip --keep-section=.debug_frame -o stripped program";
	require_extents_of_symbols("gcc" DEBUG_FRAME, strip);
	require_extents_of_symbols("gcc -m32 -gz" DEBUG_FRAME, strip);
	require_extents_of_symbols("clang" DEBUG_FRAME, strip);
}

TEST(discarded_code_covers_nothing)
{
	sh("gcc -O2 -ffunction-sections -Wl,--gc-sections,-z,noseparate-code" DEBUG_FRAME
	   " -o program " SOURCES " && strip --keep-section=.debug_frame -o stripped program");
	struct proc_handle *handle = open_file("stripped", NULL);
	REQUIRE_HEX(PROC_UNKNOWN, locate(handle, nm_value("program", "frame_dummy")).start);
	proc_free(handle);
}

TEST(every_function_of_python_agrees_with_readelf)
{
	char *extents = sh("readelf --debug-dump=frames,no-follow-links /usr/bin/python3 | "
			   "sed -n 's/.* FDE .* pc=\\(.*\\)\\.\\./\\1 /p'");

	/* Its debug file, which the benchmark installs, would name them all. */
	sh("llvm-objcopy -R .note.gnu.build-id -R .gnu_debuglink /usr/bin/python3 python");
	struct proc_handle *handle = open_file("python", NULL);
	size_t unnamed = 0;
	for (char *line; (line = strsep(&extents, "\n")) != NULL;) {
		uint64_t start = strtoull(line, &line, 16);
		uint64_t end = strtoull(line, NULL, 16);
		if (start == end || locate(handle, start).name != NULL ||
		    locate(handle, end - 1).name != NULL)
			continue;
		require_extent(handle, start, end - start);
		unnamed++;
	}
	ATF_REQUIRE(unnamed > 1000);
	proc_free(handle);
}
