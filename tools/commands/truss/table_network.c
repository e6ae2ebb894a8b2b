/* SPDX-License-Identifier: BSD-2-Clause */
/* Calls on sockets. */
#include "commands/truss/table.h"

#include <linux/net.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#define SOCK_TYPE_MASK	0xf
#define MAX_OPTION_SIZE 32

static const struct type socket_flags = FLAGS(BIT(SOCK_CLOEXEC), BIT(SOCK_NONBLOCK));
static const struct type socket_type =
	FLAGS(UNDER(SOCK_TYPE_MASK, SOCK_STREAM), UNDER(SOCK_TYPE_MASK, SOCK_DGRAM),
	      UNDER(SOCK_TYPE_MASK, SOCK_RAW), UNDER(SOCK_TYPE_MASK, SOCK_RDM),
	      UNDER(SOCK_TYPE_MASK, SOCK_SEQPACKET), BIT(SOCK_CLOEXEC), BIT(SOCK_NONBLOCK));
static const struct type ip_protocol =
	ENUM(IS(IPPROTO_IP), IS(IPPROTO_ICMP), IS(IPPROTO_TCP), IS(IPPROTO_UDP), IS(IPPROTO_ICMPV6),
	     IS(IPPROTO_SCTP), IS(IPPROTO_RAW), IS(IPPROTO_MPTCP));
static const struct type netlink_protocol =
	ENUM(IS(NETLINK_ROUTE), IS(NETLINK_SOCK_DIAG), IS(NETLINK_AUDIT), IS(NETLINK_NETFILTER),
	     IS(NETLINK_KOBJECT_UEVENT), IS(NETLINK_GENERIC));

static const struct variants families =
	VARIANTS(WHEN(AF_INET, NUMBER(socket_type), NUMBER(ip_protocol)),
		 WHEN(AF_INET6, NUMBER(socket_type), NUMBER(ip_protocol)),
		 WHEN(AF_NETLINK, NUMBER(socket_type), NUMBER(netlink_protocol)));

static const struct type shutdown_side = ENUM(IS(SHUT_RD), IS(SHUT_WR), IS(SHUT_RDWR));
const struct type type_message_flags =
	FLAGS(BIT(MSG_OOB), BIT(MSG_PEEK), BIT(MSG_DONTROUTE), BIT(MSG_CTRUNC), BIT(MSG_TRUNC),
	      BIT(MSG_DONTWAIT), BIT(MSG_EOR), BIT(MSG_WAITALL), BIT(MSG_CONFIRM),
	      BIT(MSG_ERRQUEUE), BIT(MSG_NOSIGNAL), BIT(MSG_MORE), BIT(MSG_WAITFORONE),
	      BIT(MSG_ZEROCOPY), BIT(MSG_FASTOPEN), BIT(MSG_CMSG_CLOEXEC));

/* Nearly every option is an int. Any other is shown as bytes. */
static bool print_option_value(const struct decoder *decoder, const unsigned char *bytes,
			       size_t size)
{
	if (size == sizeof(int))
		return print_object(decoder, &type_int_cell, bytes, size);
	print_quoted(decoder, &(struct proc_data){ .bytes = bytes, .size = size });
	return true;
}

static const struct type option_value = { .size = MAX_OPTION_SIZE,
					  .print_bytes = print_option_value };

static const struct type socket_option =
	ENUM(IS(SO_DEBUG), IS(SO_REUSEADDR), IS(SO_TYPE), IS(SO_ERROR), IS(SO_DONTROUTE),
	     IS(SO_BROADCAST), IS(SO_SNDBUF), IS(SO_RCVBUF), IS(SO_KEEPALIVE), IS(SO_OOBINLINE),
	     IS(SO_PRIORITY), IS(SO_LINGER), IS(SO_REUSEPORT), IS(SO_PASSCRED), IS(SO_PEERCRED),
	     IS(SO_RCVLOWAT), IS(SO_SNDLOWAT), IS(SO_RCVTIMEO), IS(SO_SNDTIMEO),
	     IS(SO_BINDTODEVICE), IS(SO_ATTACH_FILTER), IS(SO_TIMESTAMP), IS(SO_ACCEPTCONN),
	     IS(SO_PEERSEC), IS(SO_SNDBUFFORCE), IS(SO_RCVBUFFORCE), IS(SO_MARK), IS(SO_PROTOCOL),
	     IS(SO_DOMAIN), IS(SO_ZEROCOPY));
