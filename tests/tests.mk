# Each tests/AREA/NAME_test.c or NAME_test.sh is an ATF program. The other C files in AREA are linked
# into each of its programs. `make check T=AREA/NAME_test[:CASE]` runs a part of the suite.

TEST_SOURCES := $(sort $(wildcard tests/*/*_test.c tests/*/*_test.sh))
TEST_PROGRAMS := $(addprefix $(BUILD)/,$(basename $(TEST_SOURCES)))
TEST_FLAGS := -Itests -Icompat
area_objects = $(patsubst %.c,$(BUILD)/%.o,$(filter-out %_test.c,$(wildcard tests/$(1)/*.c)))
KYUA := kyua --config=none --variable parallelism=$(or $(JOBS),2)
RESULTS := --results-file=$(BUILD)/results.db

$(BUILD)/tests/%.o: tests/%.c
	@mkdir -p $(@D)
	$(COMPILE) $(TEST_FLAGS) -c -o $@ $<

.SECONDEXPANSION:
$(BUILD)/tests/%_test: $(BUILD)/tests/%_test.o $(call area_objects,support) \
		$$(call area_objects,$$(*D)) | $(BUILD)/libproc.so
	$(LINK) -o $@ $^ -L$(BUILD) -Wl,-rpath,'$$ORIGIN/../..' -lproc -latf-c $(LIBS)

$(BUILD)/tests/%_test: tests/%_test.sh
	@mkdir -p $(@D)
	install -m 755 $< $@

.PHONY: check test-programs
test-programs: all $(TEST_PROGRAMS)
	@cd $(BUILD)/tests && for area in $(sort $(patsubst tests/%/,%,$(dir $(TEST_SOURCES)))); do \
		{ echo 'syntax(2) test_suite("libproc")'; \
		  for name in $(TEST_PROGRAMS:$(BUILD)/tests/%=%); do \
			case $$name in $$area/*) echo "atf_test_program{name='$${name#*/}'}";; esac; \
		  done; } > $$area/Kyuafile; \
		echo "include('$$area/Kyuafile')"; \
	done | sed '1i syntax(2)' > Kyuafile

# The tests see the distribution's toolchains only, whatever else the user's PATH holds.
check: test-programs
	@rm -f $(BUILD)/results.db
	@export SOURCE_DIR='$(CURDIR)' BUILD_DIR='$(abspath $(BUILD))' SANITIZE='$(SANITIZE)' \
		PATH='$(abspath $(BUILD))':/usr/sbin:/usr/bin:/sbin:/bin; \
	unset MAKEFLAGS MAKELEVEL DEBUGINFOD_URLS LD_LIBRARY_PATH; \
	$(KYUA) test $(RESULTS) --kyuafile=$(BUILD)/tests/Kyuafile $(T) || \
	{ $(KYUA) report $(RESULTS) --verbose --results-filter=broken,failed | \
		sed -n '/^===> .*:/,$$p'; false; }

-include $(wildcard $(BUILD)/tests/*/*.d)
