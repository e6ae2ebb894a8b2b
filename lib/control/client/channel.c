/* SPDX-License-Identifier: BSD-2-Clause */
#include "control/client/channel.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/fork.h"
#include "control/memory_file.h"

/* TLS beyond that of the objects: the thread's control block, and the loader's reserve. */
#define TLS_MARGIN (64 * KIB)

static void close_sockets(const struct sockets *sockets)
{
	cleanup_close(&sockets->requests);
	cleanup_close(&sockets->stop_fd);
	cleanup_close(&sockets->loader);
}

static int connect_pair(int *ours, int *theirs)
{
	int pair[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return fail_errno("cannot make a socket for the controller");
	*ours = pair[0];
	*theirs = pair[1];
	return 0;
}

static int connect_all(struct sockets *ours, struct sockets *theirs)
{
	int error = connect_pair(&ours->requests, &theirs->requests);
	if (error == 0)
		error = connect_pair(&ours->stop_fd, &theirs->stop_fd);
	return error < 0 ? error : connect_pair(&ours->loader, &theirs->loader);
}

static struct extent own_code;
static size_t tls_size;

/* Finds the object that holds this code, and adds up the objects' thread-local storage. */
static int measure_object(struct dl_phdr_info *object, size_t size, void *arg)
{
	(void)size, (void)arg;
	struct extent loaded = { UINTPTR_MAX, 0 };
	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uintptr_t addr = object->dlpi_addr + segment->p_vaddr;
		if (segment->p_type == PT_LOAD) {
			loaded.start = MIN(loaded.start, addr);
			loaded.end = MAX(loaded.end, addr + segment->p_memsz);
		} else if (segment->p_type == PT_TLS) {
			tls_size += segment->p_memsz + segment->p_align;
		}
	}
	uintptr_t here = (uintptr_t)measure_object;
	if (loaded.start <= here && here < loaded.end)
		own_code = loaded;
	return 0;
}

/*
 * This runs at load time, since glibc leaves dl_iterate_phdr() locked in a forked child if another
 * thread was in it.
 */
AT_LOAD void measure_objects(void)
{
	dl_iterate_phdr(measure_object, NULL);
}

static int map_traps_file(struct trap_table *traps, int fd)
{
	void *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED)
		return fail_memory();
	traps->first_page = page;
	return 0;
}

/* If the system forbids a memfd, `*fd` is -1, and the table has only its entries in the mailbox. */
static int create_traps_file(struct trap_table *traps, int *fd)
{
	int result = memory_file_create("libproc-traps");
	*fd = MAX(result, -1);
	if (result == -ENOSYS || result == -EPERM || result == -EACCES)
		return 0;
	errno = -result;
	return result < 0 ? fail_errno("cannot make a memfd for the controller")
			  : map_traps_file(traps, *fd);
}

static int start_controller(struct channel *channel, const struct sockets *theirs)
{
	AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, channel->host, 0);
	if (pidfd < 0)
		return fail_errno("cannot open a pidfd, which controlling a process needs");

	AUTO_CLOSE int traps_fd = -1;
	int error = create_traps_file(&channel->traps, &traps_fd);
	if (error < 0)
		return error;

	uintptr_t thread = (uintptr_t)__builtin_thread_pointer();
	struct controller_setup setup = { .sockets = *theirs,
					  .mailbox = channel->mailbox,
					  .page_size = (size_t)getpagesize(),
					  .host = channel->host,
					  .host_pidfd = pidfd,
					  .traps_fd = traps_fd,
					  .code = own_code,
					  .tls = { thread - MIN(thread, tls_size + TLS_MARGIN),
						   thread + TLS_MARGIN } };

	pid_t pid = controller_start(&setup);
	if (pid < 0) {
		errno = -pid;
		return fail_errno("cannot start the controller process");
	}
	channel->controller = pid;
	return 0;
}

