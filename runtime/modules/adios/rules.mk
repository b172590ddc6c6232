# The adapter of ADIOS2. It needs no headers and no C++ compiler.

$(RUNTIME): $(call objects,$(call sources,runtime/modules/adios))

# core/adapters/entries.h gives the reason.
$(BUILD)/obj/runtime/modules/adios/entries.o: PART_CFLAGS += -O2
