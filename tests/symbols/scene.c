/* SPDX-License-Identifier: BSD-2-Clause */
#include "scene.h"

struct target plain_puppet(void)
{
	puppet_build("gcc");
	return puppet_start("./puppet");
}

struct scene scene_start(const char *library)
{
	struct target puppet = plain_puppet();
	if (library != NULL)
		target_ask_addr(&puppet, "dlopen %s", library);
	return (struct scene){ puppet, attach(puppet.pid, PATTACH_RDONLY) };
}

struct scene scene_with_kinds(void)
{
	sh("gcc -shared -fPIC -o libkinds.so \"$FIXTURES/symbols/kinds.c\" "
	   "-Wl,--version-script=\"$FIXTURES/symbols/kinds.map\"");
	return scene_start("./libkinds.so");
}

void scene_end(struct scene *scene)
{
	proc_free(scene->handle);
	target_stop(&scene->puppet);
}
