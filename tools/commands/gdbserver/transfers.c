/* SPDX-License-Identifier: BSD-2-Clause */
/* qXfer: gdb reads a document in pieces. It is made for the first piece, and kept for the rest. */
#include "commands/gdbserver/documents.h"
#include "commands/gdbserver/handlers.h"

#include <string.h>
#include <sys/param.h>

static const struct document_kind {
	const char *name;
	document_writer *write;
	bool of_selected; /* it needs a selected process */
} kinds[] = {
	{ "auxv", write_auxv, true },
	{ "exec-file", write_exec_file, false },
	{ "features", write_description, true },
	{ "libraries-svr4", write_libraries, true },
	{ "siginfo", write_siginfo, true },
	{ "threads", write_threads, false },
};

static const struct document_kind *find_kind(struct request name)
{
	for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
		if (request_equals(name, kinds[i].name))
			return &kinds[i];
	return NULL;
}

static int make_document(struct server *server, const struct document_kind *kind,
			 struct request annex)
{
	struct transfer *transfer = &server->transfer;
	transfer_clear(transfer);
	if (kind->of_selected && server->selected.inferior == NULL)
		return ESRCH;

	FILE *out = must(open_memstream(&transfer->bytes, &transfer->size));
	int error = kind->write(out, server, &annex);
	if (fclose(out) != 0 && error == 0)
		error = ENOMEM;
	return error == 0 && !request_finish(&annex) ? EINVAL : error;
}

static void reply_piece(struct reply *reply, const struct transfer *transfer, uint64_t offset,
			uint64_t wanted)
{
	size_t start = MIN(offset, transfer->size);
	size_t size = MIN(MIN(wanted, MAX_REPLY_BYTES), transfer->size - start);
	reply_format(reply, start + size < transfer->size ? "m" : "l");
	reply_binary(reply, transfer->bytes + start, size);
}

/* ":KIND:read:ANNEX:OFFSET,LENGTH" */
void on_transfer(struct server *server, struct request *request)
{
	if (request_accept(request, ":siginfo:write")) {
		on_set_siginfo(server, request);
		return;
	}

	const char *start = request->next;
	request_expect(request, ":");
	const struct document_kind *kind = find_kind(request_word(request, ":"));
	request_expect(request, ":");
	if (!request_equals(request_word(request, ":"), "read") || kind == NULL)
		return;
	request_expect(request, ":");
	struct request annex = request_word(request, ":");
	uint64_t offset = request_number_after(request, ":", UINT64_MAX);
	uint64_t wanted = request_number_after(request, ",", UINT64_MAX);
	if (!request_finish(request))
		return;

	struct transfer *transfer = &server->transfer;
	AUTO_FREE char *name = must(strndup(start, (size_t)(annex.end - start)));
	if (offset == 0 || transfer->name == NULL || strcmp(transfer->name, name) != 0) {
		int error = make_document(server, kind, annex);
		if (error != 0) {
			reply_error(&server->reply, error);
			return;
		}
		transfer->name = must(strdup(name));
	}
	reply_piece(&server->reply, transfer, offset, wanted);
}
