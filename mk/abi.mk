# abi/ holds the interface of the last release. The build needs -g, as the default CFLAGS have it.

.PHONY: abi-check abi-record
abi-check abi-record: abi-%: $(BUILD)/$(SONAME) | deps-lint
	scripts/abi $* $< include abi
