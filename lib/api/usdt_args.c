/* SPDX-License-Identifier: BSD-2-Clause */
/* The arguments of a USDT probe at a stop. */
#include "probe/usdt_args.h"
#include "api/api.h"

EXPORT ssize_t proc_get_usdt_args(struct proc_handle *handle, const char *args,
				  struct proc_usdt_arg *values, size_t max)
{
	if (handle == NULL || args == NULL || (values == NULL && max > 0))
		return api_result(fail_null());
	struct proc_regs regs;
	if (proc_get_regs(handle, 0, &regs) < 0)
		return -1;
	const struct regset_access sets = handle_regsets(handle, 0);
	return api_count(usdt_args_evaluate(handle->space, &regs, &sets, args, values, max));
}
