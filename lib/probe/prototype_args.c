/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/prototype_args.h"

#include "arch/passing.h"
#include "base/error.h"
#include "base/text.h"
#include "object/clone_suffix.h"
#include "object/type_prototypes.h"
#include "probe/scope.h"
#include "space/source_lines.h"
#include "symbols/demangle.h"

/* A function's prologue has taken its arguments out of their registers within this many bytes. */
#define PROLOGUE_SIZE 128

#define PLT_SUFFIX "@plt"

/* The function that has the prototype. */
struct callee {
	const struct module *module;
	struct symbol symbol; /* zeroed if it has none */
	bool has_code;	      /* `symbol` is its own, and not that of a resolver or a stub */
	struct prototype prototype;
};

struct alias_search {
	struct space *space;
	const struct module *module;
	struct prototype *prototype;
};

/* Returns 1 if the alias is declared. The symbol of a resolver names another function. */
static int try_alias(void *arg, const struct symbol *symbol)
{
	const struct alias_search *search = arg;
	if (GELF_ST_TYPE(symbol->elf.st_info) != STT_FUNC)
		return 0;
	int error = space_source_declaration(search->space, search->module, symbol->name,
					     search->prototype);
	return error_is_shortage(error) ? error : error == 0;
}

/* C code that calls an assembly function declares it, by any of its names. */
static int find_declared(struct space *space, const struct module *module, uint64_t vaddr,
			 struct prototype *prototype)
{
	int result = object_each_alias(module->object, vaddr, try_alias,
				       &(struct alias_search){ space, module, prototype });
	return result == 0 ? -ENOENT : MIN(result, 0);
}

static int find_at(struct space *space, const struct module *module, uint64_t vaddr,
		   struct callee *callee)
{
	int error = space_source_prototype(space, module, vaddr, PROTOTYPE_OF_FUNCTION,
					   &callee->prototype);
	if (error == -ENOENT)
		error = type_prototype_at(module->object, vaddr, &callee->prototype);
	if (error == -ENOENT)
		error = find_declared(space, module, vaddr, &callee->prototype);
	if (error < 0)
		return error;

	callee->module = module;
	callee->has_code = true;
	error = object_symbol_at(module->object, vaddr, &callee->symbol);
	if (error < 0 || callee->symbol.elf.st_value != vaddr)
		callee->symbol = (struct symbol){ 0 };
	return error_is_shortage(error) ? error : 0;
}

/* An implementation is often assembly code, but its resolver's type tells the parameters' types. */
static int find_by_resolver(struct space *space, const struct module *module, uint64_t vaddr,
			    struct callee *callee)
{
	callee->module = module;
	callee->has_code = false;
	return space_source_prototype(space, module, vaddr, PROTOTYPE_OF_RESULT,
				      &callee->prototype);
}

struct export
{
	struct symbol symbol;
	size_t count;
};

/* Old versions of a function may have other parameters than the default one. */
static int note_export(void *arg, const struct symbol *symbol)
{
	struct export *export = arg;
	if (!symbol_type_is_function(GELF_ST_TYPE(symbol->elf.st_info)) ||
	    (!symbol->dynamic && GELF_ST_TYPE(symbol->elf.st_info) != STT_GNU_IFUNC))
		return 0;
	if (export->count == 0 || symbol->elf.st_value != export->symbol.elf.st_value)
		export->count++;
	export->symbol = *symbol;
	return 0;
}

static void scope_deinit(struct scope *scope)
{
	free(scope->modules.items);
}

/* Looks at the first definition that the loader would find for `from`. */
static int find_by_name(const struct view *view, struct module *from, const char *name,
			struct callee *callee)
{
	CLEANUP(scope_deinit) struct scope scope = { 0 };
	int error = scope_init(&scope, view->layout, from);
	for (size_t i = 0; error == 0 && i < scope.modules.count; i++) {
		const struct module *module = scope.modules.items[i];
		struct export export = { 0 };
		error = object_each_named(module->object, name, note_export, &export);
		if (error_ends_search(error) || export.count > 1)
			break;
		error = 0;
		if (export.count == 0)
			continue;

		uint64_t vaddr = export.symbol.elf.st_value;
		return GELF_ST_TYPE(export.symbol.elf.st_info) == STT_GNU_IFUNC
			       ? find_by_resolver(view->space, module, vaddr, callee)
			       : find_at(view->space, module, vaddr, callee);
	}
	return error_ends_search(error) ? error : -ENOENT;
}

/* One function may have several versions, or a resolver in each of several objects. */
static int find_indirect(struct view *view, const struct proc_site *site, struct module *module,
			 struct callee *callee)
{
	if (site->resolver_addr != 0) {
		const struct module *owner = module_from_proc_object(site->object);
		return find_by_resolver(view->space, owner, site->resolver_addr - owner->info.bias,
					callee);
	}

	struct symbol symbol;
	int error = object_symbol_named(module->object, site->name, &symbol);
	if (error == 0 && GELF_ST_TYPE(symbol.elf.st_info) == STT_GNU_IFUNC)
		return find_by_resolver(view->space, module, symbol.elf.st_value, callee);
	if (error_ends_search(error))
		return error;

