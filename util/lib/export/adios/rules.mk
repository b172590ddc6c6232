# Only lekha-to-adios links ADIOS: its build without MPI defines MPI functions of its own.

$(eval $(call exporter,adios,lekha-to-adios))
$(BUILD)/tidy/test/bench/adios_%: TIDY_FLAGS += $(adios_cflags)
