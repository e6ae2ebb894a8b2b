/* SPDX-License-Identifier: BSD-2-Clause */
/* The ways to write a profile. The caller checks the stream for errors. */
#ifndef TOOLS_PROFILE_FORMATS_H
#define TOOLS_PROFILE_FORMATS_H

#include "commands/profile/profile.h"

#include <stdio.h>

typedef void profile_write_f(const struct profile *profile, FILE *stream);

profile_write_f folded_write;	   /* a line for each stack: "thread;outer;inner COUNT" */
profile_write_f flame_graph_write; /* one SVG file that needs no other */
profile_write_f pprof_write;	   /* profile.proto, compressed with gzip */
profile_write_f hottest_write;	   /* a short table of functions, for a terminal */

#endif
