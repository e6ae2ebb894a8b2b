/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls that walk stacks. */
#include "space/stack.h"
#include "api/api.h"

static int check_options(const struct proc_unwind_options *options)
{
	if (options->is_return && options->regs == NULL)
		return fail(EINVAL, "is_return needs the registers of a frame");
	if (options->stack == NULL && options->stack_size > 0)
		return fail(EINVAL, "the copy of the stack has a size, but is NULL");
	if (!fits(options->stack_addr, options->stack_size, UINT64_MAX))
		return fail(EINVAL, "the copy of the stack runs past the end of the address space");
	return 0;
}

static ssize_t unwind(struct proc_handle *handle, const struct proc_unwind_options *given,
		      struct stack_output *output, enum proc_stack_end *end)
{
	if (handle == NULL || (output->addrs == NULL && output->frames == NULL && output->max > 0))
		return fail_null();

	struct proc_unwind_options options;
	struct proc_regs regs;
	int error = api_copy_options(&options, sizeof(options), given);
	if (error == 0)
		error = check_options(&options);
	if (error == 0 && options.regs == NULL) {
		error = target_get_regs(handle->target, options.tid, &regs);
		options.regs = &regs;
	}
	if (error < 0)
		return error;

	ssize_t count = stack_walk(handle->space, &options, output);
	if (count >= 0 && end != NULL)
		*end = output->end;
	return count;
}

EXPORT ssize_t proc_unwind(struct proc_handle *handle, pid_t tid, struct proc_addr *frames,
			   size_t max, enum proc_stack_end *end)
{
	const struct proc_unwind_options options = { .size = sizeof(options), .tid = tid };
	struct stack_output output = { .addrs = frames, .max = max };
	return api_count(unwind(handle, &options, &output, end));
}

EXPORT ssize_t proc_unwind_opts(struct proc_handle *handle,
				const struct proc_unwind_options *options, struct proc_addr *frames,
				size_t max, enum proc_stack_end *end)
{
	struct stack_output output = { .addrs = frames, .max = max };
	return api_count(unwind(handle, options, &output, end));
}

EXPORT ssize_t proc_unwind_frames(struct proc_handle *handle,
				  const struct proc_unwind_options *options,
				  struct proc_frame *frames, size_t max, size_t frame_size,
				  enum proc_stack_end *end)
{
	if (frame_size < sizeof(struct proc_addr))
		return api_result(fail(EINVAL, "frame_size is %zu; pass sizeof(struct proc_frame)",
				       frame_size));
	struct stack_output output = { .frames = frames, .frame_size = frame_size, .max = max };
	return api_count(unwind(handle, options, &output, end));
}
