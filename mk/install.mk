# install, uninstall and dist. The folders may hold spaces, so make never splits them into words.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
LDCONFIG ?= /sbin/ldconfig
ARCHIVE ?= libproc-$(VERSION).tar.gz

HEADERS := $(wildcard include/*.h compat/*.h)
SUBJECT_HEADERS := $(wildcard include/libproc/*.h)
PAGES := $(wildcard docs/man/*.[1-9])
PC_FILES := libproc.pc libproc-compat.pc libproc-service.pc
SHARED_FILE := libproc.so.$(VERSION)
SERVICE_FILE := libproc_service.so.$(VERSION)
COMPLETIONS = $(DATADIR)/bash-completion/completions
DIST_FILES := $(wildcard .ci .clang-format .clang-tidy .gitignore LICENSE Makefile *.md *.pc.in \
	packages.txt abi compat debian docs include lib mk scripts tests tools)

# A folder as a .pc file spells it: from ${prefix} where it can be, and with its spaces escaped.
pc_folder = $$(printf '%s\n' '$(1)' | sed -e 's|^$(PREFIX)/|$${prefix}/|' -e 's/ /\\\\ /g')
PC_SUBSTITUTE = sed -e "s|@PREFIX@|$(call pc_folder,$(PREFIX))|" \
	-e "s|@LIBDIR@|$(call pc_folder,$(LIBDIR))|" \
	-e "s|@INCLUDEDIR@|$(call pc_folder,$(INCLUDEDIR))|" -e 's|@VERSION@|$(VERSION)|' \
	-e 's|@DECODER_LIBS@|$(DECODER_LIBS)|' \
	-e 's|@LIBS@|$(CTF_LIBS) -liberty -ldl -pthread|'
REFRESH_LOADER = if [ -z '$(DESTDIR)' ] && [ -w /etc/ld.so.cache ]; then $(LDCONFIG); fi

.PHONY: install uninstall dist

# librtld_db is another name for libproc, which holds both interfaces.
install: all
	install -D -m 755 $(BUILD)/proctool '$(DESTDIR)$(BINDIR)/proctool'
	install -D -m 755 $(BUILD)/$(SONAME) '$(DESTDIR)$(LIBDIR)/$(SHARED_FILE)'
	install -m 755 $(BUILD)/$(SERVICE_SONAME) '$(DESTDIR)$(LIBDIR)/$(SERVICE_FILE)'
	install -m 644 $(BUILD)/libproc.a $(BUILD)/libproc_service.a '$(DESTDIR)$(LIBDIR)'
	cd '$(DESTDIR)$(LIBDIR)' && ln -sf $(SHARED_FILE) $(SONAME) && \
		ln -sf $(SONAME) libproc.so && ln -sf libproc.so librtld_db.so && \
		ln -sf libproc.a librtld_db.a && ln -sf $(SERVICE_FILE) $(SERVICE_SONAME) && \
		ln -sf $(SERVICE_SONAME) libproc_service.so
	install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)' $(HEADERS)
	install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)/libproc' $(SUBJECT_HEADERS)
	install -D -m 644 tools/proctool.bash '$(DESTDIR)$(COMPLETIONS)/proctool'
	@for file in $(PC_FILES); do $(PC_SUBSTITUTE) $$file.in | \
		install -D -m 644 /dev/stdin '$(DESTDIR)$(LIBDIR)/pkgconfig/'$$file || exit; done
	@scripts/manual install '$(DESTDIR)$(MANDIR)' $(PAGES)
	@$(REFRESH_LOADER)

uninstall:
	rm -f '$(DESTDIR)$(BINDIR)/proctool' '$(DESTDIR)$(COMPLETIONS)/proctool' \
		$(foreach file,$(notdir $(HEADERS)) $(SUBJECT_HEADERS:include/%=%), \
			'$(DESTDIR)$(INCLUDEDIR)/$(file)') \
		$(foreach file,$(SHARED_FILE) $(SONAME) libproc.so libproc.a librtld_db.so \
			librtld_db.a $(SERVICE_FILE) $(SERVICE_SONAME) libproc_service.so \
			libproc_service.a $(PC_FILES:%=pkgconfig/%),'$(DESTDIR)$(LIBDIR)/$(file)')
	@scripts/manual uninstall '$(DESTDIR)$(MANDIR)' $(PAGES)
	@$(REFRESH_LOADER)

dist:
	tar -czf '$(ARCHIVE)' --transform='s|^|libproc-$(VERSION)/|S' --sort=name \
		--owner=0 --group=0 --numeric-owner --mode=go=rX --exclude-backups \
		--exclude-ignore=.gitignore $(DIST_FILES)
