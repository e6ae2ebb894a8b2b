/* SPDX-License-Identifier: BSD-2-Clause */
#include "elf/plt_area.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

enum {
	STUB_SIZE = 16,
	MAX_HEADER_SIZE = 64,
	MAX_SIZE_PER_SLOT = 32 /* with IBT, a stub and its lazy-binding entry */
};

static bool is_plt_section(const struct image *image, const GElf_Shdr *section)
{
	if (section->sh_type != SHT_PROGBITS || (section->sh_flags & SHF_EXECINSTR) == 0)
		return false;
	const char *name = image_section_name(image, section);
	return strcmp(name, ".plt") == 0 || strcmp(name, ".iplt") == 0 ||
	       text_starts_with(name, ".plt.");
}

static bool lacks_sections(const struct image *image)
{
	return image->sections.count == 0 && image_dynamic(image, DT_JMPREL) != 0;
}

struct estimate {
	const struct image *image;
	uint64_t first_vaddr; /* the lowest address that an unbound slot points to */
	uint64_t slots;
	uint64_t indirect_slots; /* IRELATIVE; their stubs may lie below first_vaddr */
};

static int count_slot(void *arg, const struct relocation *relocation)
{
	struct estimate *estimate = arg;
	estimate->slots += relocation_fills_got(relocation->kind);
	estimate->indirect_slots += relocation->kind == RELOCATION_IRELATIVE;
	if (relocation->kind != RELOCATION_JUMP_SLOT)
		return 0;

	uint64_t stored;
	int error = relocation_stored_word(estimate->image, relocation, &stored);
	if (error == 0)
		estimate->first_vaddr = MIN(estimate->first_vaddr, stored);
	return error_is_shortage(error) ? error : 0;
}

/*
 * Estimates the PLT's place from the GOT. In the file, even with -z now, each slot points into the
 * PLT: at its header, or at the slot's own lazy-binding code.
 */
static int visit_estimate(const struct image *image, plt_area_visitor *visit, void *arg)
{
	struct estimate estimate = { .image = image, .first_vaddr = UINT64_MAX };
	int error = relocations_each(image, count_slot, &estimate);
	const GElf_Phdr *segment = image_segment_at(image, estimate.first_vaddr);
	if (error < 0 || segment == NULL || (segment->p_flags & PF_X) == 0)
		return error;

	uint64_t vaddr = align_down(estimate.first_vaddr, STUB_SIZE);
	vaddr -= MIN(estimate.indirect_slots, (vaddr - segment->p_vaddr) / STUB_SIZE) * STUB_SIZE;
	uint64_t skipped = vaddr - segment->p_vaddr;
	if (skipped >= segment->p_filesz)
		return 0;
	uint64_t size = MIN(MAX_HEADER_SIZE + estimate.slots * MAX_SIZE_PER_SLOT,
			    segment->p_filesz - skipped);
	return visit(arg, (struct plt_area){ vaddr, segment->p_offset + skipped, size, false });
}

int plt_area_each(const struct image *image, plt_area_visitor *visit, void *arg)
{
	if (lacks_sections(image))
		return visit_estimate(image, visit, arg);

	int result = 0;
	VECTOR_FOR(section, &image->sections)
		if (result == 0 && is_plt_section(image, section))
			result = visit(arg, (struct plt_area){ section->sh_addr, section->sh_offset,
							       section->sh_size, true });
	return result;
}

bool plt_area_may_hold(const struct image *image, uint64_t vaddr)
{
	VECTOR_FOR(section, &image->sections)
		if (vaddr - section->sh_addr < section->sh_size && is_plt_section(image, section))
			return true;
	return lacks_sections(image);
}
