/* SPDX-License-Identifier: BSD-2-Clause */
/* proctool resolve: the sites of probes, with the path and offset that a uprobe needs. */
#include "common/options.h"
#include "common/output.h"
#include "common/target.h"

#include <errno.h>
#include <inttypes.h>

static const char *const kinds[] = {
	[PROC_SITE_FUNCTION] = "function",
	[PROC_SITE_CLONE] = "clone",
	[PROC_SITE_INLINE] = "inline",
	[PROC_SITE_IFUNC] = "ifunc",
	[PROC_SITE_UNRESOLVED] = "unresolved",
	[PROC_SITE_PLT] = "plt",
	[PROC_SITE_USDT] = "usdt",
};

static uint64_t unless_zero(uint64_t value)
{
	return value != 0 ? value : PROC_UNKNOWN;
}

static void print_usdt_text(struct output *out, const struct proc_site *site)
{
	if (site->args != NULL && *site->args != '\0') {
		text_printf(out, "  arguments ");
		text_name(out, site->args);
	}
	if (site->semaphore_addr != 0)
		text_printf(out, "  semaphore %#" PRIx64, site->semaphore_addr);
}

static void print_text(struct output *out, const struct proc_site *site)
{
	text_addr(out, site->addr);
	text_printf(out, "  %-10s  ", kinds[site->kind]);
	text_name(out, site->object->name);
	text_printf(out, "`");
	if (site->provider != NULL) {
		text_name(out, site->provider);
		text_printf(out, ":");
	}
	text_name(out, site->demangled);
	if (site->version != NULL) {
		text_printf(out, "@");
		text_name(out, site->version);
	}
	if (site->is_return)
		text_printf(out, ":return");
	if (site->path != NULL && site->file_offset != PROC_UNKNOWN) {
		text_printf(out, "  ");
		text_name(out, site->path);
		text_printf(out, ":0x%" PRIx64, site->file_offset);
	}
	if (site->kind == PROC_SITE_USDT)
		print_usdt_text(out, site);
	if (site->is_return && site->no_return != NULL) {
		text_printf(out, "  unsafe: ");
		text_name(out, site->no_return);
	}
}

static void print_json(struct output *out, const struct proc_site *site)
{
	json_begin_object(out, NULL);
	json_string(out, "object", site->object->name);
	json_string(out, "symbol", site->name);
	json_string(out, "version", site->version);
	json_string(out, "kind", kinds[site->kind]);
	json_addr(out, "address", site->addr);
	json_addr(out, "file_offset", site->file_offset);
	json_string(out, "path", site->path);
	json_string(out, "demangled", site->demangled);
	json_bool(out, "return", site->is_return);
	json_string(out, "no_return", site->no_return);
	if (site->kind == PROC_SITE_USDT) {
		json_string(out, "provider", site->provider);
		json_string(out, "args", site->args);
		json_addr(out, "semaphore", unless_zero(site->semaphore_addr));
		json_addr(out, "semaphore_file_offset", unless_zero(site->semaphore_file_offset));
	}
	json_end_object(out);
}

static int print_site(void *arg, const struct proc_site *site)
{
	struct output *out = arg;
	if (out->json)
		print_json(out, site);
	else
		print_text(out, site);
	return output_end_line(out) != 0;
}

#define OPTION_FROM OPTION_OF_COMMAND

static const struct argp_option resolve_options[] = {
	{ "from", OPTION_FROM, "MODULE", 0, "Give what MODULE's reference to the name binds to",
	  0 },
	{ 0 },
};

static error_t parse_resolve_option(int key, char *arg, struct argp_state *state)
{
	struct proc_resolve_options *options = state->input;
	if (key != OPTION_FROM)
		return ARGP_ERR_UNKNOWN;
	options->from = arg;
	return 0;
}

static const struct argp resolve_argp = { .options = resolve_options,
					  .parser = parse_resolve_option };

int resolve_command(int argc, char **argv)
{
	AUTO_TARGET struct target target = { 0 };
	struct output out = { .stream = stdout };
	struct proc_resolve_options options = { .size = sizeof(options) };
	const struct syntax syntax = {
		"(-p PID | --core FILE | -f FILE) PROBE...",
		"Print each site of each PROBE: its address, kind, name, and path:offset."
		"\vA PROBE is [MODULE:]FUNCTION[:entry|:return] or usdt:[MODULE:]PROVIDER:NAME, "
		"and each part may be a glob. A FUNCTION is a raw, demangled or source name, "
		"NAME@VERSION or NAME@plt.",
		{ { &target_argp, &target }, { &output_argp, &out }, { &resolve_argp, &options } },
	};
	struct operands probes = parse_arguments(&syntax, argc, argv);
	if (probes.count == 0)
		usage_error("name a probe, such as libc:malloc");

	int status = target_open(&target);
	if (status != EXIT_SUCCESS)
		return status;
	for (size_t i = 0; i < probes.count && out.error == 0; i++) {
		if (proc_resolve(target.handle, probes.words[i], &options, print_site, &out) >= 0)
			continue;
		if (status != EXIT_USAGE)
			status = errno == EINVAL ? EXIT_USAGE : EXIT_FAILURE;
		complain_of_library();
	}
	return output_finish(&out, status);
}
