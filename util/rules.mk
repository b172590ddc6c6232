# The library that reads and writes logs, and the commands.

UTIL_CPPFLAGS := -Iutil/lib -Iutil $(zstd_cflags) $(bzip2_cflags) $(zlib_cflags)
UTIL_LIBS := $(zstd_libs) $(bzip2_libs) $(zlib_libs) -lm -ldl -pthread
RUNTIME_ONLY := runtime/base/symbols.c runtime/base/libc/%
UTIL_SOURCES := $(filter-out $(RUNTIME_ONLY),$(call sources,util/lib runtime/format runtime/base runtime/job))
COMMANDS := $(patsubst util/cmd/%.c,%,$(wildcard util/cmd/lekha-*.c))
COMMAND_SOURCES := $(filter-out util/cmd/lekha-%,$(wildcard util/cmd/*.c))

POSSIBLE_PRODUCTS := $(COMMANDS:%=$(BUILD)/bin/%) $(COMMANDS:%=$(BUILD)/share/man/man1/%.1) \
	$(COMMANDS:%=$(BUILD)/share/bash-completion/completions/%)

# $(eval $(call part,LIBRARY,PATTERNS,FALLBACK)): the files that match need the library. Without it, the fallback
# file is compiled in their place.
define part
$$(call objects,$$(filter $(2),$$(UTIL_SOURCES))): $$(CONFIG)/$(1)
$$(call objects,$$(filter $(2),$$(UTIL_SOURCES))): LIBRARY_CFLAGS += $$($(1)_cflags)
$$(patsubst %,$$(BUILD)/tidy/%.ok,$$(filter $(2),$$(UTIL_SOURCES))): TIDY_FLAGS += $$($(1)_cflags)
LACK_HEADERS += $$(if $$(call found,$(1)),,$(2))
UTIL_SOURCES := $$(if $$(call found,$(1)),$$(filter-out $(3),$$(UTIL_SOURCES)),$$(filter-out $(2),$$(UTIL_SOURCES)) $(3))
endef

# $(eval $(call exporter,LIBRARY,COMMAND)): util/lib/export/LIBRARY needs it, and one command links it.
define exporter
$(call part,$(1),util/lib/export/$(1)/%)
$$(BUILD)/bin/$(2): COMMAND_LIBS += $$($(1)_libs)
ifeq ($$(call found,$(1)),)
COMMANDS := $$(filter-out $(2),$$(COMMANDS))
endif
endef

# A part that needs an optional library has a rules.mk of its own, which edits the lists above.
# maint/configure finds the library, and sets NAME_cflags, NAME_libs and NAME_run_paths.
include $(sort $(shell find util -mindepth 2 -name rules.mk))
UTIL_SOURCES := $(sort $(UTIL_SOURCES))
$(call remember,util-flags,$(UTIL_CPPFLAGS))
$(call remember,util-archive,$(UTIL_SOURCES) $(COMMAND_SOURCES) $(UTIL_LIBS))
$(call objects,$(call sources,util)): $(CONFIG)/util-flags | required-libraries

.PHONY: required-libraries
required-libraries:
	$(if $(strip $(MISSING)),$(error lekha needs $(MISSING); $(CONFIG)/$(firstword $(MISSING)).log says what failed. \
		On Debian, maint/bootstrap build installs them))

# SANITIZE applies to util/ and its tests alone: a preloaded library cannot bring a sanitizer into a program.
SANITIZE_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
# The spool's reader has fences against other processes, which gcc warns that ThreadSanitizer cannot follow.
SANITIZE_FLAGS += $(if $(filter thread,$(SANITIZE)),-Wno-tsan)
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
	$(UTIL_LINK) $(SHARED) -Wl,-u,lekha_open,-u,lekha_scan_open,-u,lekha_arrow_stream $< $(sqlite_libs) $(UTIL_LIBS) -o $@

# The runtime starts lekha-pack at the end of a run. For a short run, most of the packer's time is its own start. So it
# is not relocatable, and links the system's compression libraries statically where their archives are installed.
as_archive = $(if $(filter /%,$(shell $(CC) -print-file-name=lib$(1:-l%=%).a)),-l:lib$(1:-l%=%).a,$(1))
USES_OTHER_FOLDERS = $(findstring -rpath,$(UTIL_LIBS))$(filter-out -L/lib% -L/usr/lib%,$(filter -L%,$(LDFLAGS)))
ARCHIVE_LIBS = $(if $(USES_OTHER_FOLDERS),,-lzstd -lbz2 -lz -ldeflate)
PACK_LIBS = $(foreach flag,$(UTIL_LIBS),$(if $(filter $(ARCHIVE_LIBS),$(flag)),$(call as_archive,$(flag)),$(flag)))

INTERNAL_COMMANDS := $(patsubst util/cmd/internal/%.c,$(BUILD)/lib/lekha/%,$(wildcard util/cmd/internal/lekha-*.c))
$(INTERNAL_COMMANDS): $(BUILD)/lib/lekha/%: $(BUILD)/obj/util/cmd/internal/%.o $(UTIL_ARCHIVE)
	@mkdir -p $(@D)
	$(UTIL_LINK) -no-pie $^ $(PACK_LIBS) -o $@

# The runtime starts these forms where glibc is older than the build's, as in a container.
STATIC_COMMANDS := $(INTERNAL_COMMANDS:=-static)
$(STATIC_COMMANDS): $(BUILD)/lib/lekha/%-static: $(BUILD)/obj/util/cmd/internal/%.o \
		$(call objects,util/cmd/internal/static/no_dlopen.c) $(UTIL_ARCHIVE)
	@mkdir -p $(@D)
	$(UTIL_LINK) -static -Wl,--wrap=dlopen $^ $(UTIL_LIBS) -o $@

POSSIBLE_PRODUCTS += $(STATIC_COMMANDS)
PRODUCTS += $(INTERNAL_COMMANDS) $(if $(call found,static),$(STATIC_COMMANDS))
PRODUCTS += $(COMMANDS:%=$(BUILD)/bin/%) $(call library_names,liblekha-log)
