# The adapters of netCDF and PnetCDF, which have the same model of files and variables. They need no headers.

$(RUNTIME): $(call objects,$(call sources,runtime/modules/netcdf))

$(BUILD)/tidy/test/runtime/programs/netcdf/% $(BUILD)/tidy/test/bench/nc%: TIDY_FLAGS += $(openmpi_cflags)
$(BUILD)/tidy/test/runtime/programs/netcdf/layers.c.ok: TIDY_FLAGS += -idirafter $(wildcard /usr/lib/*/netcdf/mpi/include)
