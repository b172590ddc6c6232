# Lint, formatting and generated pages.

C_FILES := $(sort $(shell find docs include runtime util test maint -name '*.[ch]'))
SHELL_FILES := .ci/run maint/packaging/completion.bash $(shell grep -IlE '^#!/bin/(ba)?sh' --exclude='*.md' -r docs maint test)
TYPED_PYTHON := $(shell find docs maint python test/bench -name '*.py')

# A stamp records that a file passed clang-tidy. A part whose files need more flags sets TIDY_FLAGS for its stamps.
TIDY_STAMPS := $(patsubst %,$(BUILD)/tidy/%.ok,$(filter-out $(LACK_HEADERS),$(filter %.c,$(C_FILES))))

# A machine with ADIOS 1 can take the headers of ADIOS2 from the old system.
ifneq ($(OLD_SYSTEM),)
TIDY_STAMPS += $(BUILD)/tidy/util/lib/export/adios/backend2.c.ok
$(BUILD)/tidy/util/lib/export/adios/backend2.c.ok: TIDY_FLAGS += -idirafter $(OLD_SYSTEM)/include
endif

# The analyser's usual budget for each function would take CI past its time. `make lint TIDY_BUDGET=` lifts this.
TIDY_BUDGET ?= -Xclang -analyzer-config -Xclang max-nodes=6000

.PHONY: lint format docs
lint: $(TIDY_STAMPS) $(BUILD)/maint/tables-page
	clang-format --dry-run -Werror $(C_FILES)
	shellcheck $(SHELL_FILES)
	$(PYTHON) -m flake8 docs maint python test
	$(PYTHON) -m mypy --strict --cache-dir $(BUILD)/mypy $(TYPED_PYTHON)
	tsc --project util/lib/export/html/page
	$(BUILD)/maint/tables-page | cmp - docs/tables.md || { echo 'docs/tables.md is stale: run make docs'; exit 1; }

$(BUILD)/tidy/%.ok: % .clang-tidy
	@mkdir -p $(@D)
	@echo clang-tidy $<
	@clang-tidy --quiet $< -- -std=gnu11 $(LK_CPPFLAGS) $(UTIL_CPPFLAGS) -Itest $(TIDY_FLAGS) $(TIDY_BUDGET) >$@.log 2>&1 || \
		{ cat $@.log; exit 1; }
	@touch $@

format:
	clang-format -i $(C_FILES)

$(BUILD)/obj/maint/%.o: LK_CPPFLAGS += $(UTIL_CPPFLAGS)

$(BUILD)/maint/tables-page: $(BUILD)/obj/maint/tables-page.o $(UTIL_ARCHIVE)
	@mkdir -p $(@D)
	$(UTIL_LINK) $^ -o $@

docs: $(BUILD)/maint/tables-page
	$< >docs/tables.md

# The lists of symbols that the loader can bind to. test/packaging compares the libraries with them.
.PHONY: exports
exports: $(BUILD)/lib/liblekha.so $(BUILD)/lib/liblekha-log.so
	for library in $(^F:.so=); do readelf --wide --dyn-syms $(BUILD)/lib/$$library.so | sed 's/\[<[^]]*]//' | \
		awk '$$7 ~ /^[0-9]+$$/ && $$5 != "LOCAL" { print $$8 }' | LC_ALL=C sort >test/data/$$library.exports; done
