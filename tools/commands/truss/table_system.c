/* SPDX-License-Identifier: BSD-2-Clause */
/* Calls on the machine and its kernel, on security modules, and those that Linux no longer has. */
#include "commands/truss/table.h"

#include <linux/bpf.h>
#include <sys/random.h>
#include <sys/utsname.h>

#define NAME_SIZE sizeof(((struct utsname *)NULL)->sysname)

static bool print_system_name(const struct decoder *decoder, const unsigned char *bytes,
			      size_t size)
{
	print_characters(decoder, bytes, size);
	return true;
}

static const struct type system_name = { .size = NAME_SIZE,
					 .alignment = 1,
					 .print_bytes = print_system_name };
static const struct type system_names = PART_OF_STRUCT(
	FIELD(sysname, system_name), FIELD(nodename, system_name), FIELD(release, system_name));
static const struct type system_state =
	PART_OF_STRUCT(FIELD(uptime, type_long), HIDDEN(type_long), HIDDEN(type_long),
		       HIDDEN(type_long), FIELD(totalram, type_ulong), FIELD(freeram, type_ulong));
static const struct type random_flags =
	FLAGS(BIT(GRND_NONBLOCK), BIT(GRND_RANDOM), BIT(GRND_INSECURE));

/* This flag is newer than the build's headers may be. Two more arguments come with it. */
#define COMMON_ATTRS 0x10000
#define BPF_COMMAND(name)                                                                          \
	{                                                                                          \
		(name), COMMON_ATTRS - 1, #name                                                    \
	}

static const struct type bpf_command =
	ENUM(BPF_COMMAND(BPF_MAP_CREATE), BPF_COMMAND(BPF_MAP_LOOKUP_ELEM),
	     BPF_COMMAND(BPF_MAP_UPDATE_ELEM), BPF_COMMAND(BPF_MAP_DELETE_ELEM),
	     BPF_COMMAND(BPF_MAP_GET_NEXT_KEY), BPF_COMMAND(BPF_PROG_LOAD),
	     BPF_COMMAND(BPF_OBJ_PIN), BPF_COMMAND(BPF_OBJ_GET), BPF_COMMAND(BPF_PROG_ATTACH),
	     BPF_COMMAND(BPF_PROG_DETACH), BPF_COMMAND(BPF_OBJ_GET_INFO_BY_FD),
	     BPF_COMMAND(BPF_RAW_TRACEPOINT_OPEN), BPF_COMMAND(BPF_BTF_LOAD),
	     BPF_COMMAND(BPF_LINK_CREATE), { COMMON_ATTRS, COMMON_ATTRS, "BPF_COMMON_ATTRS" });
static const struct variants bpf_variants = VARIANTS_UNDER(COMMON_ATTRS, WHEN(0, ADDR, UINT));

const struct row system_rows[] = {
	CALL(uname, OUT(system_names)),
	CALL(olduname, OUT(system_names)),
	CALL(oldolduname, ADDR),
	CALL(sethostname, IN_BUFFER(1), INT),
	CALL(setdomainname, IN_BUFFER(1), INT),
	CALL(sysinfo, OUT(system_state)),
	CALL(getrandom, OUT_BUFFER(1), SIZE, NUMBER(random_flags)),
	CALL(syslog, INT, ADDR, INT),
	CALL(sysfs, INT, HEX, HEX),
	CALL(acct, PATH),
	CALL(swapon, PATH, HEX32),
	CALL(swapoff, PATH),
	CALL(vhangup, VOID),
	CALL(reboot, HEX32, HEX32, HEX32, ADDR),
	CALL(kexec_load, ADDR, SIZE, ADDR, HEX),
	CALL(kexec_file_load, FD, FD, SIZE, STRING, HEX),
	CALL(init_module, ADDR, SIZE, STRING),
	CALL(finit_module, FD, STRING, HEX32),
	CALL(delete_module, STRING, HEX32),
	CALL(bpf, SWITCH(bpf_command, bpf_variants), ADDR, UINT, ADDR, UINT),
	CALL(perf_event_open, ADDR, PID, INT, FD, HEX),

	CALL(add_key, STRING, STRING, IN_BUFFER(3), SIZE, INT),
	CALL(request_key, STRING, STRING, STRING, INT),
	CALL(keyctl, INT, HEX, HEX, HEX, HEX),
	CALL(landlock_create_ruleset, ADDR, SIZE, HEX32),
	CALL(landlock_add_rule, FD, INT, ADDR, HEX32),
	CALL(landlock_restrict_self, FD, HEX32),
	CALL(lsm_get_self_attr, UINT, ADDR, ADDR, HEX32),
	CALL(lsm_set_self_attr, UINT, ADDR, UINT, HEX32),
	CALL(lsm_list_modules, ADDR, ADDR, HEX32),

	CALL(_sysctl, ADDR),
	CALL(bdflush, INT, HEX),
	CALL(create_module, STRING, SIZE),
	CALL(get_kernel_syms, ADDR),
	CALL(query_module, STRING, INT, ADDR, SIZE, ADDR),
	CALL(lookup_dcookie, NUMBER(type_hex64), ADDR, SIZE),
	CALL(nfsservctl, INT, ADDR, ADDR),
	CALL(uselib, PATH),
	CALL(idle, VOID),
	{ 0 },
};
