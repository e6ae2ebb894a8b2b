/* SPDX-License-Identifier: BSD-2-Clause */
#include "object/lock_functions.h"

#include <string.h>

#include "base/error.h"
#include "elf/code_reader.h"
#include "object/function_extents.h"

/* A real C library stays far below both. */
#define MAX_FUNCTIONS	  256
#define MAX_FUNCTION_SIZE (16 * KIB)

/* Symbols that only one C library defines. */
static const struct {
	const char *name;
	enum proc_libc libc;
} markers[] = {
	{ "__lll_lock_wait_private", PROC_LIBC_GLIBC },	  /* static, or from 2.34 */
	{ "__pthread_register_cancel", PROC_LIBC_GLIBC }, /* libpthread, before 2.34 */
	{ "gnu_get_libc_version", PROC_LIBC_GLIBC },
	{ "__dls3", PROC_LIBC_MUSL },
	{ "__init_tp", PROC_LIBC_MUSL }, /* static */
};

/* The names that end in 64 are for 32-bit programs with a 64-bit time_t. */
static const char *const *const names_by_role[] = {
	[ROLE_MUTEX] =
		(const char *const[]){ "pthread_mutex_lock", "pthread_mutex_timedlock",
				       "pthread_mutex_clocklock", "mtx_lock", "mtx_timedlock",
				       "__pthread_mutex_timedlock", "__pthread_mutex_timedlock64",
				       "__pthread_mutex_clocklock64", "__mtx_timedlock64", NULL },
	[ROLE_READ] = (const char *const[]){ "pthread_rwlock_rdlock", "pthread_rwlock_timedrdlock",
					     "pthread_rwlock_clockrdlock",
					     "__pthread_rwlock_timedrdlock64",
					     "__pthread_rwlock_clockrdlock64", NULL },
	[ROLE_WRITE] = (const char *const[]){ "pthread_rwlock_wrlock", "pthread_rwlock_timedwrlock",
					      "pthread_rwlock_clockwrlock",
					      "__pthread_rwlock_timedwrlock64",
					      "__pthread_rwlock_clockwrlock64", NULL },
	[ROLE_INTERNAL] =
		(const char *const[]){ "__lll_lock_wait_private", "__lock", "__lockfile", NULL },
	[ROLE_CONDITION] =
		(const char *const[]){ "pthread_cond_wait", "pthread_cond_timedwait",
				       "pthread_cond_clockwait", "cnd_wait", "cnd_timedwait",
				       "__pthread_cond_timedwait64", "__pthread_cond_clockwait64",
				       "__cnd_timedwait64", NULL },
	[ROLE_EVENT] =
		(const char *const[]){ "pthread_barrier_wait", "pthread_cond_broadcast",
				       "pthread_cond_signal", "pthread_exit", "pthread_join",
				       "pthread_once", "pthread_timedjoin_np", "sem_clockwait",
				       "sem_timedwait", "sem_wait", "thrd_join", NULL },
	[ROLE_ANY_SYSCALL] = (const char *const[]){ "syscall", NULL },
	[ROLE_MUTEX_HELPER] = (const char *const[]){ "__lll_lock_wait", NULL },
};

enum lock_role lock_role_at(const struct lock_functions *functions, uint64_t vaddr)
{
	VECTOR_FOR(function, &functions->list) {
		if (vaddr - function->vaddr < function->size)
			return function->role;
	}
	return ROLE_NONE;
}

static int unless_shortage(int error)
{
	return error_is_shortage(error) ? error : 0;
}

/* A function keeps the first role that it is given. */
static int add_function(struct lock_functions *functions, struct lock_function function)
{
	if (functions->list.count == MAX_FUNCTIONS || function.size > MAX_FUNCTION_SIZE ||
	    lock_role_at(functions, function.vaddr) != ROLE_NONE)
		return 0;
	return VECTOR_PUSH(&functions->list, function);
}

struct naming {
	struct lock_functions *functions;
	enum lock_role role;
};

static int add_symbol(void *arg, const struct symbol *symbol)
{
	const struct naming *naming = arg;
	if (GELF_ST_TYPE(symbol->elf.st_info) != STT_FUNC)
		return 0;
	return add_function(
		naming->functions,
		(struct lock_function){ symbol->elf.st_value, symbol->elf.st_size, naming->role });
}

