/* SPDX-License-Identifier: BSD-2-Clause */
/* proctool objects: the program and its libraries, and where their names come from. */
#include "commands/maps.h"
#include "common/options.h"
#include "common/output.h"
#include "common/target.h"

#include <string.h>

struct object_listing {
	struct output out;
	const struct target *target;
	int build_id_width;
	int sources_width;
};

static const char build_id_title[] = "BUILD ID";
static const char sources_title[] = "SYMBOLS FROM";

static const char *or_dash(const char *text)
{
	return text != NULL ? text : "-";
}

static uint64_t addr_of(const struct proc_object *object)
{
	return object->flags & PROC_OBJECT_MISSING ? PROC_UNKNOWN : object->addr;
}

static bool is_not_found(const struct proc_object *object)
{
	return object->flags & (PROC_OBJECT_MISSING | PROC_OBJECT_NO_FILE);
}

/* Returns where the file of a core's object was found, if that is not at its own path; or NULL. */
static const char *found_at(const struct object_listing *listing, const struct proc_object *object,
			    char path[PATH_MAX])
{
	bool has_path =
		listing->target->core != NULL &&
		proc_mapping_path(listing->target->handle, object->addr, path, PATH_MAX) == 0;
	return has_path && strcmp(path, object->path) != 0 ? path : NULL;
}

static void widen(int *width, const char *text)
{
	int length = (int)strlen(or_dash(text));
	if (length > *width)
		*width = length;
}

static int measure(void *arg, const struct proc_object *object)
{
	struct object_listing *listing = arg;
	widen(&listing->build_id_width, object->build_id);
	widen(&listing->sources_width, object->symbols_from);
	return 0;
}

static void print_columns(struct object_listing *listing, const char *build_id, const char *sources)
{
	text_printf(&listing->out, "  %-*s  %-*s  ", listing->build_id_width, or_dash(build_id),
		    listing->sources_width, or_dash(sources));
}

static void print_titles(struct object_listing *listing, struct proc_handle *handle)
{
	widen(&listing->build_id_width, build_id_title);
	widen(&listing->sources_width, sources_title);
	proc_visit_objects(handle, measure, listing);

	text_printf(&listing->out, "%-*s", ADDR_WIDTH, "ADDRESS");
	print_columns(listing, build_id_title, sources_title);
	text_printf(&listing->out, "PATH");
	output_end_line(&listing->out);
}

static void print_remark(struct output *out, const char *label, const char *remark)
{
	if (remark == NULL)
		return;
	output_end_line(out);
	text_printf(out, "%*s  %s: ", ADDR_WIDTH, "", label);
	text_name(out, remark);
}

static void print_text(struct object_listing *listing, const struct proc_object *object)
{
	struct output *out = &listing->out;
	text_addr(out, addr_of(object));
	print_columns(listing, object->build_id, object->symbols_from);
	text_name(out, object->path);
	if (object->flags & PROC_OBJECT_DELETED)
		text_printf(out, " (deleted)");
	if (is_not_found(object))
		text_printf(out, " (not found)");
	if (object->flags & PROC_OBJECT_UNVERIFIED)
		text_printf(out, " (unverified)");
	if (object->lmid != 0)
		text_printf(out, " (namespace %u)", object->lmid);
	char path[PATH_MAX];
	print_remark(out, "found at", found_at(listing, object, path));
	print_remark(out, "debug file", object->debug_path);
	print_remark(out, "problem", object->problem);
}

static void print_json(struct object_listing *listing, const struct proc_object *object)
{
	struct output *out = &listing->out;
	bool has_no_addr = object->flags & PROC_OBJECT_MISSING;

	json_begin_object(out, NULL);
	json_string(out, "path", object->path);
	json_addr(out, "address", addr_of(object));
	json_string(out, "build_id", object->build_id);
	json_string(out, "symbols_from", object->symbols_from);
	json_string(out, "problem", object->problem);
	json_string(out, "object", object->name);
	json_string(out, "soname", object->soname);
	json_string(out, "debug_file", object->debug_path);
	json_addr(out, "size", has_no_addr ? PROC_UNKNOWN : object->size);
	json_addr(out, "bias",
		  has_no_addr || (object->flags & PROC_OBJECT_NO_BIAS) ? PROC_UNKNOWN
								       : object->bias);
	json_number(out, "namespace", object->lmid);
	json_bool(out, "deleted", object->flags & PROC_OBJECT_DELETED);
	json_bool(out, "missing", is_not_found(object));
	if (listing->target->core != NULL) {
		char path[PATH_MAX];
		json_bool(out, "unverified", object->flags & PROC_OBJECT_UNVERIFIED);
		json_string(out, "found_at", found_at(listing, object, path));
	}
	json_end_object(out);
}

static int print_object(void *arg, const struct proc_object *object)
{
	struct object_listing *listing = arg;
	if (listing->out.json)
		print_json(listing, object);
	else
		print_text(listing, object);
	return output_end_line(&listing->out) != 0;
}

#define OPTION_MAPS OPTION_OF_COMMAND

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	(void)value;
	if (key != OPTION_MAPS)
		return ARGP_ERR_UNKNOWN;
	*(bool *)state->input = true;
	return 0;
}

static const struct argp maps_argp = {
	.options =
		(const struct argp_option[]){
			{ "maps", OPTION_MAPS,
			  .doc = "List all mappings instead, each with its kind" },
			{ 0 } },
	.parser = parse_option,
};

int objects_command(int argc, char **argv)
{
	AUTO_TARGET struct target target = { 0 };
	struct object_listing listing = { .out.stream = stdout, .target = &target };
	bool wants_maps = false;
	const struct syntax syntax = {
		"(-p PID | --core FILE | -f FILE | --kernel)",
		"List the program and its libraries in the loader's order, with the sources of "
		"their names."
		"\vLIBPROC_DEBUG=1 tells which files were tried for each, and why they were "
		"refused.",
		{ { &kernel_argp, &target },
		  { &maps_argp, &wants_maps },
		  { &output_argp, &listing.out } },
	};
	struct operands operands = parse_arguments(&syntax, argc, argv);
	if (operands.count > 0)
		usage_error("objects takes only options, not '%s'", operands.words[0]);
	if (wants_maps && target.file != NULL)
		usage_error(
			"--maps needs a process or a core; a file that is not run has no mappings");

	if (wants_maps && target.is_kernel)
		usage_error(
			"--maps needs a process or a core; the kernel does not list its mappings");

	target.lists_problems = !wants_maps;
	int status = target_open(&target);
	if (status != EXIT_SUCCESS)
		return status;
	if (wants_maps)
		return output_finish(&listing.out, maps_print(target.handle, &listing.out));
	if (!listing.out.json)
		print_titles(&listing, target.handle);
	if (proc_visit_objects(target.handle, print_object, &listing) < 0)
		status = complain_of_library();
	return output_finish(&listing.out, status);
}
