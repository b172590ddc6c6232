# The workflow layout reads its -w file with Jansson.
ifeq ($(shell pkg-config --exists jansson && echo yes),yes)
$(BUILD)/bin/lekha-to-json: COMMAND_LIBS += -ljansson
else
$(info Jansson is missing, so lekha-to-json is not built: install libjansson-dev)
UTIL_SOURCES := $(filter-out util/lib/write/workflow/%,$(UTIL_SOURCES))
COMMANDS := $(filter-out lekha-to-json,$(COMMANDS))
endif
