# `make guest-run RUN='command'` runs a shell command under a distribution's kernel, in qemu.
# `make test-guests` runs there the tests that tests/guests/cases names.
# docs/guests.md has the settings.

GUEST ?= debian12
SUITE_debian11 := bullseye
SUITE_debian12 := bookworm
SUITE_debian13 := trixie
GUEST_IMAGE = $(BUILD)/guests/$(GUEST)

$(BUILD)/guests/%/downloaded:
	$(if $(SUITE_$*),,$(error GUEST must be debian11, debian12 or debian13))
	tests/guests/download $(SUITE_$*) $(@D)/packages linux-image-amd64 busybox-static
	@touch $@

$(BUILD)/guests/%/initramfs: $(BUILD)/guests/%/downloaded tests/guests/make-image tests/guests/init
	tests/guests/make-image $(@D)/packages $(@D)

# The command reaches the guest as it was typed: make expands nothing in it.
unexport RUN
guest-run: export GUEST_COMMAND := $(value RUN)

# Standard output is left to the command.
.PHONY: guest-run
guest-run:
	$(if $(value RUN),,$(error usage: make guest-run [GUEST=debian12] RUN='command'))
	@$(MAKE) --no-print-directory deps-build deps-guest -j1 >&2
	@$(MAKE) $(SUBMAKE_FLAGS) -s all $(GUEST_IMAGE)/initramfs >&2
	@BUILD_DIR='$(abspath $(BUILD))' tests/guests/boot $(GUEST_IMAGE) "$$GUEST_COMMAND"

GUEST_RUNS ?= root user $(if $(T),,never)
GUEST_AREAS = $(shell sed -n 's|^\([a-z]*\)/.*|\1|p' tests/guests/cases | sort -u)

# Every run is made, whatever became of those before it.
.PHONY: test-guests
test-guests:
	@$(MAKE) --no-print-directory -j1 deps-test deps-guest
	@$(MAKE) $(SUBMAKE_FLAGS) -s test-programs $(GUEST_IMAGE)/initramfs T='$(or $(T),$(GUEST_AREAS))'
	@status=0; for run in $(GUEST_RUNS); do \
		BUILD_DIR='$(abspath $(BUILD))' tests/guests/run-tests $(GUEST_IMAGE) $$run $(T) || status=1; \
	done; exit $$status
