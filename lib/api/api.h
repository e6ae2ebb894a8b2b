/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * api/ holds the exported calls, which include/ declares, in one file for each subject. They check
 * arguments, call the folders below, and translate errors.
 *
 * Inside the library a failure is a negative errno, with a message for proc_errmsg()
 * (base/error.h). The api_*() functions below turn that into each call's public convention. This
 * header also defines the handle, which any thread may use: each member is constant, atomic, or has
 * its own lock.
 */
#ifndef API_API_H
#define API_API_H

#include <libproc_ext.h>

#include "api/prmaps.h"
#include "base/error.h"
#include "control/client/control.h"
#include "object/type_dict.h"
#include "space/space.h"

#define EXPORT __attribute__((visibility("default")))

struct rd_agent {
	struct proc_handle *handle;
	bool on_heap; /* otherwise it is part of its handle */
};

struct proc_handle {
	atomic_int flags;
	bool is_lent; /* a recording owns it, so the client may not free it */
	struct space *space;
	struct target *target;	 /* the space's */
	struct control *control; /* NULL if it is read-only, or has no process */
	struct prmaps prmaps;	 /* the prmap_t records that the client has been given */
	struct rd_agent agent;	 /* for the calls of rtld_db.h */
	struct type_dicts type_dicts;
	_Atomic(struct ifunc_choice *) ifunc_choices; /* see ifunc_choices.h */
};

/* Makes a handle without a controller. Takes `target`, also on failure. */
int handle_create(struct target *target, const struct proc_options *options,
		  struct proc_handle **handle);

/* The same for a space, which it takes. */
int handle_of_space(struct space *space, int flags, struct proc_handle **handle);

/* Makes the handle of a followed child. Takes `child`, also on failure. */
int handle_create_child(struct control_child child, int flags, struct proc_handle **handle);

/* Lets the target go, and frees the handle also on failure. `reason` is 0 or PRELEASE_*. */
int handle_destroy(struct proc_handle *handle, int reason);

/* As proc_release_borrowed(). */
int handle_release_borrowed(struct proc_handle *handle);

/* A structure that claims to be larger has not had its size set. */
#define MAX_STRUCT_SIZE (4 * KIB)

/* A thread's register sets, through the public calls. */
struct regset_access handle_regsets(struct proc_handle *handle, pid_t tid);

/* Copies the caller's options, which may be NULL, or from an older or newer header. */
int api_copy_options(void *to, size_t size, const void *from);

/* api_copy_options() for the proc_open_*() calls, which refuse a flag that they do not know. */
int api_copy_open_options(struct proc_options *to, const struct proc_options *from);

/* Refuses any flag that is not among the `known`. */
int api_check_flags(uint64_t flags, uint64_t known);

/* Copies results into the caller's array, whose structures are of another size than ours. */
void api_copy_results(void *to, size_t to_size, const void *from, size_t from_size, size_t count);

/* Turns a negative errno into errno and -1; other results pass. */
static inline int api_result(int result)
{
	if (LIKELY(result >= 0))
		return result;
	errno = -result;
	return -1;
}

static inline ssize_t api_count(ssize_t result)
{
	return result >= 0 ? result : api_result((int)result);
}

/* For calls that return the errno itself. */
static inline int api_errno(int result)
{
	if (result < 0)
		errno = -result;
	return -result;
}

/* For calls that return a pointer. */
static inline void *api_null(int error)
{
	errno = -error;
	return NULL;
}

static inline int fail_null(void)
{
	error_set("a required argument is NULL");
	return -EINVAL;
}

static inline int need_process(const struct proc_handle *handle)
{
	return handle != NULL ? target_need_process(handle->target) : fail_null();
}

static inline int need_memory(const struct proc_handle *handle)
{
	return handle != NULL ? target_need_memory(handle->target) : fail_null();
}

static inline int need_control(const struct proc_handle *handle)
{
	if (handle == NULL)
		return fail_null();
	return handle->control != NULL ? control_need_owner(handle->control)
				       : target_refuse_control(handle->target);
}

#endif
