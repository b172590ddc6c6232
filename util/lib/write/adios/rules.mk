# Only lekha-to-adios links ADIOS: its build without MPI defines MPI functions of its own. pkg-config's flags for it
# name libraries that it does not need, so a trial link decides. Set ADIOS_CFLAGS and ADIOS_LIBS for another build.
ADIOS_CFLAGS ?= -D_NOMPI
ADIOS_LIBS ?= -ladios_nompi -lz -lbz2 -lsz -llz4 -lblosc -lm -pthread

ifeq ($(shell echo 'int main(void) { return adios_finalize(0); }' | \
	$(CC) $(ADIOS_CFLAGS) -include adios.h -x c - $(LDFLAGS) $(ADIOS_LIBS) -o /dev/null 2>/dev/null && echo yes),yes)
$(BUILD)/obj/util/lib/write/adios/bp.o: PART_CFLAGS += $(ADIOS_CFLAGS)
$(BUILD)/tidy/util/lib/write/adios/bp.% $(BUILD)/tidy/test/bench/adios_%: TIDY_FLAGS += $(ADIOS_CFLAGS)
$(BUILD)/bin/lekha-to-adios: COMMAND_LIBS += $(ADIOS_LIBS)
else
$(info ADIOS is missing, so lekha-to-adios is not built: install libadios-dev libaec-dev liblz4-dev libblosc-dev)
UTIL_SOURCES := $(filter-out util/lib/write/adios/%,$(UTIL_SOURCES))
COMMANDS := $(filter-out lekha-to-adios,$(COMMANDS))
endif
