# The headers, manual, man pages and other data of an installed tree; and the targets install, uninstall and dist.

PREFIX ?= /usr/local
PACKAGING := maint/packaging
SHARE := $(BUILD)/share

HEADERS := $(addprefix $(BUILD)/,$(shell find include/lekha -name '*.h' -o -name '*.f90'))
MANUAL := $(addprefix $(SHARE)/doc/lekha/,README.md $(shell find docs -type f ! -path 'docs/man/*' ! -name '*.pyc'))
MAN_PAGES := $(COMMANDS:%=$(SHARE)/man/man1/%.1) $(SHARE)/man/man7/lekha-settings.7
COMPLETIONS := $(COMMANDS:%=$(SHARE)/bash-completion/completions/%)
PYTHON_PACKAGE := $(patsubst python/%,$(BUILD)/lib/lekha/%,$(wildcard python/lekha/*.py) python/lekha/py.typed)
PRODUCTS += $(PYTHON_PACKAGE) $(HEADERS) $(MANUAL) $(COMPLETIONS) $(SHARE)/modulefiles/lekha/$(VERSION) \
	$(BUILD)/lib/pkgconfig/lekha.pc $(BUILD)/lib/pkgconfig/lekha-log.pc

copy = install -D -m $(if $(shell test -x $< && echo runs),755,644) $< $@
fill_in = mkdir -p $(@D) && sed 's/@VERSION@/$(VERSION)/' $< >$@

$(BUILD)/include/%: include/%
	$(copy)

$(BUILD)/lib/lekha/lekha/%: python/lekha/%
	$(copy)

$(SHARE)/doc/lekha/%: %
	$(copy)

$(COMPLETIONS): $(PACKAGING)/completion.bash
	$(copy)

$(BUILD)/lib/pkgconfig/%.pc: $(PACKAGING)/%.pc.in include/lekha/version.h
	$(fill_in)

$(SHARE)/modulefiles/lekha/$(VERSION): $(PACKAGING)/modulefile.in
	$(fill_in)

# The time of the last commit. In an unpacked archive, every file has that time.
SOURCE_DATE_EPOCH ?= $(shell { test -e .git && git log -1 --format=%ct 2>/dev/null; } || date -r Makefile +%s)

# maint/configure sets MAN_PAGES_FROM to "archive" or "lowdown", or leaves it empty if no pages can be made.
ifeq ($(MAN_PAGES_FROM),archive)
MAN_PAGES := $(filter $(addprefix $(SHARE)/,$(wildcard man/*/*)),$(MAN_PAGES))
$(SHARE)/man/%: man/%
	$(copy)
else
make_man_page = mkdir -p $(@D) && $(PACKAGING)/man-page $(call quoted,$(LOWDOWN)) $@ $(VERSION) $(SOURCE_DATE_EPOCH)

$(SHARE)/man/man1/%.1: $(BUILD)/bin/% docs/man/%.md docs/man/common.md $(PACKAGING)/man-page
	$(EMULATOR) $< --help >$(BUILD)/obj/$*.help
	$(make_man_page) $(BUILD)/obj/$*.help docs/man/$*.md docs/man/common.md

$(SHARE)/man/man7/lekha-settings.7: docs/man/lekha-settings.md docs/settings.md $(PACKAGING)/man-page
	$(make_man_page) docs/settings.md $<
endif
MAN_PAGES := $(if $(MAN_PAGES_FROM),$(MAN_PAGES))
PRODUCTS += $(MAN_PAGES)

.PHONY: install uninstall dist
install: all
	@$(PACKAGING)/install $(call quoted,$(DESTDIR)) $(call quoted,$(PREFIX)) $(BUILD) $(PRODUCTS:$(BUILD)/%=%)

uninstall:
	@$(PACKAGING)/install $(call quoted,$(DESTDIR)) $(call quoted,$(PREFIX)) --remove

# The archive carries the man pages, so that a build from it needs no lowdown. An unpacked archive has them already.
DIST ?= $(BUILD)
DIST_PAGES := $(if $(filter lowdown,$(MAN_PAGES_FROM)),$(MAN_PAGES))
dist: $(DIST_PAGES)
	@$(PACKAGING)/dist $(DIST) $(VERSION) $(SOURCE_DATE_EPOCH) $(SHARE) $(DIST_PAGES:$(SHARE)/%=%)