static const struct type tcp_option = ENUM(
	IS(TCP_NODELAY), IS(TCP_MAXSEG), IS(TCP_CORK), IS(TCP_KEEPIDLE), IS(TCP_KEEPINTVL),
	IS(TCP_KEEPCNT), IS(TCP_DEFER_ACCEPT), IS(TCP_INFO), IS(TCP_QUICKACK), IS(TCP_CONGESTION),
	IS(TCP_USER_TIMEOUT), IS(TCP_FASTOPEN), IS(TCP_NOTSENT_LOWAT), IS(TCP_ULP));
static const struct type ip_option =
	ENUM(IS(IP_TOS), IS(IP_TTL), IS(IP_HDRINCL), IS(IP_OPTIONS), IS(IP_PKTINFO),
	     IS(IP_MTU_DISCOVER), IS(IP_RECVERR), IS(IP_FREEBIND), IS(IP_TRANSPARENT),
	     IS(IP_BIND_ADDRESS_NO_PORT), IS(IP_MULTICAST_IF), IS(IP_MULTICAST_TTL),
	     IS(IP_MULTICAST_LOOP), IS(IP_ADD_MEMBERSHIP), IS(IP_DROP_MEMBERSHIP));
static const struct type ipv6_option =
	ENUM(IS(IPV6_V6ONLY), IS(IPV6_UNICAST_HOPS), IS(IPV6_MULTICAST_IF), IS(IPV6_MULTICAST_HOPS),
	     IS(IPV6_JOIN_GROUP), IS(IPV6_LEAVE_GROUP), IS(IPV6_MTU_DISCOVER), IS(IPV6_RECVERR),
	     IS(IPV6_RECVPKTINFO), IS(IPV6_TCLASS));

#define LEVELS(...)                                                                                \
	VARIANTS(CASE(SOL_SOCKET, NUMBER(socket_option), __VA_ARGS__),                             \
		 CASE(SOL_TCP, NUMBER(tcp_option), __VA_ARGS__),                                   \
		 CASE(SOL_IP, NUMBER(ip_option), __VA_ARGS__),                                     \
		 CASE(SOL_IPV6, NUMBER(ipv6_option), __VA_ARGS__))

#define MESSAGE_FLAGS NUMBER(type_message_flags)
#define LENGTH	      IN_OUT(type_int_cell)

static const struct variants set_levels = LEVELS(IN_SIZED(option_value, 4), INT);
static const struct variants get_levels = LEVELS(OUT_SIZED(option_value, 4), LENGTH);

/* socketcall() takes the arguments of another call from an array. */
#define PACKED(...) IN(((const struct type)STRUCT(__VA_ARGS__)))
#define P_INT	    ELEMENT(type_int)
#define P_SIZE	    ELEMENT(type_size_t)
#define P_ADDR	    ELEMENT(type_address)
#define P_FLAGS	    ELEMENT(type_message_flags)

