/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/maps.h"

#include <inttypes.h>

static const char *const kind_names[] = {
	[PROC_MAPPING_ANONYMOUS] = "anonymous",
	[PROC_MAPPING_FILE] = "file",
	[PROC_MAPPING_SHARED] = "shared",
	[PROC_MAPPING_HEAP] = "heap",
	[PROC_MAPPING_STACK] = "stack",
	[PROC_MAPPING_KERNEL] = "kernel",
	[PROC_MAPPING_FILE_OR_SHARED] = "file|shared",
};

static const char *permissions_of(const struct proc_mapping *mapping, char text[4])
{
	text[0] = mapping->flags & MA_READ ? 'r' : '-';
	text[1] = mapping->flags & MA_WRITE ? 'w' : '-';
	text[2] = mapping->flags & MA_EXEC ? 'x' : '-';
	text[3] = '\0';
	return text;
}

/* The columns after the address */
#define COLUMNS	   "  %10s  %-4s  %10s  %-*s"
#define KIND_WIDTH 13

static void print_text(struct output *out, const struct proc_mapping *mapping, const char *name)
{
	char size[24];
	char permissions[4];
	char offset[24] = "-";
	snprintf(size, sizeof(size), "%" PRIu64 "K", mapping->length / 1024);
	if (mapping->file_offset != PROC_UNKNOWN)
		snprintf(offset, sizeof(offset), "0x%" PRIx64, mapping->file_offset);

	bool has_more = name[0] != '\0' || mapping->tid != 0;
	text_addr(out, mapping->addr);
	text_printf(out, COLUMNS, size, permissions_of(mapping, permissions), offset,
		    has_more ? KIND_WIDTH : 0, kind_names[mapping->kind]);
	text_name(out, name);
	if (mapping->tid != 0)
		text_printf(out, "%s(thread %d)", name[0] != '\0' ? " " : "", mapping->tid);
}

static void print_json(struct output *out, const struct proc_mapping *mapping, const char *name)
{
	char permissions[4];
	json_begin_object(out, NULL);
	json_hex(out, "address", mapping->addr);
	json_hex(out, "size", mapping->length);
	json_string(out, "permissions", permissions_of(mapping, permissions));
	json_string(out, "kind", kind_names[mapping->kind]);
	json_string(out, "path", name[0] != '\0' ? name : NULL);
	json_addr(out, "file_offset", mapping->file_offset);
	json_string(out, "object", mapping->object != NULL ? mapping->object->name : NULL);
	if (mapping->tid != 0)
		json_number(out, "tid", mapping->tid);
	else
		json_null(out, "tid");
	json_end_object(out);
}

struct map_listing {
	struct output *out;
	ssize_t stacks;	      /* that belong to one thread */
	bool has_joint_stack; /* then the threads that have a stack cannot be counted */
};

static int print_mapping(void *arg, const struct proc_mapping *mapping, const char *name)
{
	struct map_listing *listing = arg;
	struct output *out = listing->out;
	listing->stacks += mapping->tid != 0;
	listing->has_joint_stack |= mapping->kind == PROC_MAPPING_STACK && mapping->tid == 0;
	if (out->json)
		print_json(out, mapping, name);
	else
		print_text(out, mapping, name);
	return output_end_line(out) != 0;
}

int maps_print(struct proc_handle *handle, struct output *out)
{
	if (!out->json) {
		text_printf(out, "%-*s" COLUMNS "PATH", ADDR_WIDTH, "ADDRESS", "SIZE", "PERM",
			    "OFFSET", KIND_WIDTH, "KIND");
		output_end_line(out);
	}
	struct map_listing listing = { .out = out };
	ssize_t threads = proc_threads(handle, NULL, 0);
	int result = proc_visit_mappings(handle, print_mapping, &listing);
	if (result < 0)
		return complain_of_library();
	if (result == 0 && !listing.has_joint_stack && listing.stacks < threads)
		complain(
			"the stacks of %zd of %zd threads were not found, and show as other memory",
			threads - listing.stacks, threads);
	return EXIT_SUCCESS;
}
