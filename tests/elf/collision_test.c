/* SPDX-License-Identifier: BSD-2-Clause */
/* One process cannot give another its names by making its bytes hash alike. */
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/text.c" /* NOLINT(bugprone-suspicious-include): for mix() */
#include "support/sample.h"

struct vdso {
	uint64_t addr;
	size_t size;
	uint64_t words[8192];
};

static void read_vdso(pid_t pid, struct vdso *vdso)
{
	char *end;
	vdso->addr = strtoull(sh("grep -F '[vdso]' /proc/%d/maps", pid), &end, 16);
	vdso->size = strtoull(end + 1, NULL, 16) - vdso->addr;
	int fd = open(format("/proc/%d/mem", pid), O_RDONLY | O_CLOEXEC);
	ATF_REQUIRE(vdso->size <= sizeof(vdso->words));
	REQUIRE_HEX(vdso->size, pread(fd, vdso->words, vdso->size, (off_t)vdso->addr));
	close(fd);
}

static void write_vdso(pid_t pid, const struct vdso *vdso)
{
	ATF_REQUIRE(ptrace(PTRACE_ATTACH, pid, 0, 0) == 0 && waitpid(pid, NULL, 0) == pid);
	for (size_t i = 0; i < vdso->size / 8; i++)
		ATF_REQUIRE(ptrace(PTRACE_POKEDATA, pid, vdso->addr + 8 * i, vdso->words[i]) == 0);
	ATF_REQUIRE(ptrace(PTRACE_DETACH, pid, 0, 0) == 0);
}

static uint64_t hash_before_last_word(const struct vdso *vdso)
{
	uint64_t hash = mix(~(uint64_t)vdso->size);
	for (size_t i = 0; i + 1 < vdso->size / 8; i++)
		hash = mix(hash ^ vdso->words[i]);
	return hash;
}

/* The last word is padding, and is set so that the hash stays the same. */
static void rename_with_same_hash(struct vdso *vdso, const char *from, const char *to)
{
	uint64_t hash = text_hash(vdso->words, vdso->size);
	uint64_t before = hash_before_last_word(vdso);
	char *name = memmem(vdso->words, vdso->size, from, strlen(from) + 1);
	ATF_REQUIRE(name != NULL);
	memcpy(name, to, strlen(to) + 1);
	vdso->words[vdso->size / 8 - 1] ^= before ^ hash_before_last_word(vdso);
	REQUIRE_HEX(hash, text_hash(vdso->words, vdso->size));
}

static bool has_in_vdso(struct proc_handle *handle, const char *name)
{
	return proc_name2sym(handle, "[vdso]", name, NULL, NULL) == 0;
}

TEST(images_from_memory_are_shared_only_if_their_bytes_are_equal)
{
	puppet_build("gcc");
	struct target puppets[] = { puppet_start("./puppet"), puppet_start("./puppet"),
				    puppet_start("./puppet") };
	static struct vdso vdso;
	read_vdso(puppets[1].pid, &vdso);
	rename_with_same_hash(&vdso, "__vdso_clock_gettime", "__vdso_is_not_honest");
	write_vdso(puppets[1].pid, &vdso);

	struct proc_handle *handles[COUNT(puppets)];
	const char *borrowed[COUNT(puppets)];
	for (size_t i = 0; i < COUNT(puppets); i++) {
		handles[i] = attach(puppets[i].pid, PATTACH_RDONLY);
		ATF_REQUIRE_EQ(i == 1, has_in_vdso(handles[i], "__vdso_is_not_honest"));
		ATF_REQUIRE_EQ(i != 1, has_in_vdso(handles[i], "__vdso_clock_gettime"));
		borrowed[i] = location_of(handles[i],
					  addr_of(handles[i], "[vdso]", "__vdso_gettimeofday"))
				      .name;
	}
	ATF_REQUIRE(borrowed[0] != NULL && borrowed[0] == borrowed[2]);
	for (size_t i = 0; i < COUNT(puppets); i++) {
		proc_free(handles[i]);
		target_stop(&puppets[i]);
	}
}
