/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A probe is the name under which hits are given. All sites of one label share a probe, which lasts
 * for the whole trace, so a client's count survives dlclose() and exec.
 */
#ifndef TRACE_PROBES_H
#define TRACE_PROBES_H

#include <libproc_ext.h>

struct probe_request;

struct probe {
	struct proc_probe info;
	bool is_certain; /* some request has matched it by more than a prefix of its module */
	const struct probe_request *guessed_by; /* the last that matched it by only that; or NULL */
};

struct probes {
	void *by_label;
	size_t count;
	void *names; /* of arguments, which have to outlast their objects */
};

void probes_deinit(struct probes *probes);

/* Finds the probe of a site, or adds one with that cookie. */
int probes_of_site(struct probes *probes, const struct proc_site *site, void *cookie,
		   struct probe **probe);

/* Withdraws the probes that rest on a guess of this request alone. */
void probes_withdraw(struct probes *probes, const struct probe_request *request);

/* Replaces `*name`, which may be NULL, by a copy that lasts for the whole trace. */
int probes_keep_name(struct probes *probes, const char **name);

#endif
