/* SPDX-License-Identifier: BSD-2-Clause */
/* Naming many addresses in one call. */
#include "space/symbolize.h"
#include "api/api.h"

/* The first release's struct proc_location ends here. */
#define SMALLEST_LOCATION (offsetof(struct proc_location, type) + sizeof(unsigned))

EXPORT int proc_symbolize(struct proc_handle *handle, const struct proc_addr *addrs, size_t count,
			  struct proc_location *locations, size_t location_size)
{
	if (handle == NULL || (count > 0 && (addrs == NULL || locations == NULL)))
		return api_result(fail_null());
	if (location_size < SMALLEST_LOCATION)
		return api_result(fail(EINVAL,
				       "location_size is %zu, not sizeof(struct proc_location)",
				       location_size));

	SCOPED_VIEW(view, handle->space);
	bool same_size = location_size == sizeof(*locations);
	for (size_t done = 0; done < count; done += OBJECT_BATCH) {
		struct proc_location ours[OBJECT_BATCH];
		size_t batch = MIN(count - done, OBJECT_BATCH);
		int error = symbolize_batch(&view, addrs + done, batch,
					    same_size ? locations + done : ours);
		if (error < 0)
			return api_result(error);
		if (!same_size)
			api_copy_results((char *)locations + done * location_size, location_size,
					 ours, sizeof(*ours), batch);
	}
	return 0;
}

EXPORT int proc_get_generation(struct proc_handle *handle, uint64_t *generation)
{
	if (handle == NULL || generation == NULL)
		return api_result(fail_null());

	SCOPED_VIEW(view, handle->space);
	*generation = view.layout->serial;
	return 0;
}

EXPORT int proc_get_jitdump_time(struct proc_handle *handle, uint64_t *time)
{
	if (handle == NULL || time == NULL)
		return api_result(fail_null());

	return api_result(jit_dump_time(space_jit(handle->space), time));
}
