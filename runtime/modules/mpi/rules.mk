# The MPI adapters. abi/ is compiled once for each MPI whose headers are found; the rest knows no ABI.

MPI_FOLDER := runtime/modules/mpi
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)

# $(eval $(call mpi_adapter,ABI))
define mpi_adapter
$(1)_cflags += -DLK_MPI_INSTALL=lk_mpi_install_$(1)
$(BUILD)/obj/$(MPI_FOLDER)/$(1)/%.o: LIBRARY_CFLAGS = $$($(1)_cflags)
$(BUILD)/obj/$(MPI_FOLDER)/$(1)/%.o: $(MPI_FOLDER)/abi/%.c $(addprefix $(CONFIG)/,compiler runtime-flags $(1))
	@mkdir -p $$(@D)
	$$(COMPILE) -fno-lto

$(BUILD)/obj/$(MPI_FOLDER)/$(1).o: $(call objects,$(subst /abi/,/$(1)/,$(call sources,$(MPI_FOLDER)/abi)))
	$$(CC) -r -nostdlib $$^ -o $$@
	$$(OBJCOPY) --keep-global-symbol=lk_mpi_install_$(1) $$@
endef
$(eval $(call mpi_adapter,openmpi))
$(eval $(call mpi_adapter,mpich))

MPI_ABIS := $(call found,openmpi mpich)
$(RUNTIME): $(CONFIG)/openmpi $(CONFIG)/mpich
ifneq ($(MPI_ABIS),)
$(RUNTIME): $(call objects,$(wildcard $(MPI_FOLDER)/*.c)) $(MPI_ABIS:%=$(BUILD)/obj/$(MPI_FOLDER)/%.o)
endif

$(BUILD)/tidy/$(MPI_FOLDER)/abi/%: TIDY_FLAGS = $($(lastword $(MPI_ABIS))_cflags)
$(BUILD)/tidy/test/runtime/programs/mpi%.ok $(BUILD)/tidy/test/bench/mpi%.ok: TIDY_FLAGS += $(mpich_cflags)