	/* The choice lies in another object, such as the vDSO. */
	struct module *program = layout_program(view->layout);
	return program != NULL && program->object != NULL
		       ? find_by_name(view, program, site->name, callee)
		       : -ENOENT;
}

/* The definition may be in a library without debug data, or in one that is not loaded yet. */
static int find_imported(const struct view *view, struct module *module, const char *stub_name,
			 struct callee *callee)
{
	AUTO_FREE char *name = strndup(stub_name, strlen(stub_name) - strlen(PLT_SUFFIX));
	int error = name != NULL ? find_by_name(view, module, name, callee) : fail_memory();
	if (error != -ENOENT)
		return error;
	callee->module = module;
	callee->has_code = false;
	return space_source_declaration(view->space, module, name, &callee->prototype);
}

static int find_callee(struct view *view, const struct proc_site *site, uint64_t addr,
		       struct callee *callee)
{
	struct module *module;
	int error = view_module_at(view, addr, &module);
	if (error < 0 || module->object == NULL)
		return error < 0 ? error : -ENOENT;

	if (site->kind == PROC_SITE_PLT && text_ends_with(site->name, PLT_SUFFIX))
		return find_imported(view, module, site->name, callee);

	error = addr != site->resolver_addr
			? find_at(view->space, module, addr - module->info.bias, callee)
			: -ENOENT;
	if (error == -ENOENT &&
	    (site->kind == PROC_SITE_IFUNC || site->kind == PROC_SITE_UNRESOLVED))
		return find_indirect(view, site, module, callee);
	return error;
}

/* Any suffix that we do not know may mark a copy too. */
static bool is_copy(const char *name)
{
	size_t stem_length;
	return suffix_kind(name, &stem_length) != SUFFIX_WHOLE ||
	       memchr(name, '.', stem_length) != NULL;
}

/* Counts the parameters in a demangled name, such as "ns::f(pair<int, int>, char) const". */
static size_t count_parameters(const char *name)
{
	const char *end = strrchr(name, ')');
	size_t commas = 0;
	unsigned depth = 0;
	for (const char *at = end; at != NULL && at > name; at--) {
		if (*at == ')' || *at == '>')
			depth++;
		else if ((*at == '(' || *at == '<') && --depth == 0)
			return at + 1 == end ? 0 : commas + 1;
		commas += *at == ',' && depth == 1;
	}
	return SIZE_MAX;
}

/*
 * clang omits the parameters of a thunk. Without optimization, it also omits an unused one whose
 * class is passed by reference.
 */
static int check_count(struct callee *callee)
{
	struct signature *signature = &callee->prototype.signature;
	if (!signature->may_omit_classes || signature->count == PROC_MAX_VALUES ||
	    callee->symbol.name == NULL || !demangle_applies(callee->symbol.name))
		return 0;

	const char *name;
	int error = object_demangle(callee->module->object, &callee->symbol, &name);
	size_t count = signature->has_more;
	for (size_t i = 0; i < signature->count; i++)
		count += !callee->prototype.parameters[i].is_artificial;
	if (error < 0)
		return error;
	if (signature->count == 0 && strstr(name, " thunk to ") != NULL)
		return -ENOENT;
	if (count_parameters(name) != count)
		signature->convention = CONVENTION_OTHER;
	return 0;
}

static bool should_follow_convention(const struct callee *callee)
{
	enum convention convention = callee->prototype.signature.convention;
	if (!callee->has_code || convention == CONVENTION_OTHER)
		return convention == CONVENTION_C;
	return callee->symbol.name != NULL && !is_copy(callee->symbol.name) &&
	       (convention == CONVENTION_C ||
		GELF_ST_BIND(callee->symbol.elf.st_info) != STB_LOCAL);
}

static bool is_same_place(const struct operand *a, const struct operand *b)
{
	return a->kind == b->kind && a->constant == b->constant &&
	       a->base.number == b->base.number && a->base.size == b->base.size;
}

static bool disagrees(const struct parameter *parameter, const struct operand *expected)
{
	/* The location of an argument on the stack is worked out from the stack pointer. */
	if (parameter->place == PLACE_SOURCE && expected->kind == OPERAND_MEMORY)
		return false;
	return parameter->operand.kind != OPERAND_UNKNOWN && expected->kind != OPERAND_UNKNOWN &&
	       !is_same_place(&parameter->operand, expected);
}

/* Where a location may be wrong too, one that disagrees is dropped. */
static bool reconcile_locations(struct prototype *prototype, const struct operand *expected)
{
	bool all_agree = true;
	for (size_t i = 0; i < prototype->signature.count; i++) {
		if (!disagrees(&prototype->parameters[i], &expected[i]))
			continue;
		all_agree = false;
		if (prototype->signature.may_be_reassigned)
			prototype->parameters[i].place = PLACE_NOWHERE;
	}
	return all_agree;
}

