/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/die_prototype.h"

#include "arch/passing.h"
#include "base/text.h"
#include "dwarf/die_location.h"
#include "dwarf/die_origin.h"
#include "dwarf/die_type.h"

#define MAX_ORIGINS  16
#define MAX_CHILDREN 4096
#define MAX_LISTED   64

/* Later versions of dwarf.h name these. */
#define LANG_CPP_17 0x2a
#define LANG_CPP_20 0x2b
#define LANG_C17    0x2c

enum language {
	LANGUAGE_UNSAID,
	LANGUAGE_C,
	LANGUAGE_CPP,
	LANGUAGE_ASSEMBLY,
	LANGUAGE_OTHER
};

enum compiler {
	COMPILER_GCC,
	COMPILER_GO,
	COMPILER_LLVM /* or any other, as we believe least of this one */
};

struct parameter_list {
	struct die dies[MAX_LISTED];
	size_t count;
	bool has_more;
};

/* What is known of the function that is being read. */
struct function {
	const struct arch *arch;
	const struct body *body;
	enum compiler compiler;
	bool tracks_variables; /* a single location in a register holds from the entry on */
	bool has_first_values; /* a parameter that was removed still starts with its own value */
	bool frame_base_is_cfa;
	bool is_optimized;
};

static enum language language_of(const struct die *die)
{
	const struct die root = die_root(die);
	switch (die_number(&root, DW_AT_language, 0, 0)) {
	case 0:
		return LANGUAGE_UNSAID;
	case DW_LANG_C89:
	case DW_LANG_C:
	case DW_LANG_C99:
	case DW_LANG_C11:
	case LANG_C17:
		return LANGUAGE_C;
	case DW_LANG_C_plus_plus:
	case DW_LANG_C_plus_plus_03:
	case DW_LANG_C_plus_plus_11:
	case DW_LANG_C_plus_plus_14:
	case LANG_CPP_17:
	case LANG_CPP_20:
		return LANGUAGE_CPP;
	case DW_LANG_Mips_Assembler:
		return LANGUAGE_ASSEMBLY;
	default:
		return LANGUAGE_OTHER;
	}
}

/* GCC records its options, and tracks variables if it optimizes. The last -O counts. */
static bool gcc_tracks_variables(const char *producer)
{
	const char *level = NULL;
	for (const char *at = producer; (at = strstr(at, " -O")) != NULL; at++)
		level = at + strlen(" -O");
	return level != NULL && *level != '0' && strstr(producer, " -fno-var-tracking ") == NULL &&
	       !text_ends_with(producer, " -fno-var-tracking");
}

static void identify_compiler(struct function *function)
{
	const struct die root = die_root(function->body->die);
	const char *producer = die_string(&root, DW_AT_producer, 0);
	if (producer != NULL && text_starts_with(producer, "GNU ")) {
		function->compiler = COMPILER_GCC;
		function->tracks_variables = gcc_tracks_variables(producer);
		function->has_first_values = function->tracks_variables &&
					     !text_starts_with(producer, "GNU GIMPLE") && /* LTO */
					     strstr(producer, " -fno-var-tracking") == NULL;
	} else if (producer != NULL && text_starts_with(producer, "Go ")) {
		function->compiler = COMPILER_GO;
		function->has_first_values = true;
	} else {
		/* clang describes calls only if it optimizes. */
		const struct die *die = function->body->die;
		function->compiler = COMPILER_LLVM;
		function->tracks_variables = true;
		function->is_optimized = die_has(die, DW_AT_call_all_calls) ||
					 die_has(die, DW_AT_GNU_all_call_sites);
	}
}

/* Moves to the DIE that this one is an instance of. Fails if that cannot be read. */
static bool find_origin(struct die *die)
{
	for (unsigned i = 0; i < MAX_ORIGINS; i++) {
		if (!die_has(die, DW_AT_abstract_origin))
			return true;
		if (!die_follow(die, DW_AT_abstract_origin))
			return false;
	}
	return false;
}

