# Our private copy of GNU libctf (see libctf.h): the members that we need of the system's archive,
# and of libiberty, as one object. Its names get a prefix, and all but these are made local.
LIBCTF_CALLS := ctf_bufopen ctf_dict_close ctf_errmsg ctf_setmodel
LIBCTF_ARCHIVE = $(wildcard $(shell $(CC) -print-file-name=libctf-nobfd.a))

$(BUILD)/generated/libctf_members.o: $(BUILD)/compile.flags $(LIBCTF_ARCHIVE)
	@mkdir -p $(@D)
	$(CC) -r -nostdlib $(filter -L%,$(LDFLAGS)) $(LIBCTF_CALLS:%=-u %) -o $@ \
		-l:libctf-nobfd.a -liberty

# The names of its functions, as the lines of a C array.
$(BUILD)/generated/libctf_names.inc: $(BUILD)/generated/libctf_members.o
	$(NM) -gP $< | sed -n 's/^\(ctf_[a-z0-9_]*\) T .*/"\1",/p' > $@
	@test -s $@

# The archive is compiled for programs: it reaches stdout and stderr in a way that a shared library
# cannot, so libctf.c gives it variables of its own.
$(BUILD)/generated/private_libctf.o: $(BUILD)/generated/libctf_members.o
	$(OBJCOPY) --strip-debug $(LIBCTF_CALLS:%=--keep-global-symbol=private_%) \
		$$($(NM) -gP $< | awk '$$1 ~ /^(ctf_.*|stdout|stderr)$$/ \
			{ print "--redefine-sym=" $$1 "=private_" $$1 }') $< $@

ifeq ($(WITH_CTF),yes)
$(BUILD)/lib/ctf/libctf.o: $(BUILD)/generated/libctf_names.inc
endif