/* CTF and GCC's DWARF omit attributes such as regparm and ms_abi, but the code may betray them. */
static bool code_agrees(const struct callee *callee, struct passing passing)
{
	if (passing.is_lost || callee->prototype.signature.has_more)
		passing.integers = passing.arch->calls->passing->integer_count;

	unsigned char code[PROLOGUE_SIZE];
	size_t size = MIN(callee->symbol.elf.st_size, sizeof(code));
	int error = image_read_vaddr(object_image(callee->module->object),
				     callee->symbol.elf.st_value, code, size);
	return error < 0 ? !error_is_shortage(error)
			 : !passing_is_refuted(&passing, cursor_native(code, size));
}

/* Fills `operands` by the C convention. Returns false if the function may follow another. */
static bool place_by_convention(const struct arch *arch, struct callee *callee,
				struct operand *operands)
{
	struct prototype *prototype = &callee->prototype;
	struct passing passing = { .arch = arch };
	passing_take_result(&passing, prototype->signature.result.shape);
	for (size_t i = 0; i < prototype->signature.count; i++)
		operands[i] = passing_take(&passing, prototype->parameters[i].type.shape);
	return should_follow_convention(callee) && reconcile_locations(prototype, operands) &&
	       (prototype->signature.count == 0 || !callee->has_code ||
		code_agrees(callee, passing));
}

/* Whether a place in the caller's frame is where the argument was passed, not where it is saved. */
static bool was_passed_at(const struct arch *arch, const struct prototype *prototype,
			  const struct operand *home)
{
	const struct passing_rules *rules = arch->calls->passing;
	if (home->constant >= (uint64_t)rules->first_slot + rules->other_spill_size)
		return true;

	/* The convention that saves registers there does not use this one. */
	for (size_t i = 0; i < prototype->signature.count; i++) {
		const struct operand *operand = &prototype->parameters[i].operand;
		if (operand->kind == OPERAND_SUM && operand->base.size != 0 &&
		    operand->base.number == rules->integer_registers[0])
			return true;
	}
	return false;
}

static struct operand place_by_location(const struct arch *arch, const struct callee *callee,
					const struct parameter *parameter)
{
	struct operand operand = parameter->operand;
	if (parameter->place == PLACE_VADDR)
		operand.constant += callee->module->info.bias;
	if (parameter->place == PLACE_SOURCE ||
	    (parameter->place == PLACE_HOME && !was_passed_at(arch, &callee->prototype, &operand)))
		return (struct operand){ 0 };
	return operand;
}

static struct argument argument_of(const struct parameter *parameter, struct operand operand)
{
	const struct data_type *type = &parameter->type;
	if (type->shown_as == PROC_VALUE_OPAQUE || parameter->place == PLACE_NOWHERE ||
	    (parameter->place == PLACE_LATER && operand.kind != OPERAND_MEMORY))
		operand = (struct operand){ 0 };
	operand.is_signed = type->shown_as == PROC_VALUE_SIGNED;
	return (struct argument){
		.name = parameter->name,
		.type = type->shown_as,
		.type_size = type->shape.size <= UINT8_MAX ? (uint8_t)type->shape.size : 0,
		.operand = operand,
	};
}

/* A function with a convention of its own need not return its integer as C does, or at all. */
static struct result_type result_of(const struct arch *arch, const struct data_type *type,
				    bool follows_convention)
{
	uint8_t size = type->shape.size <= UINT8_MAX ? (uint8_t)type->shape.size : 0;
	if (type->shape.kind == SHAPE_VOID)
		return (struct result_type){ .kind = RESULT_NONE };
	if (type->shown_as == PROC_VALUE_FLOAT || type->shown_as == PROC_VALUE_OPAQUE ||
	    size > arch->calls->passing->slot_size)
		return (struct result_type){ RESULT_ELSEWHERE, type->shown_as, size };
	if (!follows_convention)
		return (struct result_type){ .kind = RESULT_UNTYPED };
	return (struct result_type){ RESULT_IN_REGISTER, type->shown_as, size };
}

int prototype_args_describe(struct view *view, const struct proc_site *site, uint64_t addr,
			    struct arguments *arguments)
{
	struct callee callee = { 0 };
	int error = find_callee(view, site, addr, &callee);
	if (error == 0)
		error = check_count(&callee);
	if (error < 0)
		return error_is_shortage(error) ? error : -ENOENT;

	/* The names belong to its object, which need not be the site's. */
	module_to_proc_object(module_from_proc_object(&callee.module->info));

	const struct arch *arch = view->layout->arch;
	struct operand operands[PROC_MAX_VALUES];
	bool follows_convention = place_by_convention(arch, &callee, operands);
	arguments->result = result_of(arch, &callee.prototype.signature.result, follows_convention);
	arguments->count = callee.prototype.signature.count;
	for (size_t i = 0; i < arguments->count; i++) {
		const struct parameter *parameter = &callee.prototype.parameters[i];
		if (!follows_convention || operands[i].kind == OPERAND_UNKNOWN)
			operands[i] = place_by_location(arch, &callee, parameter);
		arguments->items[i] = argument_of(parameter, operands[i]);
	}
	return 0;
}
