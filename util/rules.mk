# The library that reads and writes logs, and the commands.

$(eval $(call library,zstd,ZSTD,libzstd,-lzstd,zstd.h,ZSTD_compressCCtx))
$(eval $(call library,bzip2,BZIP2,bzip2,-lbz2,bzlib.h,BZ2_bzCompress))
$(eval $(call library,zlib,ZLIB,zlib,-lz,zlib.h,deflate))
MISSING := $(filter-out $(FOUND),zstd bzip2 zlib)

UTIL_CPPFLAGS := -Iutil/lib -Iutil $(zstd_cflags) $(bzip2_cflags) $(zlib_cflags)
UTIL_LIBS := $(zstd_libs) $(bzip2_libs) $(zlib_libs) -lm -ldl -pthread
UTIL_SOURCES := $(filter-out runtime/base/symbols.c,$(call sources,util/lib runtime/format runtime/base runtime/job))
COMMANDS := $(patsubst util/cmd/%.c,%,$(wildcard util/cmd/lekha-*.c))
COMMAND_SOURCES := $(filter-out util/cmd/lekha-%,$(wildcard util/cmd/*.c))

POSSIBLE_PRODUCTS := $(COMMANDS:%=$(BUILD)/bin/%) $(COMMANDS:%=$(BUILD)/share/man/man1/%.1) \
	$(COMMANDS:%=$(BUILD)/share/bash-completion/completions/%)

# $(eval $(call part,LIBRARY,FILES,STAND_IN)): the files, a pattern, need the library; the stand-in replaces them.
define part
$$(call objects,$$(filter $(2),$$(UTIL_SOURCES))): $$(CONFIG)/$(1)
$$(call objects,$$(filter $(2),$$(UTIL_SOURCES))): LIBRARY_CFLAGS += $$($(1)_cflags)
$$(patsubst %,$$(BUILD)/tidy/%.ok,$$(filter $(2),$$(UTIL_SOURCES))): TIDY_FLAGS += $$($(1)_cflags)
UTIL_SOURCES := $$(if $$(call found,$(1)),$$(filter-out $(3),$$(UTIL_SOURCES)),$$(filter-out $(2),$$(UTIL_SOURCES)) $(3))
endef

# $(eval $(call exporter,LIBRARY,COMMAND,DEBIAN_PACKAGES)): util/lib/export/LIBRARY needs it, and one command links it.
define exporter
$(call part,$(1),util/lib/export/$(1)/%)
$$(BUILD)/bin/$(2): COMMAND_LIBS += $$($(1)_libs)
ifeq ($$(call found,$(1)),)
COMMANDS := $$(filter-out $(2),$$(COMMANDS))
$$(call left_out,$(1),$(2) is not built,$(3))
endif
endef

# A part that needs an optional library has a rules.mk of its own, which edits the lists above.
include $(sort $(shell find util -mindepth 2 -name rules.mk))
UTIL_SOURCES := $(sort $(UTIL_SOURCES))
$(call remember,util-flags,$(UTIL_CPPFLAGS))
$(call remember,util-archive,$(UTIL_SOURCES) $(COMMAND_SOURCES) $(UTIL_LIBS))
$(call objects,$(call sources,util)): $(CONFIG)/util-flags | required-libraries

.PHONY: required-libraries
required-libraries:
	$(if $(MISSING),$(error lekha needs $(MISSING); $(CONFIG)/$(firstword $(MISSING)).log says what failed. \
		On Debian, maint/bootstrap build installs them))

# SANITIZE applies to util/ and its tests alone: a preloaded library cannot bring a sanitizer into a program.
SANITIZE_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
UTIL_ARCHIVE := $(BUILD)/obj/libutil.a
UTIL_LINK = $(CC) $(CFLAGS) $(SANITIZE_FLAGS) $(LDFLAGS) -Wl,--as-needed

$(BUILD)/obj/util/%.o: LK_CPPFLAGS += $(UTIL_CPPFLAGS)
$(BUILD)/obj/util/%.o: LK_CFLAGS += $(SANITIZE_FLAGS)

$(UTIL_ARCHIVE): $(call objects,$(UTIL_SOURCES) $(COMMAND_SOURCES)) $(CONFIG)/util-archive
	rm -f $@ && $(AR) qcs $@ $(filter %.o,$^)

$(BUILD)/bin/%: $(BUILD)/obj/util/cmd/%.o $(UTIL_ARCHIVE)
	@mkdir -p $(@D)
	$(UTIL_LINK) $^ $(COMMAND_LIBS) $(UTIL_LIBS) -o $@

# Naming one function of each public file pulls in all that the public API needs, and nothing else.
$(BUILD)/lib/liblekha-log.so.$(VERSION): $(UTIL_ARCHIVE)
	@mkdir -p $(@D)
	$(UTIL_LINK) $(SHARED) -Wl,-u,lekha_open,-u,lekha_scan_open $< $(UTIL_LIBS) -o $@

# The runtime starts this at the end of a run. It looks for it beside itself. For a short run most of its time is
# its own start, so it needs no relocation, and takes in those of the system's libraries that are at hand as archives.
as_archive = $(if $(filter /%,$(shell $(CC) -print-file-name=lib$(1:-l%=%).a)),-l:lib$(1:-l%=%).a,$(1))
TAKEN_IN = $(if $(call own_folders,$(UTIL_LIBS) $(LDFLAGS)),,-lzstd -lbz2 -lz -ldeflate)
PACK_LIBS = $(foreach flag,$(UTIL_LIBS),$(if $(filter $(TAKEN_IN),$(flag)),$(call as_archive,$(flag)),$(flag)))

$(BUILD)/lib/lekha/lekha-pack: $(BUILD)/obj/util/cmd/internal/lekha-pack.o $(UTIL_ARCHIVE)
	@mkdir -p $(@D)
	$(UTIL_LINK) -no-pie $^ $(PACK_LIBS) -o $@

PRODUCTS += $(BUILD)/lib/lekha/lekha-pack $(COMMANDS:%=$(BUILD)/bin/%) $(call library_names,liblekha-log)
