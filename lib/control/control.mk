# What the controller process runs. It has no C library (see controller/start.c), so nothing may
# add calls to these files behind their back; the sanitizers' checks become plain traps.
FREESTANDING_SOURCES := $(wildcard lib/control/*.c lib/control/controller/*.c) lib/arch/syscall_names.c \
	$(addprefix lib/arch/x86/,freestanding.c debug_regs.c displace.c emulate.c regs.c syscalls.c trap.c)
FREESTANDING_OBJECTS := $(FREESTANDING_SOURCES:%.c=$(BUILD)/%.o)

$(FREESTANDING_OBJECTS): STRICT += -ffreestanding -fno-lto -fno-stack-protector -fno-sanitize=all \
	$(if $(findstring undefined,$(SANITIZE)),-fsanitize=undefined -fsanitize-undefined-trap-on-error)
