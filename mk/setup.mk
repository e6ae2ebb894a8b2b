# What a build depends on besides its sources: the machine's packages, and its own settings.

# deps-GROUP installs what the machine lacks of that group of packages.txt.
deps-%: FORCE
	@scripts/packages install $*

# A .flags file changes only when its text does, so that another CC, CFLAGS, WITH_CTF or set of
# sources rebuilds what it affects. Warnings are left out, because they change no object.
quote = '$(subst ','\'',$(strip $(1)))'
holds = printf '%s\n' $(call quote,$(1)) | cmp -s - $@
store = mkdir -p $(@D) && printf '%s\n' $(call quote,$(1)) > $@
COMPILE_SETTINGS = $(CC) $(LANGUAGE) $(LIB_FLAGS) $(SANITIZER) $(CPPFLAGS) $(CFLAGS)
LINK_SETTINGS = $(LINK) $(LIBS) $(LIB_OBJECTS) $(TOOL_OBJECTS)

$(BUILD)/compile.flags: FORCE
	@$(call holds,$(COMPILE_SETTINGS)) || { \
		scripts/check-libraries $(WITH_CTF) $(CC) $(CPPFLAGS) $(LDFLAGS) && \
		$(call store,$(COMPILE_SETTINGS)); }

$(BUILD)/link.flags: FORCE
	@$(call holds,$(LINK_SETTINGS)) || { $(call store,$(LINK_SETTINGS)); }

ifeq ($(filter yes no,$(WITH_CTF)),)
$(error WITH_CTF must be yes or no)
endif
