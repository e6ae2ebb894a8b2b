/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/profile/profile.h"

#include "commands/profile/locations.h"

const char *mark_name(enum mark mark)
{
	static const char *const names[MARK_COUNT] = {
		[MARK_TRUNCATED] = "[truncated]",    [MARK_UNREADABLE] = "[unreadable]",
		[MARK_INCOMPLETE] = "[incomplete]",  [MARK_GUESSED] = "[guessed]",
		[MARK_NO_STACK] = "[no user stack]", [MARK_LOST] = "[lost]",
	};
	return names[mark];
}

void profile_init(struct profile *profile, bool with_source)
{
	*profile = (struct profile){
		.with_source = with_source,
		.strings = TABLE_OF_STRINGS,
		.objects = TABLE_OF(struct profile_object),
		.mappings = TABLE_OF(struct profile_mapping),
		.functions = TABLE_OF(struct profile_function),
		.lines = TABLE_OF(struct profile_line),
		.locations = TABLE_OF(struct profile_location),
		.frames = TABLE_OF(struct profile_frame),
		.threads = TABLE_OF(struct profile_thread),
		.rows = TABLE_OF(struct profile_row),
		.recent = must(calloc(RECENT_ADDRS, sizeof(struct recent_addr))),
		.title = "",
	};
}

void profile_deinit(struct profile *profile)
{
	table_deinit(&profile->strings);
	table_deinit(&profile->objects);
	table_deinit(&profile->mappings);
	table_deinit(&profile->functions);
	table_deinit(&profile->lines);
	table_deinit(&profile->locations);
	table_deinit(&profile->frames);
	table_deinit(&profile->threads);
	table_deinit(&profile->rows);
	free(profile->recent);
}

/* Each push returns the stack that `caller` has grown into. */
static uint32_t push(struct profile *profile, uint32_t caller, uint32_t location)
{
	const struct profile_frame frame = { .key = { location, caller } };
	return table_add(&profile->frames, &frame.key);
}

static uint32_t push_label(struct profile *profile, uint32_t caller, const char *label,
			   enum code_kind kind)
{
	return push(profile, caller, location_of_label(profile, label, kind));
}

static uint32_t push_code(struct locator *locator, uint32_t caller, const struct proc_addr *addrs,
			  size_t count)
{
	while (count-- > 0)
		caller = push(locator->profile, caller, location_of_code(locator, addrs[count]));
	return caller;
}

/* A mark stands where the missing frames would be: outermost. */
static uint32_t begin_stack(struct profile *profile, enum mark mark, uint64_t samples)
{
	profile->marked[mark] += samples;
	return mark != MARK_NONE ? push_label(profile, 0, mark_name(mark), CODE_MARK) : 0;
}

static enum mark mark_of(const struct proc_sample *sample)
{
	switch (sample->stack_end) {
	case PROC_STACK_COMPLETE:
		return MARK_NONE;
	case PROC_STACK_TRUNCATED:
		return MARK_TRUNCATED;
	case PROC_STACK_UNREADABLE:
		return sample->frame_count > 0 ? MARK_UNREADABLE : MARK_NO_STACK;
	case PROC_STACK_GUESSED:
		return MARK_GUESSED;
	default:
		return MARK_INCOMPLETE;
	}
}

static bool is_unknown(const struct profile *profile, uint32_t frame)
{
	uint32_t line =
		profile_location(profile, profile_frame(profile, frame)->key.location)->line;
	uint32_t function = profile_line(profile, line)->key.function;
	return profile_function(profile, function)->key.kind == CODE_UNKNOWN;
}

static uint32_t add_stack(struct profile *profile, const struct proc_sample *sample)
{
	struct locator user = { .profile = profile, .handle = sample->handle };
	struct locator kernel = { .profile = profile, .handle = sample->kernel, .is_kernel = true };

	uint32_t frame = begin_stack(profile, mark_of(sample), 1);
	frame = push_code(&user, frame, sample->frames, sample->frame_count);
	profile->in_unknown_code += sample->frame_count > 0 && is_unknown(profile, frame);

	if (sample->kernel != NULL)
		frame = push_code(&kernel, frame, sample->kernel_frames,
				  sample->kernel_frame_count);
	else if (sample->kernel_frame_count > 0)
		frame = push_label(profile, frame, "[kernel]", CODE_KERNEL);
	return frame != 0 ? frame : push_label(profile, 0, "[unknown]", CODE_UNKNOWN);
}

static uint32_t add_thread(struct profile *profile, const struct proc_sample *sample)
{
	const char *name = sample->thread_name[0] != '\0' ? sample->thread_name : "[unnamed]";
	struct profile_thread thread = { .key = { function_of_label(profile, name, CODE_THREAD),
						  sample->pid, sample->tid } };
	uint32_t id = table_find(&profile->threads, &thread.key);
	if (id != 0)
		return id;
	if (profile->threads.count >= PROFILE_MAX_THREADS)
		thread.key.pid = thread.key.tid = 0;
	return table_add(&profile->threads, &thread.key);
}

static void count(struct profile *profile, uint32_t thread, uint32_t frame, uint64_t samples)
{
	const struct profile_row wanted = { .key = { thread, frame } };
	struct profile_row *row = profile_row(profile, table_add(&profile->rows, &wanted.key));
	row->samples += samples;
	row->nanoseconds += samples * profile->period;
	profile->samples += samples;
}

void profile_add(struct profile *profile, const struct proc_sample *sample)
{
	uint32_t thread = add_thread(profile, sample);
	profile->period = sample->period;
	count(profile, thread, add_stack(profile, sample), 1);
}

void profile_add_lost(struct profile *profile, uint64_t lost)
{
	if (lost > 0)
		count(profile, 0, begin_stack(profile, MARK_LOST, lost), lost);
}
