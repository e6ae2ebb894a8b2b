/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds packets in what gdb sends, a byte at a time. A packet is "$DATA#CC", where CC is the sum of
 * the data's bytes in hexadecimal. Between packets, a few single bytes have a meaning.
 */
#ifndef TOOLS_COMMANDS_GDBSERVER_PACKET_H
#define TOOLS_COMMANDS_GDBSERVER_PACKET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_PACKET ((size_t)128 << 10) /* of its data */

/* In binary data, this stands before a byte that has been xored with PACKET_ESCAPE_XOR. */
#define PACKET_ESCAPE	  '}'
#define PACKET_ESCAPE_XOR 0x20

enum input {
	INPUT_NONE, /* more bytes are needed */
	INPUT_PACKET,
	INPUT_BAD_CHECKSUM,
	INPUT_TOO_LONG,
	INPUT_INTERRUPT,
	INPUT_RESEND /* our last packet arrived damaged */
};

/* Start with all zeroes. */
struct packet_reader {
	enum {
		BETWEEN_PACKETS,
		IN_DATA,
		AT_FIRST_DIGIT,
		AT_SECOND_DIGIT
	} state;
	bool too_long;
	char first_digit;
	size_t size;
	char data[MAX_PACKET]; /* whole after INPUT_PACKET, until the next byte */
};

enum input packet_reader_feed(struct packet_reader *reader, char byte);

uint8_t packet_checksum(const char *data, size_t size);

/* Returns a hexadecimal digit's value, or -1. */
int hex_value(char digit);

#endif
