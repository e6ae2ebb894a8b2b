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
