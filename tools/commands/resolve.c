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
	[PROC_SITE_LINE] = "line",
	[PROC_SITE_OFFSET] = "offset",
};

static const char *const exit_kinds[] = {
	[PROC_EXIT_RETURN] = "return",	   [PROC_EXIT_DIRECT] = "tail-call",
	[PROC_EXIT_PLT] = "tail-plt",	   [PROC_EXIT_GOT] = "tail-got",
	[PROC_EXIT_INDIRECT] = "tail-ptr",
};

struct resolver {
	const struct target *target;
	struct output out;
	struct proc_resolve_options options;
	bool wants_exits;
	int status;
	size_t functions;		  /* whose exits the current probe has asked for */
	const struct proc_site *function; /* whose exits are being printed */
	size_t exits;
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

static bool has_offset(const struct proc_site *site)
{
	return (site->kind == PROC_SITE_LINE || site->kind == PROC_SITE_OFFSET) &&
	       site->offset != PROC_UNKNOWN;
}

static void print_place_text(struct output *out, const struct proc_site *site, const char *kind)
{
	text_addr(out, site->addr);
	text_printf(out, "  %-10s  ", kind);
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
	if (has_offset(site))
		text_printf(out, "+0x%" PRIx64, site->offset);
	if (site->is_return)
		text_printf(out, ":return");
	if (site->path != NULL && site->file_offset != PROC_UNKNOWN) {
		text_printf(out, "  ");
		text_name(out, site->path);
		text_printf(out, ":0x%" PRIx64, site->file_offset);
	}
}

static void print_text(struct output *out, const struct proc_site *site)
{
	print_place_text(out, site, kinds[site->kind]);
	if (site->file != NULL) {
		text_printf(out, "  at ");
		text_name(out, site->file);
		text_printf(out, ":%u", site->line);
	}
	if (site->kind == PROC_SITE_USDT)
		print_usdt_text(out, site);
	if (site->is_return && site->no_return != NULL) {
		text_printf(out, "  unsafe: ");
		text_name(out, site->no_return);
	}
}

static void print_place_json(struct output *out, const struct proc_site *site, const char *kind)
{
	json_string(out, "object", site->object->name);
	json_string(out, "symbol", site->name);
	json_string(out, "version", site->version);
	json_string(out, "kind", kind);
	json_addr(out, "address", site->addr);
	json_addr(out, "file_offset", site->file_offset);
	json_string(out, "path", site->path);
	json_string(out, "demangled", site->demangled);
}

static void print_json(struct output *out, const struct proc_site *site)
{
	json_begin_object(out, NULL);
	print_place_json(out, site, kinds[site->kind]);
	json_bool(out, "return", site->is_return);
	json_string(out, "no_return", site->no_return);
	if (site->kind == PROC_SITE_USDT) {
		json_string(out, "provider", site->provider);
		json_string(out, "args", site->args);
		json_addr(out, "semaphore", unless_zero(site->semaphore_addr));
		json_addr(out, "semaphore_file_offset", unless_zero(site->semaphore_file_offset));
	}
	if (site->kind == PROC_SITE_LINE || site->kind == PROC_SITE_OFFSET)
		json_addr(out, "offset", site->offset);
	if (site->kind == PROC_SITE_LINE) {
		json_string(out, "file", site->file);
		json_number(out, "line", site->line);
	}
	json_end_object(out);
}

static int print_site(void *arg, const struct proc_site *site)
{
	struct output *out = &((struct resolver *)arg)->out;
	if (out->json)
		print_json(out, site);
	else
		print_text(out, site);
	return output_end_line(out) != 0;
}

static void print_exit_text(struct output *out, const struct proc_site *place,
			    const struct proc_exit *exit)
{
	print_place_text(out, place, exit_kinds[exit->kind]);
	if (exit->is_cold)
		text_printf(out, "  cold");
	if (exit->is_conditional)
		text_printf(out, "  conditional");
	if (exit->callee != NULL) {
		text_printf(out, "  to ");
		text_name(out, exit->callee);
	} else if (exit->callee_addr != PROC_UNKNOWN) {
		text_printf(out, "  to 0x%" PRIx64, exit->callee_addr);
	}
}

static void print_exit_json(struct output *out, const struct proc_site *place,
			    const struct proc_exit *exit)
{
	json_begin_object(out, NULL);
	print_place_json(out, place, exit_kinds[exit->kind]);
	json_addr(out, "offset", place->offset);
	json_bool(out, "cold", exit->is_cold);
	json_bool(out, "conditional", exit->is_conditional);
	json_string(out, "callee", exit->callee);
	json_addr(out, "callee_address", exit->callee_addr);
	json_end_object(out);
}

static int print_exit(void *arg, const struct proc_exit *exit)
{
	struct resolver *resolver = arg;
	struct proc_site place = *resolver->function;
	place.kind = PROC_SITE_OFFSET;
	place.offset = exit->is_cold ? PROC_UNKNOWN : exit->addr - place.addr;
	place.addr = exit->addr;
	place.file_offset = exit->file_offset;
	place.is_return = false;

	resolver->exits++;
	if (resolver->out.json)
		print_exit_json(&resolver->out, &place, exit);
	else
		print_exit_text(&resolver->out, &place, exit);
	return output_end_line(&resolver->out) != 0;
}

static void note_failure(struct resolver *resolver, int status)
{
	if (resolver->status != EXIT_USAGE)
		resolver->status = status;
}

static int print_exits(void *arg, const struct proc_site *site)
{
	struct resolver *resolver = arg;
	if (site->kind != PROC_SITE_FUNCTION && site->kind != PROC_SITE_CLONE &&
	    site->kind != PROC_SITE_IFUNC && site->kind != PROC_SITE_UNRESOLVED)
		return 0;
	resolver->functions++;
	resolver->function = site;
	resolver->exits = 0;

	const char *problem = NULL;
	if (site->kind == PROC_SITE_UNRESOLVED)
		problem = "it is an indirect function whose implementation is not known";
	else if (proc_visit_exits(resolver->target->handle, site->object, site->addr, print_exit,
				  resolver) < 0)
		problem = proc_errmsg();

	if (problem != NULL)
		note_failure(resolver,
			     complain("%s`%s: %s", site->object->name, site->demangled, problem));
	else if (resolver->exits == 0)
		complain("%s`%s never returns", site->object->name, site->demangled);
	return resolver->out.error != 0;
}

static void resolve_probe(struct resolver *resolver, const char *probe)
{
	resolver->functions = 0;
	if (proc_resolve(resolver->target->handle, probe, &resolver->options,
			 resolver->wants_exits ? print_exits : print_site, resolver) < 0) {
		note_failure(resolver, errno == EINVAL ? EXIT_USAGE : EXIT_FAILURE);
		complain_of_library();
	} else if (resolver->wants_exits && resolver->functions == 0) {
		note_failure(resolver, complain("'%s' has no exits, as none of its sites is the "
						"entry of a function that is called",
						probe));
	}
}

enum {
	OPTION_FROM = OPTION_OF_COMMAND,
	OPTION_EXITS
};

static const struct argp_option resolve_options[] = {
	{ "from", OPTION_FROM, "MODULE", 0, "Give what MODULE's reference to the name binds to",
	  0 },
	{ "exits", OPTION_EXITS, NULL, 0, "Give each function's returns and tail calls", 0 },
	{ 0 },
};

static error_t parse_resolve_option(int key, char *arg, struct argp_state *state)
{
	struct resolver *resolver = state->input;
	if (key == OPTION_FROM)
		resolver->options.from = arg;
	else if (key == OPTION_EXITS)
		resolver->wants_exits = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp resolve_argp = { .options = resolve_options,
					  .parser = parse_resolve_option };

int resolve_command(int argc, char **argv)
{
	AUTO_TARGET struct target target = { 0 };
	struct resolver resolver = { .target = &target,
				     .out.stream = stdout,
				     .options.size = sizeof(resolver.options) };
	const struct syntax syntax = {
		"(-p PID | --core FILE | -f FILE) PROBE...",
		"Print each site of each PROBE: its address, kind, name, and path:offset."
		"\vA PROBE is [MODULE:]FUNCTION[:entry|:return], [MODULE:]FUNCTION+OFFSET, "
		"[MODULE:]FILE:LINE or usdt:[MODULE:]PROVIDER:NAME, and each name may be a glob. "
		"A FUNCTION is a raw, demangled or source name, NAME@VERSION or NAME@plt.",
		{ { &target_argp, &target },
		  { &output_argp, &resolver.out },
		  { &resolve_argp, &resolver } },
	};
	struct operands probes = parse_arguments(&syntax, argc, argv);
	if (probes.count == 0)
		usage_error("name a probe, such as libc:malloc");

	resolver.status = target_open(&target);
	if (resolver.status != EXIT_SUCCESS)
		return resolver.status;
	for (size_t i = 0; i < probes.count && resolver.out.error == 0; i++)
		resolve_probe(&resolver, probes.words[i]);
	return output_finish(&resolver.out, resolver.status);
}
