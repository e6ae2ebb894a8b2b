/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/trace/probes.h"

#include <inttypes.h>
#include <search.h>
#include <string.h>

static void probe_destroy(void *node)
{
	struct probe *probe = node;
	free(probe->label);
	free(probe);
}

void probes_deinit(struct probes *probes)
{
	tdestroy(probes->tree, probe_destroy);
}

static int compare_probes(const void *left, const void *right)
{
	const struct probe *a = left;
	const struct probe *b = right;
	return a->kind != b->kind ? COMPARE(a->kind, b->kind) : strcmp(a->label, b->label);
}

/* Takes ownership of `label`. */
static struct probe *intern(struct probes *probes, enum probe_kind kind, char *label)
{
	struct probe *probe = must(malloc(sizeof(*probe)));
	*probe = (struct probe){ label, kind, .next = probes->first };
	struct probe **known = must(tsearch(probe, &probes->tree, compare_probes));
	if (*known == probe)
		probes->first = probe;
	else
		probe_destroy(probe);
	return *known;
}

static struct probe *intern_site(struct probes *probes, const struct proc_site *site)
{
	const char *object = site->object->name;
	if (site->kind == PROC_SITE_USDT)
		return intern(probes, PROBE_USDT,
			      must_format("%s`%s:%s", object, site->provider, site->name));
	if (site->kind == PROC_SITE_LINE)
		return intern(probes, PROBE_PLACE,
			      must_format("%s`%s:%u", object, site->file, site->line));
	if (site->kind == PROC_SITE_OFFSET)
		return intern(
			probes, PROBE_PLACE,
			must_format("%s`%s+0x%" PRIx64, object, site->demangled, site->offset));
	if (site->is_return)
		return intern(probes, PROBE_RETURN,
			      must_format("%s`%s:return", object, site->demangled));
	return intern(probes, site->kind == PROC_SITE_INLINE ? PROBE_INLINE : PROBE_ENTRY,
		      must_format("%s`%s", object, site->demangled));
}

struct probe *probe_of_site(struct probes *probes, const struct proc_site *site)
{
	struct probe *probe = intern_site(probes, site);
	probe->refs++;
	probe->withdrawn = false;
	return probe;
}

void probe_release(struct probe *probe)
{
	probe->withdrawn = --probe->refs == 0;
}

struct probe *probe_of_syscall(struct probes *probes, const char *name, bool is_return)
{
	if (is_return)
		return intern(probes, PROBE_SYSCALL_RETURN, must_format("syscall:%s:return", name));
	return intern(probes, PROBE_SYSCALL, must_format("syscall:%s", name));
}
