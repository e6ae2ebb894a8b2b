/* SPDX-License-Identifier: BSD-2-Clause */
/* Futexes, System V's semaphores, messages and shared memory, and POSIX's message queues. */
#include "commands/truss/table.h"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

/* The kernel ignores this bit of a command, which once chose the newer structures. */
#define IPC_64 0x100

#define FUTEX_COMMAND(name)                                                                        \
	{                                                                                          \
		(name), (uint32_t)FUTEX_CMD_MASK, #name                                            \
	}
#define IPC_COMMAND(name)                                                                          \
	{                                                                                          \
		(name), 0xff, #name                                                                \
	}

static const struct type futex_operation = FLAGS(
	FUTEX_COMMAND(FUTEX_WAIT), FUTEX_COMMAND(FUTEX_WAKE), FUTEX_COMMAND(FUTEX_WAIT_BITSET),
	FUTEX_COMMAND(FUTEX_WAKE_BITSET), FUTEX_COMMAND(FUTEX_REQUEUE),
	FUTEX_COMMAND(FUTEX_CMP_REQUEUE), FUTEX_COMMAND(FUTEX_WAKE_OP),
	FUTEX_COMMAND(FUTEX_LOCK_PI), FUTEX_COMMAND(FUTEX_LOCK_PI2), FUTEX_COMMAND(FUTEX_UNLOCK_PI),
	FUTEX_COMMAND(FUTEX_TRYLOCK_PI), FUTEX_COMMAND(FUTEX_WAIT_REQUEUE_PI),
	FUTEX_COMMAND(FUTEX_CMP_REQUEUE_PI), BIT(FUTEX_PRIVATE_FLAG), BIT(FUTEX_CLOCK_REALTIME));
static const struct type futex_bits = FLAGS(IS(FUTEX_BITSET_MATCH_ANY));

static const struct variants futex_commands = VARIANTS_UNDER(
	(uint32_t)FUTEX_CMD_MASK, WHEN(FUTEX_WAIT, UINT, IN(type_timespec)), WHEN(FUTEX_WAKE, INT),
	WHEN(FUTEX_WAIT_BITSET, UINT, IN(type_timespec), ADDR, NUMBER(futex_bits)),
	WHEN(FUTEX_WAKE_BITSET, INT, ADDR, ADDR, NUMBER(futex_bits)),
	WHEN(FUTEX_REQUEUE, INT, INT, ADDR), WHEN(FUTEX_CMP_REQUEUE, INT, INT, ADDR, UINT),
	WHEN(FUTEX_CMP_REQUEUE_PI, INT, INT, ADDR, UINT),
	WHEN(FUTEX_WAKE_OP, INT, INT, ADDR, HEX32), WHEN(FUTEX_LOCK_PI, UINT, IN(type_timespec)),
	WHEN(FUTEX_LOCK_PI2, UINT, IN(type_timespec)), WHEN(FUTEX_UNLOCK_PI, VOID),
	WHEN(FUTEX_TRYLOCK_PI, VOID), WHEN(FUTEX_WAIT_REQUEUE_PI, UINT, IN(type_timespec), ADDR));

static const struct type barrier =
	ENUM(IS(MEMBARRIER_CMD_QUERY), IS(MEMBARRIER_CMD_GLOBAL),
	     IS(MEMBARRIER_CMD_GLOBAL_EXPEDITED), IS(MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED),
	     IS(MEMBARRIER_CMD_PRIVATE_EXPEDITED), IS(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED),
	     IS(MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE),
	     IS(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE));

static const struct type key = FLAGS(IS(IPC_PRIVATE));
static const struct type create_flags = NAMED(4, NOTATION_OCTAL, BIT(IPC_CREAT), BIT(IPC_EXCL));
static const struct type segment_flags = NAMED(4, NOTATION_OCTAL, BIT(IPC_CREAT), BIT(IPC_EXCL),
					       BIT(SHM_HUGETLB), BIT(SHM_NORESERVE));
static const struct type attach_flags =
	FLAGS(BIT(SHM_RDONLY), BIT(SHM_RND), BIT(SHM_REMAP), BIT(SHM_EXEC));
static const struct type message_flags =
	FLAGS(BIT(IPC_NOWAIT), BIT(MSG_NOERROR), BIT(MSG_EXCEPT), BIT(MSG_COPY));
static const struct type semaphore_flags = NAMED(2, NOTATION_HEX, BIT(IPC_NOWAIT), BIT(SEM_UNDO));
static const struct type semaphore_operation = STRUCT(
	FIELD(sem_num, type_ushort), FIELD(sem_op, type_short), FIELD(sem_flg, semaphore_flags));

