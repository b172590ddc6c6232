# OTF has no pkg-config file. Only lekha-to-otf links it.

ifneq ($(shell command -v otfconfig),)
OTF_CFLAGS := $(patsubst -I%,-isystem %,$(shell otfconfig --includes))
OTF_LIBS := $(shell otfconfig --libs)
$(BUILD)/obj/util/lib/write/otf/%.o: PART_CFLAGS += $(OTF_CFLAGS)
$(BUILD)/tidy/%.ok: TIDY_FLAGS += $(OTF_CFLAGS)
$(BUILD)/bin/lekha-to-otf: COMMAND_LIBS += $(OTF_LIBS)
else
$(info OTF is missing, so lekha-to-otf is not built: install libopen-trace-format-dev)
UTIL_SOURCES := $(filter-out util/lib/write/otf/%,$(UTIL_SOURCES))
COMMANDS := $(filter-out lekha-to-otf,$(COMMANDS))
endif
