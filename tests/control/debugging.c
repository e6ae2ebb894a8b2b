/* SPDX-License-Identifier: BSD-2-Clause */
#include "control/debugging.h"

struct proc_handle *debug(const char *cc, const char *scene)
{
	if (access("debuggee", X_OK) != 0)
		build(cc, "debuggee");
	struct proc_handle *handle = create(format("./debuggee %s", scene));
	EXPECT(handle, STOP);
	return handle;
}

struct proc_event next_event(struct proc_handle *handle)
{
	struct proc_event event = { .size = sizeof(event) };
	ATF_REQUIRE_MSG(proc_wait_event(handle, -1, &event) == 1, "%s", proc_errmsg());
	return event;
}

struct proc_event expect_event(struct proc_handle *handle, enum proc_event_kind kind,
			       const char *file, int line)
{
	struct proc_event event = next_event(handle);
	ATF_REQUIRE_MSG(event.kind == kind, "%s:%d: event %d, not %d; signal %d, status %#x", file,
			line, event.kind, kind, event.signal, event.status);
	return event;
}

void resume(struct proc_handle *handle, pid_t tid, unsigned flags)
{
	REQUIRE_OK(proc_resume(handle, tid, flags));
}

void finish(struct proc_handle *handle, int code)
{
	REQUIRE_HEX(W_EXITCODE(code, 0), RUN_UNTIL(handle, EXIT).status);
	REQUIRE_OK(proc_check_breakpoints(handle));
	proc_free(handle);
}

unsigned read_variable(struct proc_handle *handle, const char *name)
{
	unsigned value = 0;
	REQUIRE_HEX(sizeof(value),
		    proc_read(handle, &value, sizeof(value), addr_of(handle, "a.out", name)));
	return value;
}

void write_variable(struct proc_handle *handle, const char *name, unsigned value)
{
	REQUIRE_HEX(sizeof(value),
		    proc_write(handle, &value, sizeof(value), addr_of(handle, "a.out", name)));
}
