/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/probes.h"

#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"

static void probe_destroy(void *node)
{
	struct probe *probe = node;
	free((void *)(uintptr_t)probe->info.label);
	free(probe);
}

void probes_deinit(struct probes *probes)
{
	tdestroy(probes->by_label, probe_destroy);
	tdestroy(probes->names, free);
}

static int compare_probes(const void *left, const void *right)
{
	const struct proc_probe *a = left;
	const struct proc_probe *b = right;
	return a->kind != b->kind ? COMPARE(a->kind, b->kind) : strcmp(a->label, b->label);
}

static enum proc_probe_kind kind_of(const struct proc_site *site)
{
	if (site->kind == PROC_SITE_USDT)
		return PROC_PROBE_USDT;
	if (site->kind == PROC_SITE_LINE || site->kind == PROC_SITE_OFFSET)
		return PROC_PROBE_PLACE;
	if (site->is_return)
		return PROC_PROBE_RETURN;
	return site->kind == PROC_SITE_INLINE ? PROC_PROBE_INLINE : PROC_PROBE_ENTRY;
}

static int format_label(const struct proc_site *site, char **label)
{
	const char *object = site->object->name;
	if (site->kind == PROC_SITE_USDT)
		return asprintf(label, "%s`%s:%s", object, site->provider, site->name);
	if (site->kind == PROC_SITE_LINE)
		return asprintf(label, "%s`%s:%u", object, site->file, site->line);
	if (site->kind == PROC_SITE_OFFSET)
		return asprintf(label, "%s`%s+0x%" PRIx64, object, site->demangled, site->offset);
	return asprintf(label, "%s`%s%s", object, site->demangled,
			site->is_return ? ":return" : "");
}

int probes_of_site(struct probes *probes, const struct proc_site *site, void *cookie,
		   struct probe **probe)
{
	char *label;
	struct probe *added = malloc(sizeof(*added));
	if (added == NULL || format_label(site, &label) < 0) {
		free(added);
		return fail_memory();
	}
	*added = (struct probe){ .info = { label, kind_of(site), probes->count, cookie, false } };

	struct probe **known = tsearch(added, &probes->by_label, compare_probes);
	if (known != NULL && *known == added)
		probes->count++;
	else
		probe_destroy(added);
	if (known == NULL)
		return fail_memory();
	*probe = *known;
	return 0;
}

static void withdraw_if_guessed(const void *node, VISIT order, void *request)
{
	struct probe *probe = *(struct probe *const *)node;
	if ((order == postorder || order == leaf) && probe->guessed_by == request)
		probe->info.withdrawn = !probe->is_certain;
}

void probes_withdraw(struct probes *probes, const struct probe_request *request)
{
	twalk_r(probes->by_label, withdraw_if_guessed, (void *)(uintptr_t)request);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

int probes_keep_name(struct probes *probes, const char **name)
{
	if (*name == NULL)
		return 0;
	char *copy = strdup(*name);
	char **known = copy != NULL ? tsearch(copy, &probes->names, compare_names) : NULL;
	if (known == NULL || *known != copy)
		free(copy);
	if (known == NULL)
		return fail_memory();
	*name = *known;
	return 0;
}
