/* SPDX-License-Identifier: BSD-2-Clause */
#include "prefix.h"

void use_prefix(void)
{
	const char *prefix = sh("echo \"$PWD/prefix\"");
	setenv("PKG_CONFIG_PATH", format("%s/lib/pkgconfig", prefix), 1);
	setenv("LD_LIBRARY_PATH", format("%s/lib", prefix), 1);
}

void install(void)
{
	sh(MAKE "install PREFIX=\"$PWD/prefix\"");
	use_prefix();
}

/* The archives of elfutils 0.192 lack one of their own objects, so that no program can use them. */
void skip_unless_libelf_links_statically(void)
{
	if (*sh("echo 'int elf_end(void *); int main(void) { return elf_end(0); }' | "
		"cc -static -xc - $(pkg-config --static --libs libelf) 2>&1 | "
		"sed -n '/undefined reference to .eu_search_tree/p'") != '\0')
		atf_tc_skip("this system's libelf.a cannot be linked into any program");
}