#define COMMON_COMMANDS                                                                            \
	BIT(IPC_64), IPC_COMMAND(IPC_RMID), IPC_COMMAND(IPC_SET), IPC_COMMAND(IPC_STAT),           \
		IPC_COMMAND(IPC_INFO)

static const struct type segment_command =
	ENUM(COMMON_COMMANDS, IPC_COMMAND(SHM_LOCK), IPC_COMMAND(SHM_UNLOCK), IPC_COMMAND(SHM_STAT),
	     IPC_COMMAND(SHM_INFO));
static const struct type queue_command =
	ENUM(COMMON_COMMANDS, IPC_COMMAND(MSG_STAT), IPC_COMMAND(MSG_INFO));
static const struct type semaphore_command =
	ENUM(COMMON_COMMANDS, IPC_COMMAND(GETPID), IPC_COMMAND(GETVAL), IPC_COMMAND(GETALL),
	     IPC_COMMAND(GETNCNT), IPC_COMMAND(GETZCNT), IPC_COMMAND(SETVAL), IPC_COMMAND(SETALL),
	     IPC_COMMAND(SEM_STAT), IPC_COMMAND(SEM_INFO));

/* The numbers are in <linux/ipc.h>, which cannot be included beside the C library's headers. */
static const struct type ipc_call =
	ENUM({ 1, 0xffff, "SEMOP" }, { 2, 0xffff, "SEMGET" }, { 3, 0xffff, "SEMCTL" },
	     { 4, 0xffff, "SEMTIMEDOP" }, { 11, 0xffff, "MSGSND" }, { 12, 0xffff, "MSGRCV" },
	     { 13, 0xffff, "MSGGET" }, { 14, 0xffff, "MSGCTL" }, { 21, 0xffff, "SHMAT" },
	     { 22, 0xffff, "SHMDT" }, { 23, 0xffff, "SHMGET" }, { 24, 0xffff, "SHMCTL" });

const struct row sync_rows[] = {
	CALL(futex, ADDR, SWITCH(futex_operation, futex_commands), UINT, ADDR, ADDR, HEX32),
	CALL(futex_wait, ADDR, SIZE, HEX, HEX32, IN(type_timespec64), CLOCK),
	CALL(futex_waitv, ADDR, UINT, HEX32, IN(type_timespec64), CLOCK),
	CALL(futex_wake, ADDR, HEX, INT, HEX32),
	CALL(futex_requeue, ADDR, HEX32, INT, INT),
	CALL(set_robust_list, ADDR, SIZE),
	CALL(get_robust_list, PID, ADDR, ADDR),
	CALL(membarrier, NUMBER(barrier), HEX32, INT),

	CALL(shmget, NUMBER(key), SIZE, NUMBER(segment_flags)),
	CALL_RETURNING(type_address, shmat, INT, ADDR, NUMBER(attach_flags)),
	CALL(shmdt, ADDR),
	CALL(shmctl, INT, NUMBER(segment_command), ADDR),
	CALL(semget, NUMBER(key), INT, NUMBER(create_flags)),
	CALL(semop, INT, IN_ARRAY(semaphore_operation, 2), UINT),
	CALL(semtimedop, INT, IN_ARRAY(semaphore_operation, 2), UINT, IN(type_timespec)),
	CALL(semctl, INT, INT, NUMBER(semaphore_command), HEX),
	CALL(msgget, NUMBER(key), NUMBER(create_flags)),
	CALL(msgsnd, INT, ADDR, SIZE, NUMBER(message_flags)),
	CALL(msgrcv, INT, ADDR, SIZE, LONG, NUMBER(message_flags)),
	CALL(msgctl, INT, NUMBER(queue_command), ADDR),
	CALL(ipc, NUMBER(ipc_call), INT, HEX, HEX, ADDR, HEX),

	CALL(mq_open, STRING, SWITCH(type_open_flags, open_variants), MODE, ADDR),
	CALL(mq_unlink, STRING),
	CALL(mq_timedsend, FD, IN_BUFFER(2), SIZE, UINT, IN(type_timespec)),
	CALL(mq_timedreceive, FD, OUT_BUFFER(2), SIZE, OUT(type_int_cell), IN(type_timespec)),
	CALL(mq_notify, FD, ADDR),
	CALL(mq_getsetattr, FD, ADDR, ADDR),
	{ 0 },
};
