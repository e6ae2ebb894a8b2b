/* SPDX-License-Identifier: BSD-2-Clause */
#include "arch/x86/xsave.h"

#include <elf.h>
#include <string.h>

#include "arch/core_regs.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

#define MAX_XSAVE_SIZE (32 * KIB) /* AMX takes it to 11,008 bytes */
#define MAX_COMPONENTS 64
#define CPUID_XSAVE    0xd

#define INITIAL_CONTROL 0x37f
#define INITIAL_MXCSR	0x1f80

#define BIT(component) (UINT64_C(1) << (component))

struct xsave {
	struct fxsave legacy;
	uint64_t stored; /* XSTATE_BV: a component whose bit is clear is in its initial state */
	unsigned char rest_of_header[56];
};

_Static_assert(sizeof(struct fxsave) == 512 && sizeof(struct xsave) == 576, "the processor's");

/* Intel keeps room for MPX after the first component, and AMD does not. */
static const struct known_layout {
	size_t sizes[3]; /* without PKRU, with it, and with AMX too */
	uint16_t offsets[XSAVE_PKRU + 1];
} known_layouts[] = {
	{ { 2688, 2696, 11008 },
	  { [XSAVE_OPMASK] = 1088,
	    [XSAVE_ZMM_HIGH] = 1152,
	    [XSAVE_ZMM_16] = 1664,
	    [XSAVE_PKRU] = 2688 } },
	{ { 2432, 2440 },
	  { [XSAVE_OPMASK] = 832,
	    [XSAVE_ZMM_HIGH] = 896,
	    [XSAVE_ZMM_16] = 1408,
	    [XSAVE_PKRU] = 2432 } },
};

struct area {
	struct xsave *xsave;
	size_t size;
};

static void area_deinit(struct area *area)
{
	free(area->xsave);
}

/* Fails with -ENODATA without XSAVE. Call area_deinit() also after a failure. */
static int area_init(struct area *area, const struct regset_access *sets)
{
	*area = (struct area){ .xsave = malloc(MAX_XSAVE_SIZE) };
	if (area->xsave == NULL)
		return fail_memory();
	ssize_t size = sets->get(sets, NT_X86_XSTATE, area->xsave, MAX_XSAVE_SIZE);
	if (size < 0)
		return (int)size;
	area->size = (size_t)size;
	if (area->size < sizeof(struct xsave) || area->size > MAX_XSAVE_SIZE)
		return fail(ENOTSUP, "an XSAVE area of %zd bytes cannot be read", size);
	return 0;
}

/*
 * Each of the next three returns a component's offset, or 0 if it cannot tell. Cores have had a
 * note of the layout since Linux 6.12.
 */
static size_t offset_by_note(const struct regset_access *sets, unsigned component)
{
	struct {
		uint32_t component, size, offset, flags;
	} entries[MAX_COMPONENTS] = { 0 };
	if (sets->get(sets, SHARED_REGSET, entries, sizeof(entries)) < 0)
		return 0;
	for (size_t i = 0; i < ARRAY_LEN(entries); i++)
		if (entries[i].component == component)
			return entries[i].offset;
	return 0;
}

/* This machine's layout holds for its processes, and for any area of the same size. */
static size_t offset_on_host(const struct area *area, unsigned component)
{
#ifdef __x86_64__
	unsigned eax, ebx, ecx, edx;
	if (__get_cpuid_count(CPUID_XSAVE, 0, &eax, &ebx, &ecx, &edx) && ebx == area->size &&
	    __get_cpuid_count(CPUID_XSAVE, component, &eax, &ebx, &ecx, &edx))
		return ebx;
#else
	(void)area;
	(void)component;
#endif
	return 0;
}

static size_t offset_by_size(const struct area *area, unsigned component)
{
	for (size_t i = 0; i < ARRAY_LEN(known_layouts); i++)
		for (size_t j = 0; j < ARRAY_LEN(known_layouts[i].sizes); j++)
			if (known_layouts[i].sizes[j] == area->size)
				return known_layouts[i].offsets[component];
	return 0;
}

