# What an installed tree holds beside the code; installing it; and the source archive.

PREFIX ?= /usr/local
PACKAGING := maint/packaging
SHARE := $(BUILD)/share

HEADERS := $(addprefix $(BUILD)/,$(shell find include/lekha -name '*.h' -o -name '*.f90'))
MANUAL := $(addprefix $(SHARE)/doc/lekha/,README.md $(shell find docs -type f ! -path 'docs/man/*' ! -name '*.pyc'))
MAN_PAGES := $(COMMANDS:%=$(SHARE)/man/man1/%.1) $(SHARE)/man/man7/lekha-settings.7
COMPLETIONS := $(COMMANDS:%=$(SHARE)/bash-completion/completions/%)
PRODUCTS += $(HEADERS) $(MANUAL) $(COMPLETIONS) $(SHARE)/modulefiles/lekha/$(VERSION) \
	$(BUILD)/lib/pkgconfig/lekha.pc $(BUILD)/lib/pkgconfig/lekha-log.pc

copy = install -D -m $(if $(shell test -x $< && echo runs),755,644) $< $@
fill_in = mkdir -p $(@D) && sed 's/@VERSION@/$(VERSION)/' $< >$@

$(BUILD)/include/%: include/%
	$(copy)

$(SHARE)/doc/lekha/%: %
	$(copy)

$(COMPLETIONS): $(PACKAGING)/completion.bash
	$(copy)

$(BUILD)/lib/pkgconfig/%.pc: $(PACKAGING)/%.pc.in include/lekha/version.h
	$(fill_in)

$(SHARE)/modulefiles/lekha/$(VERSION): $(PACKAGING)/modulefile.in
	$(fill_in)

# A command's page is made from its --help. After a cross build that takes an EMULATOR, such as qemu-aarch64.
is_native = $(filter $(shell uname -m | sed s/^ppc/powerpc/)-%,$(shell $(CC) -dumpmachine 2>/dev/null | sed s/^ppc/powerpc/))
HAS_MAN_PAGES ?= $(or $(EMULATOR),$(is_native))
SETTINGS += HAS_MAN_PAGES
ifneq ($(HAS_MAN_PAGES),)
PRODUCTS += $(MAN_PAGES)
else ifneq ($(CONFIGURES),)
$(info The commands cannot run here and no EMULATOR is set: no man pages are made.)
endif

# Of the last commit. In an unpacked archive, every file has that time.
SOURCE_DATE_EPOCH ?= $(shell { test -e .git && git log -1 --format=%ct 2>/dev/null; } || date -r Makefile +%s)
to_roff = awk -v page=$(basename $(@F)) -v section=$(subst .,,$(suffix $@)) -v version=$(VERSION) \
	-v date=$(shell date -u -d @$(SOURCE_DATE_EPOCH) +%F) -f $(PACKAGING)/roff.awk

$(SHARE)/man/man1/%.1: $(BUILD)/bin/% docs/man/%.md docs/man/common.md $(wildcard $(PACKAGING)/*.awk)
	@mkdir -p $(@D)
	$(EMULATOR) $< --help >$(BUILD)/obj/$*.help
	awk -f $(PACKAGING)/page.awk $(BUILD)/obj/$*.help docs/man/$*.md docs/man/common.md | $(to_roff) >$@

$(SHARE)/man/man7/lekha-settings.7: docs/man/lekha-settings.md docs/settings.md $(wildcard $(PACKAGING)/*.awk)
	@mkdir -p $(@D)
	awk -f $(PACKAGING)/page.awk docs/settings.md $< | $(to_roff) >$@

.PHONY: install uninstall dist
install: all
	@$(PACKAGING)/install $(call quoted,$(DESTDIR)) $(call quoted,$(PREFIX)) $(BUILD) $(PRODUCTS:$(BUILD)/%=%)

uninstall:
	@$(PACKAGING)/install $(call quoted,$(DESTDIR)) $(call quoted,$(PREFIX)) --remove

dist:
	@$(PACKAGING)/dist $(BUILD) $(VERSION) $(SOURCE_DATE_EPOCH)
