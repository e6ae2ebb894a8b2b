/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/kernel/uprobe_links.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "base/error.h"
#include "base/io.h"
#include "base/thread.h"

#define PERF_TYPE_PATH "/sys/bus/event_source/devices/uprobe/type"

/* For each uprobe, the kernel visits every process that maps the file. */
#define MAX_GROUP_SIZE 256
#define MAX_UPROBES    8192

/* Removing this many perf events takes about two seconds. */
#define MAX_PERF_UPROBES 32

#define REMOVER_STACK_SIZE (256 * KIB)

/* The uprobes of a link are adjacent, and the first has its descriptor. */
struct placed_uprobe {
	struct uprobe uprobe;
	size_t slot;
	size_t linked_count; /* with those that follow, or 0 if it is not a link's first */
	int link;
};

struct uprobe_group {
	size_t count;
	struct placed_uprobe uprobes[];
};

static int read_perf_type(uint32_t *type)
{
	char text[16] = "";
	AUTO_CLOSE int fd = open(PERF_TYPE_PATH, O_RDONLY | O_CLOEXEC);
	if (fd >= 0 && io_read_at(fd, text, sizeof(text) - 1, 0) > 0)
		*type = (uint32_t)strtoul(text, NULL, 10);
	return *type != 0 ? 0 : fail(ENOTSUP, "cannot read " PERF_TYPE_PATH);
}

int uprobe_links_init(struct uprobe_links *links, const struct program_base *base)
{
	struct utsname system;
	bool has_multi = uname(&system) == 0 && strverscmp(system.release, "6.12") >= 0;
	struct rlimit files = { 0 };
	getrlimit(RLIMIT_NOFILE, &files);
	*links = (struct uprobe_links){
		.programs = { base, .attach_type = has_multi ? ATTACH_UPROBE_MULTI : 0 },
		.max_group_size = has_multi ? MAX_GROUP_SIZE : MAX_PERF_UPROBES,
		.max_uprobes = has_multi ? MAX_UPROBES : MAX_PERF_UPROBES,
		.max_links = files.rlim_cur / 4,
	};
	int error = has_multi ? 0 : read_perf_type(&links->perf_type);

	/* The kernel may have no uprobes, or none that can sleep. */
	static const struct site_plan empty;
	return error < 0 ? error : MIN(site_programs_get(&links->programs, &empty), 0);
}

static void end_removal(struct uprobe_links *links, struct removal *removal, bool waits)
{
	if (!removal->is_started || (waits ? pthread_join(removal->thread, NULL)
					   : pthread_tryjoin_np(removal->thread, NULL)) != 0)
		return;
	removal->is_started = false;
	links->uprobe_count -= removal->uprobe_count;
}

void uprobe_links_deinit(struct uprobe_links *links)
{
	for (size_t i = 0; i < MAX_REMOVALS; i++)
		end_removal(links, &links->removals[i], true);
	site_programs_deinit(&links->programs);
}

bool uprobe_links_have_room(struct uprobe_links *links, size_t count)
{
	for (size_t i = 0; i < MAX_REMOVALS; i++)
		end_removal(links, &links->removals[i], false);
	return links->uprobe_count + count <= links->max_uprobes &&
	       links->link_count < links->max_links;
}

static void *close_link(void *fd)
{
	close((int)(intptr_t)fd);
	return NULL;
}

static void start_removal(struct uprobe_links *links, int link, size_t uprobe_count)
{
	struct removal *removal = &links->removals[links->next_removal++ % MAX_REMOVALS];
	end_removal(links, removal, true);
	links->link_count--;
	removal->uprobe_count = uprobe_count;
	removal->is_started = thread_start(&removal->thread, REMOVER_STACK_SIZE, close_link,
					   (void *)(intptr_t)link) == 0;
	if (!removal->is_started) {
		close(link);
		links->uprobe_count -= uprobe_count;
	}
}

static struct uprobe_slot *slots_of(const struct uprobe_links *links)
{
	return shared_state(links->programs.base)->uprobes;
}

void uprobe_links_detach(struct uprobe_links *links, struct uprobe_group *group, bool in_background)
{
	size_t first = links->next_removal;
	for (size_t i = 0; i < group->count; i++) {
		const struct placed_uprobe *placed = &group->uprobes[i];
		slots_of(links)[placed->slot].pid = 0;
		if (placed->linked_count > 0)
			start_removal(links, placed->link, placed->linked_count);
	}
	for (size_t i = first; !in_background && i < links->next_removal; i++)
		end_removal(links, &links->removals[i % MAX_REMOVALS], true);
	free(group);
}

/* Slots are taken in turn, so a uprobe is long gone when its slot comes round again. */
static int add_to_group(struct uprobe_links *links, struct uprobe_group *group, pid_t pid,
			struct uprobe uprobe)
{
	for (size_t i = 0; i < UPROBE_SLOTS; i++) {
		size_t slot = links->next_slot++ % UPROBE_SLOTS;
		if (slots_of(links)[slot].pid == 0) {
			slots_of(links)[slot] = (struct uprobe_slot){ uprobe.addr, (uint64_t)pid };
			group->uprobes[group->count++] =
				(struct placed_uprobe){ uprobe, .slot = slot };
			return 0;
		}
	}
	return fail(ENOSPC, "there are too many uprobes");
}

static int compare_plans(const void *a, const void *b)
{
	return COMPARE((uintptr_t)((const struct placed_uprobe *)a)->uprobe.plan,
		       (uintptr_t)((const struct placed_uprobe *)b)->uprobe.plan);
}

/* Links as many of the first uprobes as can share a link. */
static int add_link(struct uprobe_links *links, struct uprobe_request request,
		    struct placed_uprobe *first, size_t count)
{
	uint64_t file_offsets[MAX_GROUP_SIZE];
	uint64_t cookies[MAX_GROUP_SIZE];
	count = MIN(count, links->perf_type != 0 ? 1 : MAX_GROUP_SIZE);
	for (size_t i = 0; i < count && first[i].uprobe.plan == first->uprobe.plan; i++) {
		file_offsets[i] = first[i].uprobe.file_offset;
		cookies[i] = first[i].slot;
		request.count++;
	}
	request.file_offsets = file_offsets;
	request.cookies = cookies;
	request.program = site_programs_get(&links->programs, first->uprobe.plan);
	if (request.program < 0)
		return request.program;

	first->link = links->perf_type != 0 ? attach_perf_uprobe(&request, links->perf_type)
					    : attach_uprobes(&request);
	if (first->link < 0)
		return first->link;
	first->linked_count = request.count;
	links->link_count++;
	links->uprobe_count += request.count;
	return 0;
}

int uprobe_links_attach(struct uprobe_links *links, pid_t pid, const char *path,
			const struct uprobe *uprobes, size_t count, struct uprobe_group **group)
{
	struct uprobe_group *made = calloc(1, offsetof(struct uprobe_group, uprobes[count]));
	if (made == NULL)
		return fail_memory();
	int error = 0;
	for (size_t i = 0; i < count && error == 0; i++)
		error = add_to_group(links, made, pid, uprobes[i]);
	qsort(made->uprobes, made->count, sizeof(made->uprobes[0]), compare_plans);

	const struct uprobe_request request = { .pid = pid, .path = path };
	for (size_t i = 0; i < count && error == 0; i += made->uprobes[i].linked_count)
		error = add_link(links, request, &made->uprobes[i], count - i);
	if (error < 0)
		uprobe_links_detach(links, made, false);
	else
		*group = made;
	return error;
}
