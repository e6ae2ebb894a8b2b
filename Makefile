# make            build the libraries and proctool     make install   PREFIX, DESTDIR, LIBDIR
# make demo       look inside a real program           make test      run the suite
# make lint       format and static checks             make bench     measure against the peers

VERSION := 1.1.0
SONAME := libproc.so.1

BUILD ?= build
WITH_CTF ?= yes
CFLAGS ?= -O2 -g
NM ?= nm
OBJCOPY ?= objcopy
JOBS ?= $(shell nproc)

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wstrict-prototypes \
	-Wmissing-prototypes -Wold-style-definition $(if $(WERROR),-Werror)
STRICT := -Wconversion -Wcast-qual -Wwrite-strings -Wpointer-arith -Wimplicit-fallthrough
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -Iinclude -pthread
LIB_FLAGS := -Ilib -I$(BUILD)/generated -DLIBPROC_VERSION='"$(VERSION)"' \
	$(if $(filter yes,$(WITH_CTF)),-DWITH_CTF)
# Our references to Zydis are weak, so a linker would otherwise drop it as not needed.
DECODER_LIBS := -Wl,--push-state,--no-as-needed,-lZydis,--pop-state
LIBS := -lelf -ldeflate -llzma -lz $(DECODER_LIBS) -liberty -ldl -pthread
# For clients that use a dictionary. The library has a copy of its own; see lib/ctf/ctf.mk.
CTF_LIBS := $(if $(filter yes,$(WITH_CTF)),-lctf-nobfd)
SANITIZER := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(SANITIZER) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) $(SANITIZER) $(CFLAGS) $(LDFLAGS)

LIB_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(sort $(wildcard lib/*/*.c lib/*/*/*.c))) \
	$(if $(CTF_LIBS),$(BUILD)/generated/private_libctf.o)
TOOL_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(sort $(wildcard tools/*.c tools/*/*.c tools/*/*/*.c)))

# For a make within a recipe: use every processor, unless the user has chosen a -j.
SUBMAKE_FLAGS = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

.PHONY: all clean demo FORCE
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/libproc.so $(BUILD)/librtld_db.so $(BUILD)/libproc.a $(BUILD)/proctool

$(BUILD)/lib/%.o: lib/%.c $(BUILD)/compile.flags
	@mkdir -p $(@D)
	$(COMPILE) $(STRICT) $(LIB_FLAGS) -fPIC -fvisibility=hidden -c -o $@ $<

$(BUILD)/tools/%.o: tools/%.c $(BUILD)/compile.flags
	@mkdir -p $(@D)
	$(COMPILE) $(STRICT) -Itools -c -o $@ $<

$(BUILD)/tools/commands/profile/flame_graph.o: $(addprefix tools/commands/profile/flame_graph.,css js)

$(BUILD)/$(SONAME): $(LIB_OBJECTS) lib/libproc.map $(BUILD)/link.flags
	$(LINK) -shared -Wl,-soname,$(SONAME),--version-script=lib/libproc.map \
		-Wl,-z,relro,-z,now,-z,nodelete -o $@ \
		$(LIB_OBJECTS) $(LIBS)

$(BUILD)/libproc.so $(BUILD)/librtld_db.so: $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

# One member, with the internal names made local, so that none can clash with the host's.
$(BUILD)/libproc.a: $(LIB_OBJECTS) $(BUILD)/link.flags
	$(LD) -r -o $(BUILD)/libproc.o $(LIB_OBJECTS)
	$(OBJCOPY) --localize-hidden $(BUILD)/libproc.o
	$(AR) rcs $@ $(BUILD)/libproc.o

$(BUILD)/proctool: $(TOOL_OBJECTS) $(BUILD)/libproc.a
	$(LINK) -o $@ $^ $(LIBS)

demo: deps-demo
	@$(MAKE) $(SUBMAKE_FLAGS) -s all
	@PATH='$(abspath $(BUILD))':"$$PATH" scripts/demo

clean:
	rm -rf $(BUILD)

include $(wildcard mk/*.mk lib/*/*.mk) tests/tests.mk $(wildcard tests/*/*.mk)
-include $(LIB_OBJECTS:.o=.d) $(TOOL_OBJECTS:.o=.d)
