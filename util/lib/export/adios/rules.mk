# Only lekha-to-adios links ADIOS: its build without MPI defines MPI functions of its own. pkg-config's flags for it
# name libraries that it does not need.

ADIOS_USUAL_LIBS := -ladios_nompi -lz -lbz2 -lsz -llz4 -lblosc -lm -pthread
ADIOS_CFLAGS ?= -D_NOMPI $(ADIOS_ROOT:%=-I%/include)
$(eval $(call library,adios,ADIOS,,$(ADIOS_USUAL_LIBS),adios.h,adios_finalize))
$(eval $(call exporter,adios,lekha-to-adios,libadios-dev libaec-dev liblz4-dev libblosc-dev))
$(BUILD)/tidy/test/bench/adios_%: TIDY_FLAGS += $(adios_cflags)
