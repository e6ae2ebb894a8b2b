/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The requests for registers. Those for "all registers" cover only the general ones, which the
 * protocol allows. gdb then asks for each of the others if it needs it.
 */
#include "commands/gdbserver/handlers.h"

#define MAX_VALUES_SIZE 4096

static ssize_t read_registers(struct thread thread, unsigned first, unsigned count,
			      uint8_t values[MAX_VALUES_SIZE])
{
	return proc_read_registers(thread.inferior->handle, thread.tid, first, count, values,
				   MAX_VALUES_SIZE);
}

static void reply_registers(struct server *server, unsigned first, unsigned count)
{
	uint8_t values[MAX_VALUES_SIZE];
	ssize_t size = read_registers(server->selected, first, count, values);
	if (size >= 0)
		reply_hex(&server->reply, values, (size_t)size);
	else
		reply_library_error(&server->reply);
}

void reply_frame_registers(struct reply *reply, struct thread thread)
{
	const struct register_list *list = &thread.inferior->registers;
	uint8_t values[MAX_VALUES_SIZE];
	if (read_registers(thread, 0, list->general_count, values) < 0)
		return;

	const uint8_t *value = values;
	for (unsigned i = 0; i < list->general_count; i++) {
		const struct proc_register *reg = &list->items[i];
		if (reg->type == PROC_REGISTER_CODE_POINTER ||
		    reg->type == PROC_REGISTER_DATA_POINTER) {
			reply_format(reply, "%x:", reg->number);
			reply_hex(reply, value, reg->size);
			reply_format(reply, ";");
		}
		value += reg->size;
	}
}

void on_read_general(struct server *server, struct request *request)
{
	const struct inferior *inferior = finish_for_selected(server, request);
	if (inferior != NULL)
		reply_registers(server, 0, inferior->registers.general_count);
}

void on_read_register(struct server *server, struct request *request)
{
	unsigned number = (unsigned)request_number(request, UINT_MAX);
	if (finish_for_selected(server, request) != NULL)
		reply_registers(server, number, 1);
}

static void write_registers(struct server *server, struct request *request, unsigned first,
			    unsigned count)
{
	uint8_t values[MAX_VALUES_SIZE];
	size_t size = request_hex(request, values, sizeof(values));
	struct inferior *inferior = finish_for_selected(server, request);
	if (inferior == NULL)
		return;

	pid_t tid = server->selected.tid;
	calls_before_write(inferior, tid);
	if (proc_write_registers(inferior->handle, tid, first, count, values, size) == 0)
		reply_ok(&server->reply);
	else
		reply_library_error(&server->reply);
	calls_after_write(inferior, tid);
}

void on_write_general(struct server *server, struct request *request)
{
	const struct inferior *inferior = server->selected.inferior;
	write_registers(server, request, 0,
			inferior != NULL ? inferior->registers.general_count : 0);
}

void on_write_register(struct server *server, struct request *request)
{
	unsigned number = (unsigned)request_number(request, UINT_MAX);
	request_expect(request, "=");
	write_registers(server, request, number, 1);
}
