$(BUILD)/stamps/tests/fixtures/control/plugin.c.tidy: TIDY_FLAGS += -DVALUE=1
