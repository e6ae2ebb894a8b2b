/* SPDX-License-Identifier: BSD-2-Clause */
/* An installed copy of the build under test, in ./prefix. */
#ifndef TESTS_INSTALL_PREFIX_H
#define TESTS_INSTALL_PREFIX_H

#include "support/support.h"

/* -o all: the build under test is installed as it is, whatever settings made it. */
#define MAKE   "make -s -C \"$SOURCE_DIR\" -o all BUILD=\"$BUILD_DIR\" LDCONFIG=: "
#define STRICT "-pedantic -Wall -Wextra -Werror"

/* Points pkg-config and the loader at it. */
void use_prefix(void);

/* Installs it, and calls use_prefix(). */
void install(void);

void skip_unless_libelf_links_statically(void);

#endif
