# Each tests/AREA/NAME_test.c or NAME_test.sh is an ATF program. The other C files in AREA are linked
# into each of its programs. `make check T=AREA/NAME_test[:CASE]` runs a part of the suite.

TEST_SOURCES := $(sort $(wildcard tests/*/*_test.c tests/*/*_test.sh))
# The tests of installation run little of our code, and their clients have no sanitizer runtime.
TEST_NAMES := $(filter-out $(if $(SANITIZE),install/%),$(basename $(TEST_SOURCES:tests/%=%)))
ifneq ($(T),)
CHOSEN := $(foreach filter,$(T),$(patsubst %/,%,$(firstword $(subst :, ,$(filter)))))
TEST_NAMES := $(filter $(CHOSEN) $(CHOSEN:=/%),$(TEST_NAMES))
endif
TEST_PROGRAMS := $(addprefix $(BUILD)/tests/,$(TEST_NAMES))
TEST_FLAGS := -Itests -Icompat
area_objects = $(patsubst %.c,$(BUILD)/%.o,$(filter-out %_test.c,$(wildcard tests/$(1)/*.c)))

$(BUILD)/tests/%.o: tests/%.c $(BUILD)/compile.flags
	@mkdir -p $(@D)
	$(COMPILE) $(TEST_FLAGS) -c -o $@ $<

.SECONDEXPANSION:
$(BUILD)/tests/%_test: $(BUILD)/tests/%_test.o $(call area_objects,support) \
		$$(call area_objects,$$(*D)) | $(BUILD)/libproc.so
	$(LINK) -o $@ $^ -L$(BUILD) -Wl,-rpath,'$$ORIGIN/../..' -lproc -latf-c $(CTF_LIBS) $(LIBS)

$(BUILD)/tests/%_test: tests/%_test.sh
	@mkdir -p $(@D)
	install -m 755 $< $@

.PHONY: test check test-programs
test: deps-test
	@echo "Building the library and its tests..."
	@$(MAKE) $(SUBMAKE_FLAGS) -s check

test-programs: all $(TEST_PROGRAMS)
	@scripts/write-kyuafiles $(BUILD)/tests $(TEST_NAMES)

check: test-programs
	@BUILD_DIR='$(abspath $(BUILD))' JOBS=$(JOBS) SANITIZE='$(SANITIZE)' \
		scripts/run-tests $(BUILD)/results.db $(T)

-include $(wildcard $(BUILD)/tests/*/*.d)
