/* SPDX-License-Identifier: BSD-2-Clause */
#include "control/client/watcher.h"

#include <sys/socket.h>

#include "base/error.h"
#include "base/fork.h"
#include "base/log.h"
#include "base/thread.h"
#include "control/client/remaps.h"
#include "control/client/sites.h"
#include "space/loader.h"
#include "target/live/live.h"

static rd_state_e read_state(struct watcher *watcher)
{
	rd_state_e state;
	bool in_base;
	loader_state(watcher->space, &state, &in_base);

	/* `ld.so PROGRAM` reports that it maps the program before it has set up its structure. */
	if (state == RD_NOSTATE && watcher->before_base)
		return RD_ADD;
	watcher->before_base = watcher->before_base && !in_base;
	return state;
}

/* A static program calls its hook only for dlopen(). A loader that is run by name has a soname. */
static bool has_loader(struct space *space)
{
	SCOPED_VIEW(view, space);
	const struct module *loader = layout_module_at(view.layout, view.layout->loader_addr);
	return loader != NULL &&
	       (loader != layout_program(view.layout) || loader->info.soname != NULL);
}

static void start_program(struct watcher *watcher)
{
	uint64_t hook_addr;
	if (loader_hook(watcher->space, &hook_addr) < 0) {
		log_line("no loader hook: %s", error_message());
		hook_addr = 0;
	}
	SCOPED_VIEW(view, watcher->space);
	watcher->hook_code = (code_unit)site_file_code(view.layout, hook_addr);
	watcher->hook_addr = hook_addr;
	watcher->before_base = false;
	watcher->state = read_state(watcher);
	watcher->starting_up = watcher->state == RD_NOSTATE && has_loader(watcher->space);
	watcher->before_base = watcher->starting_up && loader_announces_start(watcher->space);
}

/* After a failure the target goes on, and lookups that miss look again. */
static bool refresh(struct watcher *watcher)
{
	int error = space_refresh(watcher->space);
	if (error < 0 && error != -ESRCH)
		log_line("cannot follow the loader: %s", error_message());
	return error == 0;
}

/* The old program's hook must not be taken for the new one's. */
static struct notice_reply on_exec(struct watcher *watcher)
{
	watcher->hook_addr = 0;
	if (refresh(watcher))
		start_program(watcher);
	return (struct notice_reply){ .hook_addr = watcher->hook_addr,
				      .hook_code = watcher->hook_code };
}

static struct notice_reply on_hook(struct watcher *watcher, bool missed_some)
{
	rd_state_e before = watcher->state;
	rd_state_e state = read_state(watcher);
	bool settled = state != RD_ADD && state != RD_DELETE;

	/* RD_CONSISTENT promises that the tables are current. */
	if ((settled || missed_some) && !refresh(watcher) && settled)
		state = RD_NOSTATE;

	/* If the state cannot be read, we would never see the base namespace begin. */
	if (state == RD_NOSTATE)
		watcher->before_base = false;
	bool started = settled && watcher->starting_up && !watcher->before_base;
	watcher->event = started ? RD_PREINIT : RD_DLACTIVITY;
	watcher->state = state;
	watcher->starting_up = watcher->starting_up && !started;
	return (struct notice_reply){ .unloaded = missed_some || (settled && before != RD_ADD) };
}

static bool loader_is_busy(const struct watcher *watcher)
{
	return watcher->state == RD_ADD || watcher->state == RD_DELETE || watcher->starting_up;
}

static bool overlaps_object(struct space *space, struct extent range)
{
	SCOPED_VIEW(view, space);
	const struct module_range *last = layout_range_below(view.layout, range.end - 1);
	return last != NULL && (last->end > range.start || view.layout->overlapping);
}

static bool may_be_remap(struct space *space, const struct notice *notice)
{
	SCOPED_VIEW(view, space);
	return (notice->reasons & NOTICE_MAPPED) != 0 && remaps_may_follow(view.layout, notice);
}

/*
 * Handles a notice of a system call. Unlike the hook, that can come at any point of the loader's
 * work.
 */
