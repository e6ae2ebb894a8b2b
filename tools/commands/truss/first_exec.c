/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/truss/first_exec.h"

#include <string.h>

/* Makes a list of strings, from the copy `first` on, the value of the next argument. */
static void add_value(struct first_exec *exec, size_t first, char *const *strings)
{
	size_t index = exec->record.value_count++;
	struct proc_value *value = &exec->values[index];
	*value = (struct proc_value){ .known = true,
				      .bits = (uintptr_t)strings,
				      .data = &exec->data_pointers[first] };
	exec->value_pointers[index] = value;

	for (size_t i = first; *strings != NULL && i < ARRAY_LEN(exec->data); i++, strings++) {
		exec->data[i] = (struct proc_data){ .bytes = (const unsigned char *)*strings,
						    .size = strlen(*strings) };
		exec->data_pointers[i] = &exec->data[i];
		value->data_count++;
	}
	value->list_end = *strings == NULL ? PROC_DATA_WHOLE : PROC_DATA_CUT;
}

/* For a script without "#!", execvp() runs the shell instead, with other arguments. */
static bool is_file_of(const char *path, const char *command)
{
	return strcmp(basename(path), basename(command)) == 0;
}

void first_exec_init(struct first_exec *exec, const struct catalog *catalog,
		     struct proc_handle *handle, char *const *command)
{
	struct proc_processor processor;
	uint64_t addr;
	if (proc_get_processor(handle, &processor, sizeof(processor)) != 0 ||
	    proc_get_auxval(handle, AT_EXECFN, &addr) != 0 ||
	    proc_read_string(handle, exec->path, sizeof(exec->path), addr, NULL) <= 0)
		return;
	const struct call *call = catalog_find_name(catalog, processor.syscall_abi, "execve");
	if (call == NULL)
		return;

	exec->record = (struct proc_record){ .kind = PROC_RECORD_SYSEXIT,
					     .pid = proc_getpid(handle),
					     .tid = proc_getpid(handle),
					     .syscall = call->id,
					     .values = exec->value_pointers,
					     .has_result = true };
	add_value(exec, 0, (char *const[]){ exec->path, NULL });
	if (is_file_of(exec->path, command[0]))
		add_value(exec, 1, command);
	exec->is_pending = true;
}
