# Only lekha-to-otf2 links OTF2.

ifeq ($(shell pkg-config --exists 'otf2 >= 3' && echo yes),yes)
$(BUILD)/obj/util/lib/write/otf2/%.o: PART_CFLAGS += $(shell pkg-config --cflags otf2)
$(BUILD)/bin/lekha-to-otf2: COMMAND_LIBS += $(shell pkg-config --libs otf2)
else
$(info OTF2 3 is missing, so lekha-to-otf2 is not built: install libopen-trace-format2-dev)
UTIL_SOURCES := $(filter-out util/lib/write/otf2/%,$(UTIL_SOURCES))
COMMANDS := $(filter-out lekha-to-otf2,$(COMMANDS))
endif
