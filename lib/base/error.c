/* SPDX-License-Identifier: BSD-2-Clause */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

enum {
	MESSAGE_SIZE = 1024
};

static _Thread_local char buffer[MESSAGE_SIZE];
static _Thread_local const char *message;

void error_record(int cause, const char *format, ...)
{
	/* The arguments may point into `buffer`. */
	char draft[MESSAGE_SIZE];
	va_list args;
	va_start(args, format);
	vsnprintf(draft, sizeof(draft), format, args);
	va_end(args);

	/* strerror_r() takes the locale's locks, which a fork would leave held in the child. */
	if (cause != 0) {
		size_t length = strlen(draft);
		snprintf(draft + length, sizeof(draft) - length, ": %s",
			 strerrordesc_np(cause) ?: "Unknown error");
	}
	text_escape(buffer, sizeof(buffer), draft);
	message = buffer;
}

void error_set(const char *constant)
{
	message = constant;
}

const char *error_message(void)
{
	return message != NULL ? message : "no error";
}