/* Go lists its results as parameters. */
static void list_child(struct parameter_list *list, const struct die *child)
{
	unsigned tag = die_tag(child);
	if (tag == DW_TAG_unspecified_parameters ||
	    (tag == DW_TAG_formal_parameter && list->count == MAX_LISTED)) {
		list->has_more = true;
	} else if (tag == DW_TAG_formal_parameter) {
		struct die origin = *child;
		find_origin(&origin);
		if (!die_flag(&origin, DW_AT_variable_parameter))
			list->dies[list->count++] = *child;
	}
}

static void list_parameters(const struct die *function, struct parameter_list *list)
{
	list->count = 0;
	list->has_more = false;
	unsigned visits = 0;
	struct die child;
	for (bool found = die_child(function, &child); found && visits++ < MAX_CHILDREN;
	     found = die_next_sibling(&child)) {
		list_child(list, &child);
		if (die_tag(&child) != DW_TAG_GNU_formal_parameter_pack)
			continue;
		struct die packed;
		for (bool more = die_child(&child, &packed); more && visits++ < MAX_CHILDREN;
		     more = die_next_sibling(&packed))
			list_child(list, &packed);
	}
}

static bool is_instance(struct die die, const struct die *declared)
{
	return find_origin(&die) && die_equal(&die, declared);
}

static const struct die *find_instance(struct parameter_list *instances, const struct die *declared)
{
	for (size_t i = 0; i < instances->count; i++)
		if (is_instance(instances->dies[i], declared))
			return &instances->dies[i];
	return NULL;
}

static bool are_all_declared(const struct parameter_list *instances,
			     const struct parameter_list *declared)
{
	size_t found = 0;
	for (size_t i = 0; i == found && i < instances->count; i++)
		for (size_t j = 0; i == found && j < declared->count; j++)
			found += is_instance(instances->dies[i], &declared->dies[j]);
	return found == instances->count;
}

/* GCC declares these for all variants of a constructor or destructor, though few have them. */
static bool is_optional(const char *name)
{
	return name != NULL && (strcmp(name, "__in_chrg") == 0 || strcmp(name, "__vtt_parm") == 0);
}

static bool is_constant(struct place place)
{
	return place.kind == PLACE_IS_CONSTANT || place.kind == PLACE_IS_VADDR;
}

/* GCC's lists say when each place holds. Its single place in a frame waits for the prologue. */
static void take_gcc_place(const struct function *function, bool is_single, struct place place,
			   struct parameter *parameter)
{
	const struct arch *arch = function->arch;
	uint8_t size = (uint8_t)parameter->type.shape.size;
	if (is_constant(place) && function->has_first_values) {
		parameter->place = place.kind == PLACE_IS_VADDR ? PLACE_VADDR : PLACE_AT_ENTRY;
		parameter->operand = (struct operand){ .kind = OPERAND_SUM,
						       .constant = place.number,
						       .word_size = (uint8_t)arch->word_size,
						       .size = size };
	} else if (place.kind == PLACE_IS_IN_FRAME && function->frame_base_is_cfa &&
		   place.number <= INT32_MAX) {
		parameter->place = is_single ? PLACE_HOME : PLACE_AT_ENTRY;
		parameter->operand = passing_on_stack(arch, place.number, size);
	}
}

/*
 * LLVM's callers pass anything for a parameter whose first value is not used. It then has no
 * location, or that of its next value. Places in a frame are never right for the entry.
 */
static bool llvm_may_drop(enum die_location_kind kind, struct place place)
{
	return kind == DIE_LOCATION_NONE || is_constant(place) || place.kind == PLACE_IS_COMPUTED ||
	       (kind == DIE_LOCATION_LATER &&
		(place.kind == PLACE_IS_REGISTER || place.kind == PLACE_IS_FROM_REGISTER));
}

/* `instance` is NULL if the code lacks the parameter. */
static void locate(struct function *function, const struct die *instance,
		   struct parameter *parameter)
{
	struct die_location location = { .kind = DIE_LOCATION_NONE };
	struct place place = { .kind = PLACE_IS_COMPLEX };
	if (instance != NULL) {
		location = die_location(instance, DW_AT_location, function->body->entry_vaddr);
		place = location.kind == DIE_LOCATION_NONE
				? place_of_constant(instance)
				: place_of_expression(instance->unit, location.expression);
	}
	if (parameter->type.shown_as == PROC_VALUE_OPAQUE)
		return;

