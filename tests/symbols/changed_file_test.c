/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A search through several objects must not pass over one whose file has changed, and give what the
 * next one has. Here libuser.so calls twice(), which libfirst.so and libsecond.so both define.
 */
#include <signal.h>
#include <sys/wait.h>

#include "scene.h"

struct rivals {
	struct scene scene;
	uint64_t twice_addr; /* as the loader found it */
};

/* The padding makes an object too large to keep its names from the attach on. */
static void build_rivals(void)
{
	sh("seq 3000 | sed 's/.*/char pad& = 1;/' >padding.c && "
	   "echo 'int twice(int n) { STAP_PROBE(rival, mark); return 2 * n; }' >twice.c && "
	   "echo 'int twice(int); int use(void) { return twice(1); }' >user.c && "
	   "gcc -shared -fPIC -include sys/sdt.h -o libfirst.so twice.c padding.c && "
	   "gcc -shared -fPIC -include sys/sdt.h -o libsecond.so twice.c && "
	   "gcc -shared -fPIC -o libuser.so user.c padding.c -Wl,--no-as-needed "
	   "./libfirst.so ./libsecond.so");
}

/* A running process may take a page fault, and so make the handle refresh by itself. */
static struct proc_handle *attach_and_touch(struct target *puppet, const char *file)
{
	ATF_REQUIRE(kill(puppet->pid, SIGSTOP) == 0);
	ATF_REQUIRE(waitpid(puppet->pid, NULL, WUNTRACED) == puppet->pid);
	proc_set_cache_limit(0);
	struct proc_handle *handle = attach(puppet->pid, PATTACH_RDONLY);
	ATF_REQUIRE(proc_find_object(handle, "no such object") == NULL);
	sh("touch -d @1 %s", file);
	return handle;
}

static struct rivals rivals_start(const char *touched)
{
	build_rivals();
	struct rivals rivals = { .scene.puppet = plain_puppet() };
	target_ask_addr(&rivals.scene.puppet, "dlopen ./libuser.so");
	rivals.twice_addr = target_ask_addr(&rivals.scene.puppet, "dlsym twice");
	rivals.scene.handle = attach_and_touch(&rivals.scene.puppet, touched);
	return rivals;
}

#define REQUIRE_STALE(call)                                                                        \
	do {                                                                                       \
		ATF_REQUIRE_ERRNO(ESTALE, (call) == -1);                                           \
		REQUIRE_CONTAINS(proc_errmsg(), "has changed");                                    \
	} while (0)

TEST(name_is_not_taken_from_a_later_object)
{
	struct rivals rivals = rivals_start("libfirst.so");
	struct proc_handle *handle = rivals.scene.handle;
	GElf_Sym sym;
	REQUIRE_STALE(proc_name2sym(handle, PROC_EVERY_OBJECT, "twice", &sym, NULL));
	REQUIRE_OK(proc_name2sym(handle, PROC_EVERY_OBJECT, "malloc", &sym, NULL));

	proc_updatesyms(handle);
	REQUIRE_OK(proc_name2sym(handle, PROC_EVERY_OBJECT, "twice", &sym, NULL));
	REQUIRE_HEX(rivals.twice_addr, sym.st_value);
	scene_end(&rivals.scene);
}

static int count_twice(void *count, const GElf_Sym *sym, const char *name)
{
	(void)sym;
	*(int *)count += strcmp(name, "twice") == 0;
	return 0;
}

static int walk_every_object(struct proc_handle *handle, int *count)
{
	return proc_iter_symbyaddr(handle, PROC_EVERY_OBJECT, PR_DYNSYM, BIND_ANY | TYPE_FUNC,
				   count_twice, count);
}

TEST(walk_leaves_out_no_object)
{
	struct rivals rivals = rivals_start("libfirst.so");
	int count = 0;
	REQUIRE_STALE(walk_every_object(rivals.scene.handle, &count));

	proc_updatesyms(rivals.scene.handle);
	REQUIRE_OK(walk_every_object(rivals.scene.handle, &count));
	ATF_REQUIRE_EQ(2, count);
	scene_end(&rivals.scene);
}

struct sites {
	int count;
	uint64_t first_addr;
};

static int add_site(void *arg, const struct proc_site *site)
{
	struct sites *sites = arg;
	if (sites->count++ == 0)
		sites->first_addr = site->addr;
	return 0;
}

/* proc_resolve() refreshes by itself, but only while the process lives. */
static void require_all_sites_or_none(const char *touched, const char *probe, const char *from,
				      int count)
{
	const struct proc_resolve_options options = { .size = sizeof(options), .from = from };
	struct sites sites = { 0 };
	struct rivals rivals = rivals_start(touched);
	REQUIRE_OK(proc_resolve(rivals.scene.handle, probe, &options, add_site, &sites));
	ATF_REQUIRE_EQ(count, sites.count);
	if (from != NULL)
		REQUIRE_HEX(rivals.twice_addr, sites.first_addr);
	scene_end(&rivals.scene);

	rivals = rivals_start(touched);
	target_stop(&rivals.scene.puppet);
	REQUIRE_STALE(proc_resolve(rivals.scene.handle, probe, &options, add_site, &sites));
	proc_free(rivals.scene.handle);
}

TEST(probe_loses_no_site)
{
	require_all_sites_or_none("libfirst.so", "twice", NULL, 2);
	require_all_sites_or_none("libfirst.so", "usdt:rival:mark", NULL, 2);
	require_all_sites_or_none("libuser.so", "twice@plt", NULL, 1);
}

TEST(reference_is_not_bound_to_a_later_object)
{
	require_all_sites_or_none("libfirst.so", "twice", "libuser.so", 1);
}

TEST(reference_is_not_taken_for_absent)
{
	require_all_sites_or_none("libuser.so", "twice", "libuser.so", 1);
}

static int count_marker(void *count, const char *string)
{
	*(int *)count += strcmp(string, "MARKER=set") == 0;
	return 0;
}

/* A program that uses `environ` has its own copy, and the C library's stays NULL. */
TEST(environment_is_not_taken_from_an_unused_variable)
{
	build_rivals();
	sh("echo 'extern char **environ; char *first(void) { return *environ; }' >copy.c");
	puppet_build("gcc padding.c copy.c");
	struct scene scene = { .puppet = puppet_start("env MARKER=set ./puppet") };
	scene.handle = attach_and_touch(&scene.puppet, "puppet");
	int count = 0;
	REQUIRE_STALE(proc_visit_env(scene.handle, PROC_ENV_CURRENT, count_marker, &count));

	proc_updatesyms(scene.handle);
	REQUIRE_OK(proc_visit_env(scene.handle, PROC_ENV_CURRENT, count_marker, &count));
	ATF_REQUIRE_EQ(1, count);
	scene_end(&scene);
}
