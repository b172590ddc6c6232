# The adapter of ADIOS2. It needs no headers and no C++ compiler.

$(RUNTIME): $(call objects,$(call sources,runtime/modules/adios))

# Only the old system is sure to have ADIOS2's headers.
LACK_HEADERS += $(if $(OLD_SYSTEM),,test/runtime/programs/adios/steps.c)
$(BUILD)/tidy/test/runtime/programs/adios/%: TIDY_FLAGS += -idirafter $(OLD_SYSTEM)/include