	bool is_single = location.kind == DIE_LOCATION_SINGLE;
	function->is_optimized |= !is_single || place.kind == PLACE_IS_REGISTER;
	if (function->compiler == COMPILER_LLVM && llvm_may_drop(location.kind, place)) {
		parameter->place = PLACE_NOWHERE;
	} else if (location.kind == DIE_LOCATION_LATER) {
		parameter->place = function->compiler == COMPILER_LLVM ? PLACE_LATER : PLACE_UNSAID;
	} else if (place.kind == PLACE_IS_REGISTER && (!is_single || function->tracks_variables)) {
		parameter->operand = passing_in_register(function->arch, place.number,
							 parameter->type.shape.size);
		if (parameter->operand.kind != OPERAND_UNKNOWN)
			parameter->place = PLACE_AT_ENTRY;
	} else if (place.kind == PLACE_IS_FROM_REGISTER && function->compiler == COMPILER_LLVM) {
		parameter->operand = passing_in_register(function->arch, place.number,
							 parameter->type.shape.size);
		parameter->place = PLACE_SOURCE;
	} else if (function->compiler == COMPILER_GCC) {
		take_gcc_place(function, is_single, place, parameter);
	}
}

/* Whether `later` is in a place that the C convention gives out after that of `earlier`. */
static bool are_in_order(const struct passing_rules *rules, const struct operand *earlier,
			 const struct operand *later)
{
	if (earlier->kind != later->kind)
		return true;
	if (earlier->kind == OPERAND_FLOAT_REGISTER)
		return earlier->base.number < later->base.number;
	for (size_t i = 0; i < rules->integer_count; i++) {
		if (rules->integer_registers[i] == later->base.number)
			return false;
		if (rules->integer_registers[i] == earlier->base.number)
			return true;
	}
	return earlier->base.number != later->base.number;
}

/*
 * If a function starts by assigning one parameter to another, its first location may be lost. That
 * shows as registers that are shared or out of order.
 */
static void drop_reassigned(const struct arch *arch, bool has_c_order, struct prototype *prototype)
{
	static const struct passing_rules any_order = { 0 };
	const struct passing_rules *rules = has_c_order ? arch->calls->passing : &any_order;
	struct parameter *end = prototype->parameters + prototype->signature.count;
	for (struct parameter *earlier = prototype->parameters; earlier < end; earlier++) {
		for (struct parameter *later = earlier + 1; later < end; later++) {
			if (earlier->operand.base.size != 0 &&
			    earlier->operand.kind != OPERAND_MEMORY &&
			    !are_in_order(rules, &earlier->operand, &later->operand))
				earlier->place = later->place = PLACE_NOWHERE;
		}
	}
}

/* Returns NULL once the prototype is full. */
static struct parameter *add_parameter(const struct arch *arch, const struct die *die,
				       const char *name, struct prototype *prototype)
{
	struct signature *signature = &prototype->signature;
	if (signature->count == PROC_MAX_VALUES) {
		signature->has_more = true;
		return NULL;
	}
	struct parameter *parameter = &prototype->parameters[signature->count++];
	*parameter = (struct parameter){ .name = name, .type = die_type_of(die, arch->word_size) };
	return parameter;
}

/* A copy of a function lists its parameters in its own order, and may lack some. */
static void read_parameters(struct function *function, struct parameter_list *declared,
			    struct parameter_list *instances, bool is_old_style,
			    struct prototype *prototype)
{
	for (size_t i = 0; i < declared->count; i++) {
		const struct die *die = &declared->dies[i];
		const struct die *instance =
			declared == instances ? die : find_instance(instances, die);
		const char *name = die_names(die).name;
		if (instance == NULL && is_optional(name))
			continue;

		struct parameter *parameter = add_parameter(function->arch, die, name, prototype);
		if (parameter == NULL)
			continue;
		parameter->is_artificial = die_inherits(*die, DW_AT_artificial);

		/* Without a prototype, a float is passed as a double. */
		if (is_old_style && parameter->type.shown_as == PROC_VALUE_FLOAT &&
		    parameter->type.shape.size == sizeof(float))
			parameter->type = float_type(NULL, sizeof(double), false);
		else
			locate(function, instance, parameter);
	}
}