static size_t component_offset(const struct area *area, const struct regset_access *sets,
			       unsigned component)
{
	if (component == XSAVE_YMM_HIGH)
		return sizeof(struct xsave);
	size_t offset = offset_by_note(sets, component);
	if (offset == 0)
		offset = offset_on_host(area, component);
	return offset != 0 ? offset : offset_by_size(area, component);
}

/* Reads the area, and finds the bank in it. Call area_deinit() also after a failure. */
static int area_init_at(struct area *area, const struct regset_access *sets,
			const struct register_bank *bank, unsigned char **place)
{
	int error = area_init(area, sets);
	if (error < 0)
		return error;
	if ((area->xsave->legacy.xcr0 & BIT(bank->id)) == 0)
		return fail(ENODATA, "its processor lacks that extension, or has it turned off");

	size_t offset = component_offset(area, sets, bank->id);
	if (offset < sizeof(struct xsave) || !fits(offset, bank->size, area->size))
		return fail(ENODATA, "the layout of its XSAVE area of %zu bytes is not known",
			    area->size);
	*place = (unsigned char *)area->xsave + offset;
	return 0;
}

int xsave_load_component(const struct register_bank *bank, const struct regset_access *sets,
			 void *bytes)
{
	CLEANUP(area_deinit) struct area area;
	unsigned char *place = NULL;
	int error = area_init_at(&area, sets, bank, &place);
	if (error < 0)
		return error;
	if ((area.xsave->stored & BIT(bank->id)) != 0)
		memcpy(bytes, place, bank->size);
	else
		memset(bytes, 0, bank->size);
	return 0;
}

/* Gives the x87 and SSE registers their initial values where the area does not store them. */
static void fill_legacy(struct xsave *xsave)
{
	struct fxsave *legacy = &xsave->legacy;
	if ((xsave->stored & BIT(XSAVE_X87)) == 0) {
		memset(legacy, 0, offsetof(struct fxsave, mxcsr));
		memset(legacy->st, 0, sizeof(legacy->st));
		legacy->control = INITIAL_CONTROL;
	}
	if ((xsave->stored & BIT(XSAVE_SSE)) == 0)
		memset(legacy->xmm, 0, sizeof(legacy->xmm));

	/* MXCSR belongs to two components, and some processors store it even without either. */
	if ((xsave->stored & (BIT(XSAVE_SSE) | BIT(XSAVE_YMM_HIGH))) == 0 && legacy->mxcsr == 0)
		legacy->mxcsr = INITIAL_MXCSR;
}

int xsave_store_component(const struct register_bank *bank, const struct regset_access *sets,
			  const void *bytes)
{
	CLEANUP(area_deinit) struct area area;
	unsigned char *place = NULL;
	int error = area_init_at(&area, sets, bank, &place);
	if (error < 0)
		return error;
	fill_legacy(area.xsave);
	memcpy(place, bytes, bank->size);
	area.xsave->stored |= BIT(bank->id);
	return sets->set(sets, NT_X86_XSTATE, area.xsave, area.size);
}

int fxsave_load(const struct regset_access *sets, unsigned plain_type, struct fxsave *image)
{
	CLEANUP(area_deinit) struct area area;
	int error = area_init(&area, sets);
	if (error == -ENODATA)
		return regset_get_exactly(sets, plain_type, image, sizeof(*image));
	if (error < 0)
		return error;
	fill_legacy(area.xsave);
	*image = area.xsave->legacy;
	return 0;
}

int fxsave_store(const struct regset_access *sets, unsigned plain_type, const struct fxsave *image)
{
	CLEANUP(area_deinit) struct area area;
	int error = area_init(&area, sets);
	if (error == -ENODATA)
		return sets->set(sets, plain_type, image, sizeof(*image));
	if (error < 0)
		return error;
	area.xsave->legacy = *image;
	area.xsave->stored |= BIT(XSAVE_X87) | BIT(XSAVE_SSE);
	return sets->set(sets, NT_X86_XSTATE, area.xsave, area.size);
}
