# Only lekha-to-h5 links HDF5. One that a module has brought comes before the system's, where on Debian plain `hdf5` may
# be an MPI build. The headers of such a build include mpi.h.

ifdef HDF5_PACKAGE
HDF5_ROOT :=
else
HDF5_USUAL_LIBS := -lhdf5
ifneq ($(wildcard $(addsuffix /hdf5.pc,$(subst :, ,$(PKG_CONFIG_PATH)))),)
HDF5_PACKAGE := hdf5
else
HDF5_ROOT := $(or $(HDF5_ROOT),$(call root_of,h5cc),$(call root_of,h5pcc))
HDF5_PACKAGE := $(if $(call ask,--modversion hdf5-serial),hdf5-serial,hdf5)
endif
endif

hdf5_cflags := $(patsubst -I%,-idirafter %,$(filter -I%,$(or $(MPI_CFLAGS_openmpi),$(MPI_CFLAGS_mpich))))
$(eval $(call library,hdf5,HDF5,$(HDF5_PACKAGE),$(HDF5_USUAL_LIBS),hdf5.h,H5Dwrite_chunk))
$(eval $(call exporter,hdf5,lekha-to-h5,libhdf5-dev))