/* With an `fd` of -1 it is new memory, which the controller is to inherit. */
static int map_mailbox(struct channel *channel, int fd)
{
	void *shared = mmap(NULL, sizeof(struct mailbox), PROT_READ | PROT_WRITE,
			    MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
	if (shared == MAP_FAILED)
		return fail_memory();
	channel->mailbox = shared;
	channel->traps = (struct trap_table){ .shared = &channel->mailbox->traps, .fd = -1 };
	return 0;
}

int channel_init(struct channel *channel)
{
	*channel = (struct channel){ .sockets = NO_SOCKETS,
				     .users = malloc(sizeof(*channel->users)),
				     .host = getpid(),
				     .generation = fork_generation() };
	if (channel->users == NULL)
		return fail_memory();
	atomic_init(channel->users, 1);

	CLEANUP(close_sockets) struct sockets theirs = NO_SOCKETS;
	int error = map_mailbox(channel, -1);
	if (error == 0)
		error = connect_all(&channel->sockets, &theirs);
	return error < 0 ? error : start_controller(channel, &theirs);
}

static int claim_child(const struct channel *parent, const struct request *request,
		       struct child_files *files)
{
	int result = channel_send(parent, request);
	if (result < 0)
		return result;
	ssize_t got = channel_receive(parent->sockets.requests, &result, sizeof(result), files,
				      CHILD_FILE_COUNT);
	return got == sizeof(result) ? result : got < 0 && errno == EMFILE ? -EMFILE : -EPIPE;
}

int channel_init_child(struct channel *channel, const struct channel *parent,
		       const struct request *request, int *memory)
{
	struct child_files files = NO_CHILD_FILES;
	int error = claim_child(parent, request, &files);
	AUTO_CLOSE int mailbox = files.mailbox;
	AUTO_CLOSE int traps = files.traps;
	*memory = files.memory;
	*channel = (struct channel){ .sockets = files.sockets,
				     .controller = parent->controller,
				     .users = parent->users,
				     .host = parent->host,
				     .generation = parent->generation };
	++*channel->users;
	if (error < 0) {
		errno = error == -EPIPE ? ESRCH : -error;
		return fail_errno("cannot follow the child");
	}
	error = map_mailbox(channel, mailbox);
	return error < 0 ? error : map_traps_file(&channel->traps, traps);
}

bool channel_is_inherited(const struct channel *channel)
{
	return fork_generation() != channel->generation || getpid() != channel->host;
}

void channel_deinit(struct channel *channel)
{
	/* Unlike a close, this reaches the controller even if a child has the socket. */
	bool is_ours = channel->controller != 0 && !channel_is_inherited(channel);
	if (is_ours)
		shutdown(channel->sockets.requests, SHUT_RDWR);
	if (channel->users != NULL && --*channel->users == 0) {
		if (is_ours)
			TEMP_FAILURE_RETRY(waitpid(channel->controller, NULL, (int)__WCLONE));
		free(channel->users);
	}
	close_sockets(&channel->sockets);
	trap_table_unmap_views(&channel->traps);
	if (channel->traps.first_page != NULL)
		munmap(channel->traps.first_page, (size_t)getpagesize());
	if (channel->mailbox != NULL)
		munmap(channel->mailbox, sizeof(struct mailbox));
}

int channel_send(const struct channel *channel, const struct request *request)
{
	if (channel_is_inherited(channel))
		return -EPIPE;
	ssize_t sent = TEMP_FAILURE_RETRY(
		send(channel->sockets.requests, request, sizeof(*request), MSG_NOSIGNAL));
	if (sent < 0)
		return errno == ENOMEM || errno == ENOBUFS ? -ENOMEM : -EPIPE;
	return 0;
}

int channel_call(const struct channel *channel, const struct request *request)
{
	int result = channel_send(channel, request);
	if (result < 0)
		return result;
	ssize_t got =
		TEMP_FAILURE_RETRY(recv(channel->sockets.requests, &result, sizeof(result), 0));
	return got == sizeof(result) ? result : -EPIPE;
}

ssize_t channel_receive(int socket, void *message, size_t size, void *fds, size_t max)
{
	union descriptor_space space;
	struct iovec data = { message, size };
	struct msghdr header = { .msg_iov = &data,
				 .msg_iovlen = 1,
				 .msg_control = &space,
				 .msg_controllen = CMSG_LEN(max * sizeof(int)) };
	ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &header, MSG_CMSG_CLOEXEC));
	if (got <= 0)
		return got;
	const struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
	if (rights != NULL)
		memcpy(fds, CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
	if ((header.msg_flags & MSG_CTRUNC) == 0)
		return got;
	errno = EMFILE;
	return -1;
}

void channel_clear_stop_fd(const struct channel *channel)
{
	char byte;
	TEMP_FAILURE_RETRY(recv(channel->sockets.stop_fd, &byte, 1, 0));
}
