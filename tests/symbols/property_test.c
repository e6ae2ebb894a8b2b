/* SPDX-License-Identifier: BSD-2-Clause */
/* Random symbol tables, against a linear scan that follows the manual's words. */
#include "fake_symtab.h"

#define MAX_FAKES 400

struct random_table {
	struct fake_symbol fakes[MAX_FAKES];
	size_t count;
	const char *path;
	uint64_t addr;
};

static unsigned type_rank(const struct fake_symbol *fake)
{
	unsigned type = ELF64_ST_TYPE(fake->info);
	return type == STT_FUNC || type == STT_GNU_IFUNC ? 0 : type == STT_OBJECT ? 1 : 2;
}

static bool is_preferred(const struct fake_symbol *a, const struct fake_symbol *b)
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

static bool covers(const struct fake_symbol *fake, uint64_t offset)
{
	if (fake->size == 0)
		return type_rank(fake) == 0 && offset == fake->offset;
	return offset >= fake->offset && offset - fake->offset < fake->size;
}

static const struct fake_symbol *scan(const struct random_table *table, uint64_t offset)
{
	const struct fake_symbol *best = NULL;
	for (const struct fake_symbol *s = table->fakes; s < table->fakes + table->count; s++)
		if (covers(s, offset) && (best == NULL || s->offset > best->offset ||
					  (s->offset == best->offset && is_preferred(s, best))))
			best = s;
	return best;
}

static struct fake_symbol random_fake(const struct random_table *table, uint64_t span,
				      uint64_t *random)
{
	static const char *const prefixes[] = { "", "", "a", "Z", "long_", "_", "__", "$" };
	static const unsigned char types[] = { STT_FUNC,   STT_FUNC,	  STT_FUNC,
					       STT_OBJECT, STT_GNU_IFUNC, STT_NOTYPE };
	static const unsigned char bindings[] = { STB_LOCAL, STB_GLOBAL, STB_WEAK };
	const uint64_t size_limits[] = { 1, 4, 16, 16, 16, 64, 64, span / 8 };

	struct fake_symbol fake = { .offset = next_random(random) % span };
	fake.name = format("%ss%zu", prefixes[next_random(random) % COUNT(prefixes)], table->count);
	unsigned binding = bindings[next_random(random) % COUNT(bindings)];
	fake.info = ELF64_ST_INFO(binding, types[next_random(random) % COUNT(types)]);
	uint64_t size_limit = size_limits[next_random(random) % COUNT(size_limits)];
	fake.size = next_random(random) % size_limit;
	if (table->count == 0)
		return fake;

	const struct fake_symbol *other = &table->fakes[next_random(random) % table->count];
	switch (next_random(random) % 8) {
	case 0: /* an exact alias */
		fake.size = other->size;
		fake.offset = other->offset;
		break;
	case 1: /* an alias of another size */
		fake.offset = other->offset;
		break;
	case 2: /* nested, or overlapping its end */
		fake.offset = other->offset + other->size / 2;
		break;
	case 3: /* adjacent */
		fake.offset = other->offset + other->size;
		break;
	default:
		break;
	}
	fake.offset %= span;
	return fake;
}

static void load_random_table(struct random_table *table, struct target *puppet, uint64_t seed)
{
	static const size_t counts[] = { 1, 2, 7, 60, MAX_FAKES };
	static const uint64_t spans[] = { 64, 4096, 20000, FAKE_CODE_SIZE / 2 };
	uint64_t random = seed;
	for (table->count = 0; table->count < counts[seed % COUNT(counts)]; table->count++)
		table->fakes[table->count] =
			random_fake(table, spans[seed % COUNT(spans)], &random);
	table->path = format("seed%" PRIu64 ".so", seed);
	table->addr = fake_symtab_load(puppet, table->path, table->fakes, table->count);
}

