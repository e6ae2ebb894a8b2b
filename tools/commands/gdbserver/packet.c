/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/gdbserver/packet.h"

#define CONTROL_C '\003'

int hex_value(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	if (digit >= 'a' && digit <= 'f')
		return digit - 'a' + 10;
	return digit >= 'A' && digit <= 'F' ? digit - 'A' + 10 : -1;
}

uint8_t packet_checksum(const char *data, size_t size)
{
	uint8_t sum = 0;
	for (size_t i = 0; i < size; i++)
		sum += (uint8_t)data[i];
	return sum;
}

static enum input judge(const struct packet_reader *reader, char second_digit)
{
	if (reader->too_long)
		return INPUT_TOO_LONG;
	int sum = packet_checksum(reader->data, reader->size);
	bool matches = hex_value(reader->first_digit) == sum >> 4 &&
		       hex_value(second_digit) == (sum & 0xf);
	return matches ? INPUT_PACKET : INPUT_BAD_CHECKSUM;
}

enum input packet_reader_feed(struct packet_reader *reader, char byte)
{
	/* Within a packet this byte is always escaped, so it also ends one that was cut short. */
	if (byte == '$') {
		reader->state = IN_DATA;
		reader->too_long = false;
		reader->size = 0;
		return INPUT_NONE;
	}

	switch (reader->state) {
	case BETWEEN_PACKETS:
		if (byte == CONTROL_C)
			return INPUT_INTERRUPT;
		return byte == '-' ? INPUT_RESEND : INPUT_NONE;
	case IN_DATA:
		if (byte == '#')
			reader->state = AT_FIRST_DIGIT;
		else if (reader->size < MAX_PACKET)
			reader->data[reader->size++] = byte;
		else
			reader->too_long = true;
		break;
	case AT_FIRST_DIGIT:
		reader->first_digit = byte;
		reader->state = AT_SECOND_DIGIT;
		break;
	case AT_SECOND_DIGIT:
		reader->state = BETWEEN_PACKETS;
		return judge(reader, byte);
	}
	return INPUT_NONE;
}
