# Only lekha-to-h5 links HDF5. On Debian, plain `hdf5` may be an MPI build; HDF5_PACKAGE names another for pkg-config.
HDF5_PACKAGE ?= $(shell pkg-config --exists hdf5-serial && echo hdf5-serial || echo hdf5)

ifeq ($(shell pkg-config --exists $(HDF5_PACKAGE) && echo yes),yes)
HDF5_CFLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(HDF5_PACKAGE)))
$(BUILD)/obj/util/lib/write/hdf5/%.o: PART_CFLAGS += $(HDF5_CFLAGS)
$(BUILD)/tidy/util/lib/write/hdf5/%: TIDY_FLAGS += $(HDF5_CFLAGS)
$(BUILD)/bin/lekha-to-h5: COMMAND_LIBS += $(shell pkg-config --libs $(HDF5_PACKAGE))
else
$(info HDF5 is missing, so lekha-to-h5 is not built: install libhdf5-dev)
UTIL_SOURCES := $(filter-out util/lib/write/hdf5/%,$(UTIL_SOURCES))
COMMANDS := $(filter-out lekha-to-h5,$(COMMANDS))
endif