static void require_agreement(struct proc_handle *handle, const struct random_table *table,
			      uint64_t offset)
{
	const struct fake_symbol *expected = scan(table, offset);
	char name[64] = "";
	GElf_Sym sym;
	int result = proc_addr2sym(handle, table->addr + offset, name, sizeof(name), &sym);
	ATF_REQUIRE_MSG(strcmp(name, expected ? expected->name : "") == 0,
			"%s+%#" PRIx64 " is \"%s\", not \"%s\"", table->path, offset, name,
			expected ? expected->name : "");
	ATF_REQUIRE_EQ(expected != NULL ? 0 : ENOENT, result);
	if (expected == NULL)
		return;
	REQUIRE_HEX(table->addr + expected->offset, sym.st_value);
	REQUIRE_HEX(expected->size, sym.st_size);
	REQUIRE_HEX(expected->info, sym.st_info);
}

/* Makes six lookups. */
static void require_fake(struct proc_handle *handle, const struct random_table *table,
			 const struct fake_symbol *fake)
{
	const uint64_t offsets[] = { fake->offset - 1, fake->offset, fake->offset + 1,
				     fake->offset + fake->size - 1, fake->offset + fake->size };
	for (size_t i = 0; i < COUNT(offsets); i++)
		if (offsets[i] < FAKE_CODE_SIZE)
			require_agreement(handle, table, offsets[i]);
	REQUIRE_HEX(table->addr + fake->offset, addr_of(handle, table->path, fake->name));
}

static void for_each_random_table(void (*check)(pid_t, const struct random_table *))
{
	struct target puppet = plain_puppet();
	for (uint64_t seed = 1; seed <= 40; seed++) {
		struct random_table table;
		load_random_table(&table, &puppet, seed);
		check(puppet.pid, &table);
		target_ask_addr(&puppet, "dlclose");
		unlink(table.path);
	}
	target_stop(&puppet);
}

static void check_index(pid_t pid, const struct random_table *table)
{
	struct proc_handle *handle = attach(pid, PATTACH_RDONLY);
	for (size_t i = 0; i < table->count; i++)
		require_fake(handle, table, &table->fakes[i]);
	for (uint64_t offset = 0; offset < 1024; offset++)
		require_agreement(handle, table, offset);
	proc_free(handle);
}

TEST(index_agrees_with_a_linear_scan)
{
	for_each_random_table(check_index);
}

static void check_scans(pid_t pid, const struct random_table *table)
{
	for (size_t i = 0; i < table->count; i += 1 + table->count / 16) {
		struct proc_handle *handle = attach(pid, LAZY);
		require_fake(handle, table, &table->fakes[i]);
		proc_free(handle);
	}
}

TEST(lazy_first_lookups_agree_with_a_linear_scan)
{
	proc_set_cache_limit(0);
	for_each_random_table(check_scans);
}

static void check_changeover(pid_t pid, const struct random_table *table)
{
	struct proc_handle *handle = attach(pid, LAZY);
	for (size_t i = 0; i < table->count; i++)
		require_fake(handle, table, &table->fakes[i]);
	proc_free(handle);
}

TEST(lazy_handle_agrees_before_and_after_it_indexes)
{
	for_each_random_table(check_changeover);
}

struct visited_symbols {
	const struct random_table *table;
	const struct fake_symbol *last;
	size_t count;
};

static int require_next(void *arg, const GElf_Sym *sym, const char *name)
{
	struct visited_symbols *walk = arg;
	const struct fake_symbol *fake =
		&walk->table->fakes[strtoul(strchr(name, 's') + 1, NULL, 10)];
	ATF_REQUIRE_STREQ(fake->name, name);
	REQUIRE_HEX(walk->table->addr + fake->offset, sym->st_value);
	const struct fake_symbol *last = walk->last;
	ATF_REQUIRE_MSG(last == NULL || last->offset < fake->offset ||
				(last->offset == fake->offset && is_preferred(last, fake)),
			"%s: %s comes after %s", walk->table->path, name, last->name);
	walk->last = fake;
	walk->count++;
	return 0;
}

static void check_order(pid_t pid, const struct random_table *table)
{
	struct proc_handle *handle = attach(pid, LAZY);
	struct visited_symbols walk = { .table = table };
	REQUIRE_OK(proc_iter_symbyaddr(handle, table->path, PR_SYMTAB, BIND_ANY | TYPE_ANY,
				       require_next, &walk));
	REQUIRE_HEX(table->count, walk.count);
	proc_free(handle);
}

TEST(iteration_gives_every_symbol_by_address_then_preference)
{
	for_each_random_table(check_order);
}
