/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/snapshot.h"

void snapshot_destroy(struct snapshot *snapshot)
{
	if (snapshot != NULL)
		snapshot->ops->destroy(snapshot);
}

void snapshot_name_file(const struct snapshot *snapshot, const struct mapping *mapping,
			struct mapped_file *file)
{
	file->mapping = mapping;
	file->header = NULL;
	file->build_id = NULL;
	file->flags = 0;
	file->file_problem[0] = '\0';
	snapshot->ops->name_file(snapshot, file);
}

void snapshot_describe_file(const struct snapshot *snapshot, const struct mapping *mapping,
			    struct mapped_file *file)
{
	snapshot_name_file(snapshot, mapping, file);
	file->header = mappings_header_of(snapshot->mappings, mapping);
}

bool snapshot_agrees_with(const struct snapshot *snapshot, const struct mapped_file *file,
			  const struct image *image)
{
	unsigned char bytes[IMAGE_PREFIX_SIZE];
	if (file->header == NULL ||
	    !memory_read(&snapshot->memory, file->header->start, bytes, sizeof(bytes)))
		return true;
	return image_has_prefix(image, bytes);
}

int snapshot_finish(struct snapshot *snapshot, bool modules_changed, struct scan_checks **checks)
{
	*checks = NULL;
	return snapshot->ops->finish != NULL
		       ? snapshot->ops->finish(snapshot, modules_changed, checks)
		       : 0;
}
