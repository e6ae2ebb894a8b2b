# This one tests a private part of the library.
$(BUILD)/tests/sampling/ring_test.o: TEST_FLAGS += -Ilib
$(BUILD)/tests/sampling/ring_test: $(BUILD)/lib/trace/sampling/perf_ring.o
