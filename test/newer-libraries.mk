# MPICH 5 with PnetCDF, HDF5 2 and Python 3.15, from conda-forge. Debian's are older, and its MPICH cannot spawn.
# `make newer-libraries` fetches them. Until then, the tests that need them are skipped.

NEWER_LIBRARIES ?= $(wildcard $(BUILD)/newer-libraries)
export LEKHA_TEST_NEWER_LIBRARIES = $(abspath $(NEWER_LIBRARIES))

.PHONY: newer-libraries
newer-libraries: $(BUILD)/newer-libraries

$(BUILD)/newer-libraries:
	micromamba create --yes --quiet --prefix $(abspath $@) --override-channels --channel conda-forge \
		'mpich=5' 'hdf5=2=nompi*' 'libpnetcdf=*=mpi_mpich*' 'python=3.15' || \
		{ rm -rf $@; echo 'lekha: micromamba could not fetch the newer libraries' >&2; exit 1; }
