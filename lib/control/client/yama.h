/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Under Yama's scope 1 only an ancestor may trace a process, or one whom the process has named. The
 * host may be an ancestor, but its controller never is. So the host traces one thread for a moment,
 * and has it name the controller with prctl(PR_SET_PTRACER).
 */
#ifndef CONTROL_CLIENT_YAMA_H
#define CONTROL_CLIENT_YAMA_H

#include "space/space.h"

/*
 * For a controller that has been refused. Gives 1 if it should try again, and 0 if the cause
 * lies elsewhere. Fails if the target cannot safely be made to make the call.
 */
int yama_admit(struct space *space, pid_t controller);

#endif
