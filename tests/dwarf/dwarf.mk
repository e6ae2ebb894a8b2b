$(addprefix $(BUILD)/tests/,object/plt_test target/build_id_test unwind/ranges_test): \
	$(BUILD)/tests/dwarf/compare.o
