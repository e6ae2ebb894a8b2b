/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells on standard error what a profile holds, what it lacks, and what to do about that. */
#ifndef TOOLS_PROFILE_SUMMARY_H
#define TOOLS_PROFILE_SUMMARY_H

#include "commands/profile/destination.h"

void profile_summarize(const struct profile *profile, const struct proc_sampler_status *status,
		       const struct destination *destination);

#endif