static struct notice_reply on_call(struct watcher *watcher, const struct notice *notice)
{
	bool unmapped = (notice->reasons & NOTICE_UNMAPPED) != 0 &&
			overlaps_object(watcher->space, notice->range);
	bool wanted = unmapped || may_be_remap(watcher->space, notice) ||
		      (notice->reasons & NOTICE_RESCAN) != 0;
	bool loading = unmapped || (notice->reasons & NOTICE_LOADING) != 0;
	if (!loading || (watcher->starting_up && read_state(watcher) == RD_NOSTATE))
		return (struct notice_reply){ .has_remaps = wanted && refresh(watcher) };

	struct notice_reply reply = on_hook(watcher, wanted);
	reply.has_remaps = wanted;
	return reply;
}

static void add_remaps(struct watcher *watcher, struct notice_reply *reply)
{
	SCOPED_VIEW(view, watcher->space);
	remaps_find(view.layout, watcher->remaps);
	remaps_find_mappers(view.layout, reply->mappers);
}

static struct notice_reply answer(struct watcher *watcher, const struct notice *notice)
{
	if ((notice->reasons & NOTICE_EXEC) != 0)
		return on_exec(watcher);
	if ((notice->reasons & NOTICE_MISSED) != 0)
		watcher->before_base = false;

	bool replaced = (notice->reasons & NOTICE_MAPPED) != 0 &&
			overlaps_object(watcher->space, notice->range);
	struct notice_reply reply;
	if ((notice->reasons & (NOTICE_HOOK | NOTICE_MISSED)) != 0) {
		reply = on_hook(watcher, notice->reasons != NOTICE_HOOK);
		reply.has_remaps = notice->reasons != NOTICE_HOOK || !loader_is_busy(watcher);
	} else {
		reply = on_call(watcher, notice);
	}
	reply.loader_busy = loader_is_busy(watcher);
	reply.code_replaced = replaced;
	reply.has_remaps &= notice->wants_remaps;
	if (reply.has_remaps)
		add_remaps(watcher, &reply);
	return reply;
}

/* A callback may fork and return in the child, which must not answer for its parent. */
static bool is_original(const struct watcher *watcher)
{
	return fork_generation() == watcher->generation;
}

/* Returns false once the controller has closed the socket. */
static bool receive_notice(struct watcher *watcher, struct notice *notice)
{
	int memory = -1;
	ssize_t got = channel_receive(watcher->socket, notice, sizeof(*notice), &memory, 1);
	bool arrived = got > 0 || (got < 0 && errno == EMFILE);
	if (memory >= 0)
		live_target_lend_memory(space_target(watcher->space), memory);
	return arrived;
}

static void *watch(void *arg)
{
	struct watcher *watcher = arg;
	struct notice notice;
	while (is_original(watcher) && receive_notice(watcher, &notice)) {
		struct notice_reply reply = answer(watcher, &notice);
		bool auditor_runs = (notice.reasons & NOTICE_EXEC) == 0 && watcher->before_base;
		reply.starting_up =
			watcher->starting_up && !auditor_runs && watcher->hook_addr != 0;
		if (is_original(watcher))
			TEMP_FAILURE_RETRY(
				send(watcher->socket, &reply, sizeof(reply), MSG_NOSIGNAL));
	}
	watcher->controller_gone = true;
	return NULL;
}

int watcher_start(struct watcher *watcher, struct space *space, const struct channel *channel)
{
	watcher->space = space;
	watcher->socket = channel->sockets.loader;
	watcher->remaps = &channel->mailbox->watcher_remaps;
	watcher->generation = fork_generation();
	start_program(watcher);
	int error = thread_start(&watcher->thread, 0, watch, watcher);
	watcher->started = error == 0;
	return error;
}

void watcher_stop(struct watcher *watcher)
{
	if (!watcher->started)
		return;
	shutdown(watcher->socket, SHUT_RDWR);
	pthread_join(watcher->thread, NULL);
	watcher->started = false;
}