static const struct variants socket_calls = VARIANTS(
	CASE(SYS_SOCKET, PACKED(ELEMENT(type_family), ELEMENT(socket_type), P_INT)),
	CASE(SYS_SOCKETPAIR, PACKED(ELEMENT(type_family), ELEMENT(socket_type), P_INT, P_ADDR)),
	CASE(SYS_BIND, PACKED(P_INT, P_ADDR, P_INT)),
	CASE(SYS_CONNECT, PACKED(P_INT, P_ADDR, P_INT)), CASE(SYS_LISTEN, PACKED(P_INT, P_INT)),
	CASE(SYS_ACCEPT, PACKED(P_INT, P_ADDR, P_ADDR)),
	CASE(SYS_ACCEPT4, PACKED(P_INT, P_ADDR, P_ADDR, ELEMENT(socket_flags))),
	CASE(SYS_GETSOCKNAME, PACKED(P_INT, P_ADDR, P_ADDR)),
	CASE(SYS_GETPEERNAME, PACKED(P_INT, P_ADDR, P_ADDR)),
	CASE(SYS_SEND, PACKED(P_INT, P_ADDR, P_SIZE, P_FLAGS)),
	CASE(SYS_RECV, PACKED(P_INT, P_ADDR, P_SIZE, P_FLAGS)),
	CASE(SYS_SENDTO, PACKED(P_INT, P_ADDR, P_SIZE, P_FLAGS, P_ADDR, P_INT)),
	CASE(SYS_RECVFROM, PACKED(P_INT, P_ADDR, P_SIZE, P_FLAGS, P_ADDR, P_ADDR)),
	CASE(SYS_SENDMSG, PACKED(P_INT, P_ADDR, P_FLAGS)),
	CASE(SYS_RECVMSG, PACKED(P_INT, P_ADDR, P_FLAGS)),
	CASE(SYS_SENDMMSG, PACKED(P_INT, P_ADDR, P_SIZE, P_FLAGS)),
	CASE(SYS_RECVMMSG, PACKED(P_INT, P_ADDR, P_SIZE, P_FLAGS, P_ADDR)),
	CASE(SYS_SHUTDOWN, PACKED(P_INT, ELEMENT(shutdown_side))),
	CASE(SYS_SETSOCKOPT, PACKED(P_INT, P_INT, P_INT, P_ADDR, P_INT)),
	CASE(SYS_GETSOCKOPT, PACKED(P_INT, P_INT, P_INT, P_ADDR, P_ADDR)));

const struct row network_rows[] = {
	CALL(socket, SWITCH(type_family, families), NUMBER(socket_type), INT),
	CALL(socketpair, NUMBER(type_family), NUMBER(socket_type), INT, OUT(type_fd_pair)),
	CALL(bind, FD, IN_SIZED(type_sockaddr, 2), INT),
	CALL(connect, FD, IN_SIZED(type_sockaddr, 2), INT),
	CALL(listen, FD, INT),
	CALL(accept, FD, OUT_SIZED(type_sockaddr, 2), LENGTH),
	CALL(accept4, FD, OUT_SIZED(type_sockaddr, 2), LENGTH, NUMBER(socket_flags)),
	CALL(getsockname, FD, OUT_SIZED(type_sockaddr, 2), LENGTH),
	CALL(getpeername, FD, OUT_SIZED(type_sockaddr, 2), LENGTH),
	CALL(shutdown, FD, NUMBER(shutdown_side)),
	CALL(setsockopt, FD, SWITCH(type_int, set_levels), INT, IN_SIZED(option_value, 4), INT),
	CALL(getsockopt, FD, SWITCH(type_int, get_levels), INT, OUT_SIZED(option_value, 4), LENGTH),
	CALL(sendto, FD, IN_BUFFER(2), SIZE, MESSAGE_FLAGS, IN_SIZED(type_sockaddr, 5), INT),
	CALL(recvfrom, FD, OUT_BUFFER(2), SIZE, MESSAGE_FLAGS, OUT_SIZED(type_sockaddr, 5), LENGTH),
	CALL(sendmsg, FD, IN_MESSAGE, MESSAGE_FLAGS),
	CALL(recvmsg, FD, OUT_MESSAGE, MESSAGE_FLAGS),
	CALL(sendmmsg, FD, IN_MESSAGES(2), UINT, MESSAGE_FLAGS),
	CALL(recvmmsg, FD, ADDR, UINT, MESSAGE_FLAGS, IN(type_timespec)),
	CALL(socketcall, SWITCH(type_int, socket_calls), ADDR),
	{ 0 },
};
