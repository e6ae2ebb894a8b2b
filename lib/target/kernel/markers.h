/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A marker is the linker script's name for the start or the end of a section, such as _stext or
 * __start_rodata. In kallsyms only its name tells it from a function or a variable.
 */
#ifndef TARGET_KERNEL_MARKERS_H
#define TARGET_KERNEL_MARKERS_H

#include <gelf.h>
#include <stdbool.h>

bool is_marker(const char *name, const Elf64_Sym *sym, bool is_in_code);

#endif
