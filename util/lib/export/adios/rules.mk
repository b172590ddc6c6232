# Only lekha-to-adios links ADIOS, whose version 1 without MPI defines MPI functions of its own. At most one of the two
# versions counts as found, and each has a backend.

$(eval $(call part,adios,%/adios/backend1.c))
$(eval $(call part,adios2,%/adios/backend2.c))
$(BUILD)/bin/lekha-to-adios: COMMAND_LIBS += $(foreach version,$(call found,adios adios2),$($(version)_libs))
$(BUILD)/tidy/test/bench/adios_%: TIDY_FLAGS += $(adios_cflags)
ifeq ($(call found,adios adios2),)
UTIL_SOURCES := $(filter-out util/lib/export/adios/%,$(UTIL_SOURCES))
COMMANDS := $(filter-out lekha-to-adios,$(COMMANDS))
endif
