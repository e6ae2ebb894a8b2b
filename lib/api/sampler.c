/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls of libproc/sampler.h. */
#include "trace/sampling/sampler.h"
#include "api/api.h"
#include "trace/sampling/attach.h"
#include "trace/sampling/perf_sample.h"

EXPORT struct proc_sampler *proc_sampler_create(const struct proc_sampler_options *given)
{
	struct proc_sampler_options options;
	struct proc_sampler *sampler = NULL;
	int error = api_copy_options(&options, sizeof(options), given);
	if (error == 0)
		error = sampler_create(&options, &sampler);
	return error < 0 ? api_null(error) : sampler;
}

EXPORT void proc_sampler_destroy(struct proc_sampler *sampler)
{
	int saved_errno = errno;
	sampler_destroy(sampler);
	errno = saved_errno;
}

static int need_own(const struct proc_sampler *sampler)
{
	if (sampler == NULL)
		return fail_null();
	return sampler_is_inherited(sampler)
		       ? fail(EPERM, "the sampler is that of a parent process")
		       : 0;
}

static int need_no_visit(const struct proc_sampler *sampler)
{
	int error = need_own(sampler);
	if (error != 0)
		return error;
	return sampler->visit != NULL ? fail(EBUSY, "a visit may not read or add to its sampler")
				      : 0;
}

EXPORT int proc_sampler_add_process(struct proc_sampler *sampler, pid_t pid, unsigned flags)
{
	int error = need_no_visit(sampler);
	if (error == 0)
		error = api_check_flags(flags, PROC_SAMPLE_FROM_EXEC);
	if (error != 0)
		return api_result(error);
	if (pid <= 0)
		return api_result(fail(EINVAL, "%d is not a process id", pid));
	if (sampler->phase != SAMPLER_RUNNING)
		return api_result(fail(EINVAL, "the sampler has stopped"));
	return api_result(attach_process(sampler, pid, (flags & PROC_SAMPLE_FROM_EXEC) != 0));
}

EXPORT int proc_sampler_fd(struct proc_sampler *sampler)
{
	int error = need_own(sampler);
	return error != 0 ? api_result(error) : sampler->roots.epoll_fd;
}

EXPORT int proc_sampler_read(struct proc_sampler *sampler, int timeout_ms, proc_sample_f *visit,
			     void *arg)
{
	int error = visit != NULL ? need_no_visit(sampler) : fail_null();
	return api_result(error != 0 ? error : sampler_read(sampler, timeout_ms, visit, arg));
}

EXPORT int proc_sampler_stop(struct proc_sampler *sampler)
{
	int error = need_own(sampler);
	if (error == 0)
		sampler_stop(sampler);
	return api_result(error);
}

static int check_size(size_t size)
{
	return size < sizeof(size) || size > MAX_STRUCT_SIZE
		       ? fail(EINVAL, "the result's size is %zu; set it to its sizeof", size)
		       : 0;
}

/* `to` and `from` start with their sizes, and `to` keeps its own. */
static void copy_result(void *to, const void *from)
{
	size_t size = *(const size_t *)to;
	api_copy_results(to, size, from, *(const size_t *)from, 1);
	*(size_t *)to = size;
}

EXPORT int proc_sampler_get_status(struct proc_sampler *sampler, struct proc_sampler_status *status)
{
	int error = status != NULL ? need_own(sampler) : fail_null();
	if (error == 0)
		error = check_size(status->size);
	if (error != 0)
		return api_result(error);
	struct proc_sampler_status whole = sampler_status(sampler);
	copy_result(status, &whole);
	return 0;
}

EXPORT int proc_parse_perf_sample(const struct perf_event_attr *attr, const void *record,
				  size_t size, struct proc_perf_sample *sample)
{
	if (attr == NULL || record == NULL || sample == NULL)
		return api_result(fail_null());

	/* To the kernel too, a size of 0 is that of the first version. */
	struct perf_event_attr whole_attr;
	api_copy_results(&whole_attr, sizeof(whole_attr), attr,
			 MAX(attr->size, PERF_ATTR_SIZE_VER0), 1);
	struct proc_perf_sample whole;
	int result = check_size(sample->size);
	if (result == 0)
		result = perf_sample_parse(&whole_attr, record, size, &whole);
	if (result > 0)
		copy_result(sample, &whole);
	return api_result(result);
}

EXPORT uint64_t proc_perf_regs_mask(void)
{
	return perf_sample_regs_mask();
}
