# The HDF5 adapter needs no headers: what it uses of HDF5's interface is the same in every release since 1.10.3.

$(RUNTIME): $(call objects,$(call sources,runtime/modules/hdf5))

$(BUILD)/tidy/test/runtime/programs/hdf5/%: TIDY_FLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags hdf5-mpich))
$(BUILD)/tidy/test/bench/h5%: TIDY_FLAGS += $(hdf5_cflags)
