/* SPDX-License-Identifier: BSD-2-Clause */
/* Prints a line for each call, signal and exit, as text or as JSON. */
#ifndef TOOLS_TRUSS_PRINTER_H
#define TOOLS_TRUSS_PRINTER_H

#include "commands/truss/catalog.h"
#include "common/frame.h"
#include "common/session.h"

struct printer {
	const struct session *session;
	struct output *out;
	struct frame_printer frames;

	bool shows_threads; /* it comes on by itself once a second thread is seen */
	bool shows_times;
	bool shows_elapsed;
	bool shows_stacks;
	struct output escaped;
};

/* The caller sets the options first. */
void printer_init(struct printer *printer, struct session *session);
void printer_deinit(struct printer *printer);

/* For PROC_RECORD_SYSEXIT and PROC_RECORD_BLOCKED. */
void printer_print_call(struct printer *printer, const struct call *call,
			const struct proc_record *record);

/* For PROC_RECORD_SIGNAL, PROC_RECORD_CRASH and PROC_RECORD_EXIT. */
void printer_print_event(struct printer *printer, const struct proc_record *record);

#endif
