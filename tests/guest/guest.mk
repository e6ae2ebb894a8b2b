# `make guest-run RUN='command'` runs a shell command under a distribution's kernel, in qemu.
# docs/guests.md has the settings.

GUEST ?= debian12
SUITE_debian12 := bookworm
SUITE_debian13 := trixie
GUEST_IMAGE = $(BUILD)/guests/$(GUEST)

$(BUILD)/guests/%/downloaded:
	$(if $(SUITE_$*),,$(error GUEST must be debian12 or debian13))
	tests/guest/download $(SUITE_$*) $(@D)/packages
	@touch $@

$(BUILD)/guests/%/initramfs: $(BUILD)/guests/%/downloaded tests/guest/make-image tests/guest/init
	tests/guest/make-image $(@D)/packages $(@D)

# The command reaches the guest as it was typed: make expands nothing in it.
unexport RUN
guest-run: export GUEST_COMMAND := $(value RUN)

# Standard output is left to the command.
.PHONY: guest-run
guest-run:
	$(if $(value RUN),,$(error usage: make guest-run [GUEST=debian12] RUN='command'))
	@$(MAKE) --no-print-directory deps-build deps-guest -j1 >&2
	@$(MAKE) $(SUBMAKE_FLAGS) -s all $(GUEST_IMAGE)/initramfs >&2
	@BUILD_DIR='$(abspath $(BUILD))' tests/guest/boot $(GUEST_IMAGE) "$$GUEST_COMMAND"
