/* SPDX-License-Identifier: BSD-2-Clause */
/* proctool symbols: each symbol of one object or of all, in address order. */
#include "common/options.h"
#include "common/output.h"
#include "common/target.h"

#include <inttypes.h>

struct symbol_listing {
	struct output out;
	struct proc_handle *handle;
	const struct proc_object *object; /* the one being listed */
	int status;
};

/* ELF gives four bits each to a symbol's type and to its binding. */
static const char *const types[16] = {
	[STT_NOTYPE] = "notype", [STT_OBJECT] = "object", [STT_FUNC] = "func",
	[STT_COMMON] = "common", [STT_TLS] = "tls",	  [STT_GNU_IFUNC] = "ifunc",
};

static const char *const bindings[16] = {
	[STB_LOCAL] = "local",
	[STB_GLOBAL] = "global",
	[STB_WEAK] = "weak",
	[STB_GNU_UNIQUE] = "unique",
};

static void print_text(struct output *out, const char *object, const struct proc_symbol *symbol)
{
	const char *type = types[GELF_ST_TYPE(symbol->sym.st_info)];
	const char *binding = bindings[GELF_ST_BIND(symbol->sym.st_info)];
	char size[ADDR_WIDTH + 1];
	snprintf(size, sizeof(size), "0x%" PRIx64, symbol->sym.st_size);

	text_addr(out, symbol->sym.st_value);
	text_printf(out, "  %8s  %-6s  %-6s  ", size, type != NULL ? type : "-",
		    binding != NULL ? binding : "-");
	text_name(out, object);
	text_printf(out, "`");
	text_name(out, symbol->name);
	if (symbol->version != NULL) {
		text_printf(out, "%s", symbol->obsolete ? "@" : "@@");
		text_name(out, symbol->version);
	}
}

static void print_json(struct output *out, const char *object, const struct proc_symbol *symbol)
{
	json_begin_object(out, NULL);
	json_string(out, "object", object);
	json_string(out, "symbol", symbol->name);
	json_hex(out, "address", symbol->sym.st_value);
	json_hex(out, "size", symbol->sym.st_size);
	json_string(out, "type", types[GELF_ST_TYPE(symbol->sym.st_info)]);
	json_string(out, "binding", bindings[GELF_ST_BIND(symbol->sym.st_info)]);
	json_string(out, "version", symbol->version);
	json_bool(out, "obsolete", symbol->obsolete);
	json_end_object(out);
}

static int print_symbol(void *arg, const struct proc_symbol *symbol)
{
	struct symbol_listing *listing = arg;
	/* File and section symbols are for the linker, and name nothing in memory. */
	int type = GELF_ST_TYPE(symbol->sym.st_info);
	if (type == STT_FILE || type == STT_SECTION)
		return 0;

	if (listing->out.json)
		print_json(&listing->out, listing->object->name, symbol);
	else
		print_text(&listing->out, listing->object->name, symbol);
	return output_end_line(&listing->out) != 0;
}

static int list_object(void *arg, const struct proc_object *object)
{
	struct symbol_listing *listing = arg;
	if (object->symbols_from == NULL)
		return 0;
	listing->object = object;
	if (proc_visit_symbols(listing->handle, object, PROC_BY_ADDR, print_symbol, listing) < 0)
		listing->status = complain_of_library();
	return listing->out.error != 0;
}

static void list_module(struct symbol_listing *listing, const char *module)
{
	const struct proc_object *object = proc_find_object(listing->handle, module);
	if (object == NULL)
		listing->status = complain_of_library();
	else if (object->symbols_from == NULL)
		listing->status =
			complain("%s has no symbols: %s", object->path,
				 object->problem != NULL ? object->problem : "none found");
	else
		list_object(listing, object);
}

int symbols_command(int argc, char **argv)
{
	AUTO_TARGET struct target target = { 0 };
	struct symbol_listing listing = { .out.stream = stdout };
	const struct syntax syntax = {
		"(-p PID | --core FILE | -f FILE | --kernel) [MODULE]",
		"List the symbols of MODULE, or of every object, in address order."
		"\vThe columns are address, size, type, binding and raw name. Of the names at one "
		"address, the preferred one comes first. MODULE is a path, a file name, a soname, "
		"the start of one (libc), or a.out for the program.",
		{ { &kernel_argp, &target }, { &output_argp, &listing.out } },
	};
	struct operands operands = parse_arguments(&syntax, argc, argv);
	if (operands.count > 1)
		usage_error("symbols takes one module, and '%s' is a second", operands.words[1]);

	int status = target_open(&target);
	if (status != EXIT_SUCCESS)
		return status;
	listing.handle = target.handle;
	if (operands.count == 1)
		list_module(&listing, operands.words[0]);
	else if (proc_visit_objects(target.handle, list_object, &listing) < 0)
		listing.status = complain_of_library();
	return output_finish(&listing.out, listing.status);
}
