/* SPDX-License-Identifier: BSD-2-Clause */
/* Random symbol tables, against a linear scan that follows the manual's words. */
#include "fake_symtab.h"

#define MAX_STROKES 400

struct picture {
	struct stroke strokes[MAX_STROKES];
	size_t count;
	const char *path;
	uint64_t addr;
};

static unsigned type_rank(const struct stroke *stroke)
{
	unsigned type = ELF64_ST_TYPE(stroke->info);
	return type == STT_FUNC || type == STT_GNU_IFUNC ? 0 : type == STT_OBJECT ? 1 : 2;
}

static bool is_preferred(const struct stroke *a, const struct stroke *b)
{
	const uint64_t rules[][2] = {
		{ type_rank(a), type_rank(b) },
		{ ELF64_ST_BIND(a->info) == STB_LOCAL, ELF64_ST_BIND(b->info) == STB_LOCAL },
		{ a->name[0] == '$', b->name[0] == '$' },
		{ strspn(a->name, "_"), strspn(b->name, "_") },
		{ a->size - 1, b->size - 1 }, /* no size wraps round to the largest */
		{ strlen(a->name), strlen(b->name) },
	};
	for (size_t i = 0; i < COUNT(rules); i++)
		if (rules[i][0] != rules[i][1])
			return rules[i][0] < rules[i][1];
	return strcmp(a->name, b->name) < 0;
}

static bool covers(const struct stroke *stroke, uint64_t offset)
{
	if (stroke->size == 0)
		return type_rank(stroke) == 0 && offset == stroke->offset;
	return offset >= stroke->offset && offset - stroke->offset < stroke->size;
}

static const struct stroke *scan(const struct picture *picture, uint64_t offset)
{
	const struct stroke *best = NULL;
	for (const struct stroke *s = picture->strokes; s < picture->strokes + picture->count; s++)
		if (covers(s, offset) && (best == NULL || s->offset > best->offset ||
					  (s->offset == best->offset && is_preferred(s, best))))
			best = s;
	return best;
}

static struct stroke random_stroke(const struct picture *picture, uint64_t span, uint64_t *random)
{
	static const char *const prefixes[] = { "", "", "a", "Z", "long_", "_", "__", "$" };
	static const unsigned char types[] = { STT_FUNC,   STT_FUNC,	  STT_FUNC,
					       STT_OBJECT, STT_GNU_IFUNC, STT_NOTYPE };
	static const unsigned char bindings[] = { STB_LOCAL, STB_GLOBAL, STB_WEAK };
	const uint64_t size_limits[] = { 1, 4, 16, 16, 16, 64, 64, span / 8 };

	struct stroke stroke = { .offset = next_random(random) % span };
	stroke.name =
		format("%ss%zu", prefixes[next_random(random) % COUNT(prefixes)], picture->count);
	unsigned binding = bindings[next_random(random) % COUNT(bindings)];
	stroke.info = ELF64_ST_INFO(binding, types[next_random(random) % COUNT(types)]);
	uint64_t size_limit = size_limits[next_random(random) % COUNT(size_limits)];
	stroke.size = next_random(random) % size_limit;
	if (picture->count == 0)
		return stroke;

	const struct stroke *other = &picture->strokes[next_random(random) % picture->count];
	switch (next_random(random) % 8) {
	case 0: /* an exact alias */
		stroke.size = other->size;
		stroke.offset = other->offset;
		break;
	case 1: /* an alias of another size */
		stroke.offset = other->offset;
		break;
	case 2: /* nested, or overlapping its end */
		stroke.offset = other->offset + other->size / 2;
		break;
	case 3: /* adjacent */
		stroke.offset = other->offset + other->size;
		break;
	default:
		break;
	}
	stroke.offset %= span;
	return stroke;
}

static void paint(struct picture *picture, struct target *puppet, uint64_t seed)
{
	static const size_t counts[] = { 1, 2, 7, 60, MAX_STROKES };
	static const uint64_t spans[] = { 64, 4096, 20000, CANVAS_SIZE / 2 };
	uint64_t random = seed;
	for (picture->count = 0; picture->count < counts[seed % COUNT(counts)]; picture->count++)
		picture->strokes[picture->count] =
			random_stroke(picture, spans[seed % COUNT(spans)], &random);
	picture->path = format("seed%" PRIu64 ".so", seed);
	picture->addr = canvas_load(puppet, picture->path, picture->strokes, picture->count);
}

