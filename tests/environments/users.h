/* SPDX-License-Identifier: BSD-2-Clause */
/* Running targets and proctool as other users. The names in capitals go before a command. */
#ifndef TESTS_ENVIRONMENTS_USERS_H
#define TESTS_ENVIRONMENTS_USERS_H

#include "tools/run.h"

#define AS(user, group)	 "setpriv --reuid " #user " --regid " #group " --clear-groups "
#define WITH(capability) "--inh-caps +" #capability " --ambient-caps +" #capability " "

#define OWNER	 AS(61002, 61002)
#define STRANGER AS(61001, 61001)
#define CAPABLE	 STRANGER WITH(sys_ptrace)

/* Builds ./sleeper and copies ./proctool, for any user to run. */
void prepare_programs(const char *flags);

/* Starts a command that says "ready", and puts its pid in $PID. */
struct target start_ready(const char *command);

#endif
