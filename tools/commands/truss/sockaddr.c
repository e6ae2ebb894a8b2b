/* SPDX-License-Identifier: BSD-2-Clause */
/* Socket addresses. They have one layout in all ABIs. */
#include "commands/truss/table.h"

#include <arpa/inet.h>
#include <linux/netlink.h>
#include <string.h>
#include <sys/un.h>

union address {
	sa_family_t family;
	struct sockaddr_un local;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
	struct sockaddr_nl netlink;
	struct sockaddr_storage storage;
};

const struct type type_family =
	ENUM(IS(AF_UNSPEC), IS(AF_UNIX), IS(AF_INET), IS(AF_INET6), IS(AF_NETLINK), IS(AF_PACKET),
	     IS(AF_KEY), IS(AF_CAN), IS(AF_TIPC), IS(AF_BLUETOOTH), IS(AF_ALG), IS(AF_VSOCK),
	     IS(AF_XDP));

/* An abstract name starts with a NUL, which is shown as @, and all its bytes count. */
static void print_local(const struct decoder *decoder, const unsigned char *path, size_t size)
{
	text_literal(decoder->out, ", ");
	if (path[0] != '\0') {
		print_characters(decoder, path, size);
		return;
	}
	text_char(decoder->out, '@');
	print_quoted(decoder, &(struct proc_data){ .bytes = path + 1, .size = size - 1 });
}

static void print_ipv4(struct output *out, const struct sockaddr_in *address)
{
	uint32_t host = ntohl(address->sin_addr.s_addr);
	text_literal(out, ", ");
	for (int shift = 24; shift >= 0; shift -= 8) {
		text_unsigned(out, host >> shift & 0xff);
		text_char(out, shift > 0 ? '.' : ':');
	}
	text_unsigned(out, ntohs(address->sin_port));
}

static void print_ipv6(struct output *out, const struct sockaddr_in6 *address)
{
	char host[INET6_ADDRSTRLEN];
	text_literal(out, ", [");
	text_literal(out, inet_ntop(AF_INET6, &address->sin6_addr, host, sizeof(host)));
	if (address->sin6_scope_id != 0)
		text_printf(out, "%%%u", address->sin6_scope_id);
	text_literal(out, "]:");
	text_unsigned(out, ntohs(address->sin6_port));
}

static bool print_sockaddr(const struct decoder *decoder, const unsigned char *bytes, size_t size)
{
	const size_t head = sizeof(sa_family_t);
	struct output *out = decoder->out;
	union address address = { .storage = { 0 } };
	if (size < head)
		return false;
	memcpy(&address, bytes, size);

	text_char(out, '{');
	print_number(decoder, &type_family, address.family);
	if (address.family == AF_UNIX && size > head) {
		print_local(decoder, bytes + head, size - head);
	} else if (address.family == AF_INET && size >= offsetof(struct sockaddr_in, sin_zero)) {
		print_ipv4(out, &address.ipv4);
	} else if (address.family == AF_INET6 &&
		   size >= offsetof(struct sockaddr_in6, sin6_scope_id)) {
		print_ipv6(out, &address.ipv6);
	} else if (address.family == AF_NETLINK && size >= sizeof(address.netlink)) {
		text_printf(out, ", nl_pid=%u, nl_groups=%#x", address.netlink.nl_pid,
			    address.netlink.nl_groups);
	} else if (size > head) {
		text_literal(out, ", ");
		print_quoted(decoder,
			     &(struct proc_data){ .bytes = bytes + head, .size = size - head });
	}
	text_char(out, '}');
	return true;
}

const struct type type_sockaddr = { .size = sizeof(union address), .print_bytes = print_sockaddr };