static int add_named(struct lock_functions *functions, struct object_file *object)
{
	int error = 0;
	for (enum lock_role role = ROLE_MUTEX; role < ARRAY_LEN(names_by_role); role++) {
		struct naming naming = { functions, role };
		for (const char *const *name = names_by_role[role]; *name && error == 0; name++)
			error = unless_shortage(
				object_each_named(object, *name, add_symbol, &naming));
	}
	return error;
}

static int add_function_at(struct lock_functions *functions, struct object_file *object,
			   uint64_t vaddr, enum lock_role role)
{
	struct lock_function function = { .role = role };
	int error = frames_function_at(object, vaddr, &function.vaddr, &function.size);
	if (error == 0)
		return add_function(functions, function);

	struct symbol symbol;
	if (error == -ENOENT)
		error = object_symbol_at(object, vaddr, &symbol);
	return error == 0 ? add_symbol(&(struct naming){ functions, role }, &symbol)
			  : unless_shortage(error);
}

/* Adds the functions to which `from` goes by that kind of flow. */
static int add_targets(struct lock_functions *functions, struct object_file *object,
		       struct lock_function from, bool by_calls)
{
	struct code_reader reader = { .image = object_image(object) };
	struct instruction instruction;
	for (uint64_t offset = 0; offset < from.size; offset += instruction.size) {
		int error = code_reader_decode(&reader, from.vaddr + offset, &instruction);
		if (error != 0)
			return unless_shortage(error);
		bool leads_on =
			by_calls ? instruction.flow == FLOW_CALL : instruction_jumps(&instruction);
		if (leads_on && instruction.target - from.vaddr >= from.size)
			error = add_function_at(functions, object, instruction.target,
						by_calls ? ROLE_MUTEX_HELPER : from.role);
		if (error != 0)
			return error;
	}
	return 0;
}

/* A tail call leaves no frame, so its target takes the role of its caller. The list grows here. */
static int add_unnamed(struct lock_functions *functions, struct object_file *object)
{
	int error = 0;
	for (size_t i = 0; i < functions->list.count && error == 0; i++)
		error = add_targets(functions, object, functions->list.items[i], false);
	for (size_t i = 0; i < functions->list.count && error == 0; i++)
		if (functions->list.items[i].role == ROLE_MUTEX)
			error = add_targets(functions, object, functions->list.items[i], true);
	return error;
}

static int find_libc(struct object_file *object, enum proc_libc *libc)
{
	for (size_t i = 0; i < ARRAY_LEN(markers) && *libc == PROC_LIBC_UNKNOWN; i++) {
		struct symbol symbol;
		int error = object_symbol_named(object, markers[i].name, &symbol);
		if (error_is_shortage(error))
			return error;
		if (error == 0)
			*libc = markers[i].libc;
	}
	return 0;
}

/* Distributions leave this symbol in a stripped libpthread, as gdb cannot do without it. */
static int check_rwlock_age(struct object_file *object, bool *is_old)
{
	char version[sizeof("2.25")] = "";
	struct symbol symbol;
	int error = object_symbol_named(object, "nptl_version", &symbol);
	if (error == 0)
		error = image_read_vaddr(object_image(object), symbol.elf.st_value, version,
					 sizeof(version) - 1);
	*is_old = error == 0 && strverscmp(version, "2.25") < 0;
	return unless_shortage(error);
}

static void destroy(void *data)
{
	struct lock_functions *functions = data;
	free(functions->list.items);
	free(functions);
}

static int fill(struct lock_functions *functions, struct object_file *object)
{
	int error = find_libc(object, &functions->libc);
	if (error != 0 || functions->libc == PROC_LIBC_UNKNOWN)
		return error;
	error = check_rwlock_age(object, &functions->has_old_rwlocks);
	if (error == 0)
		error = add_named(functions, object);
	return error != 0 ? error : add_unnamed(functions, object);
}

static int create(struct object_file *object, void **data)
{
	struct lock_functions *functions = calloc(1, sizeof(*functions));
	if (functions == NULL)
		return fail_memory();
	int error = object_image(object) != NULL ? fill(functions, object) : 0;
	if (error != 0)
		destroy(functions);
	else
		*data = functions;
	return error;
}

static size_t memory(const void *data)
{
	return ((const struct lock_functions *)data)->list.capacity * sizeof(struct lock_function);
}

static const struct lazy_part lock_functions_part = { create, destroy, memory };

int object_lock_functions(struct object_file *object, const struct lock_functions **functions)
{
	void *data = NULL;
	int error = object_lazy_part(object, &lock_functions_part, &data);
	*functions = data;
	return error;
}
