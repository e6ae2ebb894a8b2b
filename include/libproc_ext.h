/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What this libproc adds to FreeBSD's, in one header for each subject. See libproc(3). These rules
 * hold throughout:
 *
 * - Failure is -1 or NULL. It sets errno, and proc_errmsg() explains it.
 * - Strings and `struct proc_object`s are borrowed from the handle, and last as long as it does
 *   or until proc_release_borrowed(), unless a comment says otherwise.
 * - A visitor returns 0 to go on. Any other value ends the walk and becomes the call's result.
 *   It may call back into the library.
 * - A structure that starts with `size` may grow. Set `size` to its sizeof and the rest to zero,
 *   which means the default; NULL options are all defaults. Structures that the library hands to a
 *   visitor may grow too. Enumerations and sets of flags may gain values.
 * - An `addr` is a run-time address (on a handle without a process, a link-time address), and a
 *   `file_offset` is a position in the object's file.
 */
#ifndef LIBPROC_EXT_H
#define LIBPROC_EXT_H

#include <libproc/control.h>
#include <libproc/core.h>
#include <libproc/events.h>
#include <libproc/exits.h>
#include <libproc/library.h>
#include <libproc/link_map.h>
#include <libproc/locks.h>
#include <libproc/lookup.h>
#include <libproc/mappings.h>
#include <libproc/objects.h>
#include <libproc/open.h>
#include <libproc/probes.h>
#include <libproc/processor.h>
#include <libproc/recording.h>
#include <libproc/records.h>
#include <libproc/registers.h>
#include <libproc/sampler.h>
#include <libproc/stacks.h>
#include <libproc/strings.h>
#include <libproc/symbolize.h>
#include <libproc/syscalls.h>
#include <libproc/threads.h>
#include <libproc/tls.h>
#include <libproc/trace.h>

#endif
