# The library that reads and writes logs, and the commands.

UTIL_CPPFLAGS := -Iutil/lib -Iutil
UTIL_LIBS := -lzstd -lbz2 -lz -lm
UTIL_SOURCES := $(call sources,util/lib runtime/format runtime/job)
COMMANDS := $(patsubst util/cmd/%.c,%,$(wildcard util/cmd/lekha-*.c))
COMMAND_SOURCES := $(filter-out util/cmd/lekha-%,$(wildcard util/cmd/*.c))

# A part that needs an optional library has a rules.mk of its own, which edits the lists above.
include $(sort $(shell find util -mindepth 2 -name rules.mk))

# SANITIZE applies to util/ and its tests alone: a preloaded library cannot bring a sanitizer into a program.
SANITIZE_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
UTIL_ARCHIVE := $(BUILD)/obj/libutil.a
UTIL_LINK = $(CC) $(CFLAGS) $(SANITIZE_FLAGS) $(LDFLAGS) -Wl,--as-needed

$(BUILD)/obj/util/%.o: LK_CPPFLAGS += $(UTIL_CPPFLAGS)
$(BUILD)/obj/util/%.o: LK_CFLAGS += $(SANITIZE_FLAGS)

$(UTIL_ARCHIVE): $(call objects,$(UTIL_SOURCES) $(COMMAND_SOURCES))
	rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/bin/%: $(BUILD)/obj/util/cmd/%.o $(UTIL_ARCHIVE)
	@mkdir -p $(@D)
	$(UTIL_LINK) $^ $(COMMAND_LIBS) $(UTIL_LIBS) -o $@

# Naming one function of each public file pulls in all that the public API needs, and nothing else.
$(BUILD)/lib/liblekha-log.so.0: $(UTIL_ARCHIVE)
	@mkdir -p $(@D)
	$(UTIL_LINK) -shared -Wl,-soname,$(@F) -Wl,-u,lekha_open,-u,lekha_scan_open $< $(UTIL_LIBS) -o $@

$(BUILD)/lib/liblekha-log.so: $(BUILD)/lib/liblekha-log.so.0
	ln -sf $(<F) $@

# The runtime starts this at the end of a run. It looks for it beside itself. For a short run most of its time is
# its own start, so it needs no relocation, and takes in those libraries that are at hand as archives.
as_archive = $(if $(filter /%,$(shell $(CC) -print-file-name=lib$(1:-l%=%).a)),-l:lib$(1:-l%=%).a,$(1))
PACK_LIBS = $(foreach flag,$(UTIL_LIBS),$(if $(filter -lzstd -lbz2 -lz -ldeflate,$(flag)),$(call as_archive,$(flag)),$(flag)))

$(BUILD)/lib/lekha/lekha-pack: $(BUILD)/obj/util/cmd/internal/lekha-pack.o $(UTIL_ARCHIVE)
	@mkdir -p $(@D)
	$(UTIL_LINK) -no-pie $^ $(PACK_LIBS) -o $@

PRODUCTS += $(BUILD)/lib/lekha/lekha-pack $(COMMANDS:%=$(BUILD)/bin/%) $(BUILD)/lib/liblekha-log.so
