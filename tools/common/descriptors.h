/* SPDX-License-Identifier: BSD-2-Clause */
/* The descriptors that proctool inherits. All that it opens itself are closed on exec. */
#ifndef TOOLS_COMMON_DESCRIPTORS_H
#define TOOLS_COMMON_DESCRIPTORS_H

/*
 * Fills each of 0, 1 and 2 that is closed with a descriptor that can be neither read nor written.
 * Otherwise the next file to be opened would take its number, and get what is printed there.
 */
void descriptors_reserve_standard(void);

/*
 * Closes all but standard error, once a command has them. While we hold a pipe, its other end
 * cannot tell that the command has closed it.
 */
void descriptors_close_inherited(void);

#endif