static bool is_type(unsigned tag)
{
	return tag == DW_TAG_base_type || tag == DW_TAG_pointer_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_imported_unit;
}

static bool unit_has_types(struct prototype_reader *reader, const struct die *die)
{
	if (die->unit == reader->last_unit)
		return reader->last_has_types;

	struct die child = die_root(die);
	bool found = die_child(&child, &child);
	for (unsigned i = 0; found && i < MAX_CHILDREN && !is_type(die_tag(&child)); i++)
		found = die_next_sibling(&child);
	reader->last_unit = die->unit;
	reader->last_has_types = found && is_type(die_tag(&child));
	return reader->last_has_types;
}

static bool has_usual_convention(struct die die)
{
	return die_inherit(&die, DW_AT_calling_convention) == NOT_INHERITED ||
	       die_number(&die, DW_AT_calling_convention, 0, 0) == DW_CC_normal;
}

/* GCC renames a function whose parameters it changes. LLVM does not. */
static enum convention convention_of(const struct function *function)
{
	bool is_kept = function->compiler == COMPILER_GCC &&
		       !function->arch->calls->passing->gcc_varies_locals;
	return is_kept || !function->is_optimized ? CONVENTION_C : CONVENTION_C_IF_GLOBAL;
}

static struct function function_of(const struct prototype_reader *reader, const struct body *body)
{
	struct function function = { .arch = reader->arch, .body = body };
	identify_compiler(&function);
	struct die_location base = die_location(body->die, DW_AT_frame_base, body->entry_vaddr);
	function.frame_base_is_cfa =
		base.kind == DIE_LOCATION_SINGLE &&
		place_of_expression(body->die->unit, base.expression).kind == PLACE_IS_CFA;
	return function;
}

bool die_prototype(struct prototype_reader *reader, const struct body *body,
		   struct prototype *prototype)
{
	struct die origin = *body->die;
	if (!find_origin(&origin))
		return false;
	enum language language = language_of(&origin) ?: language_of(body->die);
	bool is_prototyped = die_inherits(origin, DW_AT_prototyped);

	struct parameter_list declared;
	struct parameter_list instances;
	list_parameters(&origin, &declared);
	list_parameters(body->die, &instances);
	if (language == LANGUAGE_ASSEMBLY ||
	    (declared.count == 0 && !is_prototyped && !unit_has_types(reader, &origin)))
		return false;

	struct function function = function_of(reader, body);
	struct signature *signature = &prototype->signature;
	*signature = (struct signature){ .result = die_type_of(&origin, reader->arch->word_size),
					 .has_more = declared.has_more };
	bool is_old_style = language == LANGUAGE_C && !is_prototyped;
	bool is_usual = has_usual_convention(*body->die);
	bool is_matched = are_all_declared(&instances, &declared);
	read_parameters(&function, is_matched ? &declared : &instances, &instances, is_old_style,
			prototype);

	bool is_llvm = function.compiler == COMPILER_LLVM;
	if (!function.has_first_values)
		drop_reassigned(reader->arch, is_llvm && is_usual, prototype);
	signature->may_be_reassigned = is_llvm;
	signature->may_omit_classes = is_llvm && language == LANGUAGE_CPP;
	if (is_matched && is_usual && (language == LANGUAGE_C || language == LANGUAGE_CPP))
		signature->convention = convention_of(&function);
	return true;
}

bool die_declared_prototype(const struct arch *arch, const struct die *die,
			    struct prototype *prototype)
{
	if (language_of(die) == LANGUAGE_OTHER || !has_usual_convention(*die))
		return false;

	struct parameter_list declared;
	list_parameters(die, &declared);
	struct signature *signature = &prototype->signature;
	*signature = (struct signature){ .convention = CONVENTION_C,
					 .result = die_type_of(die, arch->word_size),
					 .has_more = declared.has_more };
	for (size_t i = 0; i < declared.count; i++)
		add_parameter(arch, &declared.dies[i], NULL, prototype);

	/* Code that needs only a function's address often says `void (void)`, whatever it is. */
	return declared.count > 0 ||
	       (die_has(die, DW_AT_prototyped) && signature->result.shape.kind != SHAPE_VOID);
}
