# The MPI adapters. abi/ is compiled once for each MPI whose headers are found; the rest knows no ABI.
# For an MPI that pkg-config does not know, set MPI_CFLAGS_openmpi or MPI_CFLAGS_mpich to the -I of its mpi.h.

MPI_FOLDER := runtime/adapters/mpi
MPI_CFLAGS_openmpi ?= $(shell pkg-config --keep-system-cflags --cflags-only-I ompi-c 2>/dev/null)
MPI_CFLAGS_mpich ?= $(shell pkg-config --keep-system-cflags --cflags-only-I mpich 2>/dev/null)
MPI_ABIS := $(foreach abi,openmpi mpich,$(if $(strip $(MPI_CFLAGS_$(abi))),$(abi)))
$(foreach abi,$(filter-out $(MPI_ABIS),openmpi mpich),$(info No headers of $(abi) were found: its adapter is left out.))

OBJCOPY ?= objcopy
mpi_flags = $(patsubst -I%,-isystem %,$(MPI_CFLAGS_$(1))) -DLK_MPI_INSTALL=lk_mpi_install_$(1)

define mpi_adapter
$(BUILD)/obj/$(MPI_FOLDER)/$(1)/%.o: $(MPI_FOLDER)/abi/%.c
	@mkdir -p $$(@D)
	$$(CC) $$(LK_CPPFLAGS) $$(CPPFLAGS) $$(LK_CFLAGS) $$(CFLAGS) $$(PART_CFLAGS) -fno-lto $(call mpi_flags,$(1)) -c $$< -o $$@

$(BUILD)/obj/$(MPI_FOLDER)/$(1).o: $(call objects,$(subst /abi/,/$(1)/,$(call sources,$(MPI_FOLDER)/abi)))
	$$(CC) -r -nostdlib $$^ -o $$@
	$$(OBJCOPY) --keep-global-symbol=lk_mpi_install_$(1) $$@
endef
$(foreach abi,$(MPI_ABIS),$(eval $(call mpi_adapter,$(abi))))

ifneq ($(MPI_ABIS),)
$(BUILD)/lib/liblekha.so.0: $(call objects,$(wildcard $(MPI_FOLDER)/*.c)) $(MPI_ABIS:%=$(BUILD)/obj/$(MPI_FOLDER)/%.o)
endif

$(BUILD)/tidy/$(MPI_FOLDER)/abi/%: TIDY_FLAGS = $(call mpi_flags,$(lastword $(MPI_ABIS)))
$(BUILD)/tidy/test/runtime/programs/mpi%.ok $(BUILD)/tidy/test/bench/mpi%.ok: TIDY_FLAGS += $(call mpi_flags,mpich)
