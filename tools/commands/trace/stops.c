/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Handles each stop of the target. A failed read is ignored: it means that the target was killed,
 * and the next wait reports that.
 */
#include "commands/trace/tracer.h"

#include <string.h>

#define MAX_USDT_ARGS 12

static void fire(struct tracer *tracer, struct probe *probe, const uint64_t *values, size_t count)
{
	const struct event event = { probe, proc_stopped_thread(tracer->handle), values, count, 0 };
	report_event(&tracer->report, &event);
}

static void on_return(void *arg, struct probe *probe, bool at_resolver)
{
	struct tracer *tracer = arg;
	unsigned long value;
	if (proc_regget(tracer->handle, REG_RVAL1, &value) != 0)
		return;
	if (!at_resolver) {
		fire(tracer, probe, &(uint64_t){ value }, 1);
		return;
	}

	struct probe_point *choice = probe_points_at(&tracer->points, value);
	if (choice == NULL) {
		AUTO_FREE char *why = must_format(
			"the resolver of %s chose code that is in no object", probe->label);
		probe_points_note_loss(&tracer->points, NULL, why);
	} else if (!probe->withdrawn) {
		probe_point_action(choice, probe, false);
		probe_points_arm(&tracer->points);
	}
}

static void fire_entry(struct tracer *tracer, struct probe *probe)
{
	struct proc_call call;
	bool known = probe->kind == PROBE_ENTRY && proc_get_call(tracer->handle, &call) == 0;
	fire(tracer, probe, call.args, known ? PROC_MAX_ARGS : 0);
}

static void fire_usdt(struct tracer *tracer, const struct action *action)
{
	struct proc_usdt_arg args[MAX_USDT_ARGS];
	uint64_t values[MAX_USDT_ARGS];
	struct event event = { action->probe, proc_stopped_thread(tracer->handle),
			       .values = values };
	ssize_t count = proc_get_usdt_args(tracer->handle, action->usdt_args, args, MAX_USDT_ARGS);
	for (; (ssize_t)event.count < count && event.count < MAX_USDT_ARGS; event.count++) {
		values[event.count] = (uint64_t)args[event.count].value;
		event.unknown |= (unsigned)(args[event.count].error != 0) << event.count;
	}
	report_event(&tracer->report, &event);
}

static void run_action(struct tracer *tracer, const struct hit *hit, const struct action *action)
{
	if (action->at_resolver || action->probe->kind == PROBE_RETURN)
		returns_record_call(&tracer->returns, hit, action);
	else if (report_only_counts(&tracer->report))
		action->probe->count++;
	else if (action->probe->kind == PROBE_USDT)
		fire_usdt(tracer, action);
	else
		fire_entry(tracer, action->probe);
}

static int on_loader_event(struct tracer *tracer)
{
	rd_event_msg_t message;
	if (rd_event_getmsg(proc_rdagent(tracer->handle), &message) != RD_OK ||
	    message.u.state == RD_ADD || message.u.state == RD_DELETE)
		return EXIT_SUCCESS;
	if (message.u.state == RD_NOSTATE && !tracer_refresh_objects(tracer))
		return EXIT_SUCCESS;

	/* `ld.so PROGRAM` reaches its entry point before it has loaded the program. */
	if (message.type == RD_PREINIT ||
	    (message.type == RD_POSTINIT && proc_find_object(tracer->handle, "a.out") != NULL))
		tracer->starting_up = false;
	int status = install_in_new_objects(tracer);
	return status != EXIT_SUCCESS || tracer->starting_up ? status : check_requests(tracer);
}

static int on_breakpoint(struct tracer *tracer)
{
	struct proc_regs regs;
	if (proc_get_regs(tracer->handle, 0, &regs) != 0)
		return EXIT_SUCCESS;
	struct probe_point *point = probe_points_find(&tracer->points, regs.pc);
	if (point == NULL)
		return EXIT_SUCCESS;

	/* A uprobe stops the target only if its code was copied; the kernel does not count that. */
	bool had_uprobe = point->counter != NULL;
	probe_points_note_hit(&tracer->points, point);
	if (point->counter != NULL && !had_uprobe)
		return EXIT_SUCCESS;

	/* A return address is often used again, so its breakpoint goes only at a needless hit. */
	probe_points_untrap_if_unused(&tracer->points, point);

	const struct hit hit = { proc_stopped_thread(tracer->handle), regs.sp, point };
	returns_before_actions(&tracer->returns, &hit, on_return, tracer);
	for (const struct action *action = point->actions; action != NULL; action = action->next)
		run_action(tracer, &hit, action);
	returns_after_actions(&tracer->returns, &hit);

	if ((point->roles & (ROLE_LOADER | ROLE_PROGRAM_ENTRY)) != 0)
		return on_loader_event(tracer);
	return EXIT_SUCCESS;
}

static struct probe *find_syscall_probe(struct tracer *tracer, bool is_exit)
{
	struct proc_syscall_id id;
	if (proc_get_syscall_id(tracer->handle, &id, sizeof(id)) != 0)
		return NULL;
	struct probe *found = NULL;
	for (size_t i = 0; i < tracer->request_count; i++) {
		struct request *request = &tracer->requests[i];
		struct probe *probe =
			syscall_pattern_match(&request->syscall, &tracer->probes, &id, is_exit);
		if (probe != NULL) {
			request->matched = true;
			found = probe;
		}
	}
	return found;
}

static int on_syscall(struct tracer *tracer, bool is_exit)
{
	struct proc_syscall call;
	if (proc_get_syscall(tracer->handle, &call) != 0)
		return EXIT_SUCCESS;
	tracer->starting_up |= call.new_image;
	int status = call.new_image ? install_in_new_program(tracer) : EXIT_SUCCESS;

	struct probe *probe = find_syscall_probe(tracer, is_exit);
	if (probe != NULL && is_exit)
		fire(tracer, probe, &(uint64_t){ (uint64_t)call.result }, 1);
	else if (probe != NULL)
		fire(tracer, probe, call.args, PROC_MAX_ARGS);
	return status;
}

int stops_handle(struct tracer *tracer)
{
	const lwpstatus_t *status = proc_getlwpstatus(tracer->handle);
	switch (status != NULL ? status->pr_why : 0) {
	case PR_FAULTED:
		return on_breakpoint(tracer);
	case PR_SYSENTRY:
	case PR_SYSEXIT:
		return on_syscall(tracer, status->pr_why == PR_SYSEXIT);
	default:
		return EXIT_SUCCESS; /* continuing passes a signal on */
	}
}
