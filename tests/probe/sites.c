/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/sites.h"

static const char *copy(const char *text)
{
	return text != NULL ? format("%s", text) : NULL;
}

static int keep_site(void *arg, const struct proc_site *site)
{
	static struct proc_site pool[1 << 16];
	static size_t used;
	ATF_REQUIRE(used < COUNT(pool));
	struct proc_site *kept = &pool[used++];
	*kept = *site;
	kept->path = copy(site->path);
	kept->name = copy(site->name);
	kept->demangled = copy(site->demangled);
	kept->version = copy(site->version);
	kept->no_return = copy(site->no_return);
	kept->provider = copy(site->provider);
	kept->args = copy(site->args);
	kept->file = copy(site->file);

	struct sites *sites = arg;
	if (sites->count++ == 0)
		sites->at = kept;
	return 0;
}

struct sites sites_from(struct proc_handle *handle, const char *from, const char *probe)
{
	struct proc_resolve_options options = { .size = sizeof(options), .from = from };
	struct sites sites = { 0 };
	int result = proc_resolve(handle, probe, &options, keep_site, &sites);
	if (result != 0 || sites.count == 0)
		atf_tc_fail("%s: %s", probe, proc_errmsg());
	return sites;
}

struct sites sites_of(struct proc_handle *handle, const char *probe)
{
	return sites_from(handle, NULL, probe);
}

struct proc_site site_from(struct proc_handle *handle, const char *from, const char *probe)
{
	struct sites sites = sites_from(handle, from, probe);
	ATF_REQUIRE_MSG(sites.count == 1, "%s has %zu sites: %s, %s", probe, sites.count,
			sites.at[0].name, sites.at[1].name);
	return sites.at[0];
}

struct proc_site site_of(struct proc_handle *handle, const char *probe)
{
	return site_from(handle, NULL, probe);
}

const char *refusal(struct proc_handle *handle, const struct proc_resolve_options *options,
		    const char *probe, int error)
{
	struct sites sites = { 0 };
	int result = proc_resolve(handle, probe, options, keep_site, &sites);
	int actual = errno;
	ATF_REQUIRE_MSG(result == -1 && sites.count == 0, "%s has %zu sites", probe, sites.count);
	ATF_REQUIRE_MSG(actual == error, "%s: errno %d: %s", probe, actual, proc_errmsg());
	return copy(proc_errmsg());
}

const struct proc_site *site_at(struct sites sites, uint64_t addr)
{
	for (size_t i = 0; i < sites.count; i++)
		if (sites.at[i].addr == addr)
			return &sites.at[i];
	return NULL;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct proc_site *)a)->demangled,
		      ((const struct proc_site *)b)->demangled);
}

const char *names_of(struct proc_handle *handle, const char *probe)
{
	struct sites sites = sites_of(handle, probe);
	qsort(sites.at, sites.count, sizeof(*sites.at), compare_names);
	const char *names = sites.at[0].demangled;
	for (size_t i = 1; i < sites.count; i++)
		names = format("%s; %s", names, sites.at[i].demangled);
	return names;
}

struct proc_handle *open_file(const char *path)
{
	struct proc_handle *handle = proc_open_file(path, NULL);
	ATF_REQUIRE_MSG(handle != NULL, "%s", proc_errmsg());
	return handle;
}

uint64_t hex_from(const char *command)
{
	const char *output = sh("%s", command);
	char *end;
	uint64_t value = strtoull(output, &end, 16);
	ATF_REQUIRE_MSG(end > output && *end == '\0', "%s printed \"%s\"", command, output);
	return value;
}

uint64_t nm_value(const char *file, const char *name)
{
	return hex_from(format("nm %s | awk '$3 ~ /^%s$/ { print $1 }'", file, name));
}