static void require_agreement(struct proc_handle *handle, const struct picture *picture,
			      uint64_t offset)
{
	const struct stroke *expected = scan(picture, offset);
	char name[64] = "";
	GElf_Sym sym;
	int result = proc_addr2sym(handle, picture->addr + offset, name, sizeof(name), &sym);
	ATF_REQUIRE_MSG(strcmp(name, expected ? expected->name : "") == 0,
			"%s+%#" PRIx64 " is \"%s\", not \"%s\"", picture->path, offset, name,
			expected ? expected->name : "");
	ATF_REQUIRE_EQ(expected != NULL ? 0 : ENOENT, result);
	if (expected == NULL)
		return;
	REQUIRE_HEX(picture->addr + expected->offset, sym.st_value);
	REQUIRE_HEX(expected->size, sym.st_size);
	REQUIRE_HEX(expected->info, sym.st_info);
}

/* Makes six lookups. */
static void require_stroke(struct proc_handle *handle, const struct picture *picture,
			   const struct stroke *stroke)
{
	const uint64_t offsets[] = { stroke->offset - 1, stroke->offset, stroke->offset + 1,
				     stroke->offset + stroke->size - 1,
				     stroke->offset + stroke->size };
	for (size_t i = 0; i < COUNT(offsets); i++)
		if (offsets[i] < CANVAS_SIZE)
			require_agreement(handle, picture, offsets[i]);
	REQUIRE_HEX(picture->addr + stroke->offset, addr_of(handle, picture->path, stroke->name));
}

static void for_each_picture(void (*check)(pid_t, const struct picture *))
{
	struct target puppet = plain_puppet();
	for (uint64_t seed = 1; seed <= 40; seed++) {
		struct picture picture;
		paint(&picture, &puppet, seed);
		check(puppet.pid, &picture);
		target_ask_addr(&puppet, "dlclose");
		unlink(picture.path);
	}
	target_stop(&puppet);
}

static void check_index(pid_t pid, const struct picture *picture)
{
	struct proc_handle *handle = attach(pid, PATTACH_RDONLY);
	for (size_t i = 0; i < picture->count; i++)
		require_stroke(handle, picture, &picture->strokes[i]);
	for (uint64_t offset = 0; offset < 1024; offset++)
		require_agreement(handle, picture, offset);
	proc_free(handle);
}

TEST(index_agrees_with_a_linear_scan)
{
	for_each_picture(check_index);
}

static void check_scans(pid_t pid, const struct picture *picture)
{
	for (size_t i = 0; i < picture->count; i += 1 + picture->count / 16) {
		struct proc_handle *handle = attach(pid, LAZY);
		require_stroke(handle, picture, &picture->strokes[i]);
		proc_free(handle);
	}
}

TEST(lazy_first_lookups_agree_with_a_linear_scan)
{
	proc_set_cache_limit(0);
	for_each_picture(check_scans);
}

static void check_changeover(pid_t pid, const struct picture *picture)
{
	struct proc_handle *handle = attach(pid, LAZY);
	for (size_t i = 0; i < picture->count; i++)
		require_stroke(handle, picture, &picture->strokes[i]);
	proc_free(handle);
}

TEST(lazy_handle_agrees_before_and_after_it_indexes)
{
	for_each_picture(check_changeover);
}

struct visited_symbols {
	const struct picture *picture;
	const struct stroke *last;
	size_t count;
};

static int require_next(void *arg, const GElf_Sym *sym, const char *name)
{
	struct visited_symbols *walk = arg;
	const struct stroke *stroke =
		&walk->picture->strokes[strtoul(strchr(name, 's') + 1, NULL, 10)];
	ATF_REQUIRE_STREQ(stroke->name, name);
	REQUIRE_HEX(walk->picture->addr + stroke->offset, sym->st_value);
	const struct stroke *last = walk->last;
	ATF_REQUIRE_MSG(last == NULL || last->offset < stroke->offset ||
				(last->offset == stroke->offset && is_preferred(last, stroke)),
			"%s: %s comes after %s", walk->picture->path, name, last->name);
	walk->last = stroke;
	walk->count++;
	return 0;
}

static void check_order(pid_t pid, const struct picture *picture)
{
	struct proc_handle *handle = attach(pid, LAZY);
	struct visited_symbols walk = { .picture = picture };
	REQUIRE_OK(proc_iter_symbyaddr(handle, picture->path, PR_SYMTAB, BIND_ANY | TYPE_ANY,
				       require_next, &walk));
	REQUIRE_HEX(picture->count, walk.count);
	proc_free(handle);
}

TEST(iteration_gives_every_symbol_by_address_then_preference)
{
	for_each_picture(check_order);
}
