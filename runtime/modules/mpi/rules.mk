# The MPI adapters. abi/ is compiled once for each MPI whose headers are found; the rest knows no ABI.

MPI_FOLDER := runtime/modules/mpi
MPICC ?= mpicc
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)

# $(call wrapper_flags,MACRO,WRAPPERS) gives the -I flags of the first wrapper whose mpi.h defines the macro.
shown_flags = $(filter -I%,$(subst ",,$(shell $(1) -show 2>/dev/null)))
if_defines = $(if $(shell grep -Els 'define[[:blank:]]+$(1)\b' /dev/null $(2:-I%=%/mpi.h)),$(2))
wrapper_flags = $(if $(2),$(or $(call if_defines,$(1),$(call shown_flags,$(firstword $(2)))), \
	$(call wrapper_flags,$(1),$(wordlist 2,99,$(2)))))

# $(eval $(call mpi_adapter,ABI,PACKAGE,MACRO,DEBIAN_PACKAGE)). An empty MPI_CFLAGS_ABI leaves it out.
define mpi_adapter
$(1)_is_emptied := $(if $(MPI_CFLAGS_$(1)),,$(filter command environment,$(origin MPI_CFLAGS_$(1))))
MPI_CFLAGS_$(1) ?= $$(or $$(call wrapper_flags,$(3),$$(MPICC)),$$(call ask,--cflags-only-I $(2)))
MPI_CFLAGS_$(1) := $$(MPI_CFLAGS_$(1))
SETTINGS += MPI_CFLAGS_$(1)
$(1)_cflags := $$(call as_system,$$(MPI_CFLAGS_$(1))) -DLK_MPI_INSTALL=lk_mpi_install_$(1)
$$(if $$($(1)_is_emptied),$$(call remember,$(1),left out),$$(call check,$(1),mpi.h,$(3),$$($(1)_cflags)))
$$(if $$(call found,$(1)),,$$(call left_out,$(1),MPI calls of programs that use it are not recorded,$(4)))

$(BUILD)/obj/$(MPI_FOLDER)/$(1)/%.o: LIBRARY_CFLAGS = $$($(1)_cflags)
$(BUILD)/obj/$(MPI_FOLDER)/$(1)/%.o: $(MPI_FOLDER)/abi/%.c $(addprefix $(CONFIG)/,compiler runtime-flags $(1))
	@mkdir -p $$(@D)
	$$(COMPILE) -fno-lto

$(BUILD)/obj/$(MPI_FOLDER)/$(1).o: $(call objects,$(subst /abi/,/$(1)/,$(call sources,$(MPI_FOLDER)/abi)))
	$$(CC) -r -nostdlib $$^ -o $$@
	$$(OBJCOPY) --keep-global-symbol=lk_mpi_install_$(1) $$@
endef
$(eval $(call mpi_adapter,openmpi,ompi-c,OPEN_MPI,libopenmpi-dev))
$(eval $(call mpi_adapter,mpich,mpich,MPICH_NAME,libmpich-dev))

MPI_ABIS := $(call found,openmpi mpich)
$(RUNTIME): $(CONFIG)/openmpi $(CONFIG)/mpich
ifneq ($(MPI_ABIS),)
$(RUNTIME): $(call objects,$(wildcard $(MPI_FOLDER)/*.c)) $(MPI_ABIS:%=$(BUILD)/obj/$(MPI_FOLDER)/%.o)
endif

$(BUILD)/tidy/$(MPI_FOLDER)/abi/%: TIDY_FLAGS = $($(lastword $(MPI_ABIS))_cflags)
$(BUILD)/tidy/test/runtime/programs/mpi%.ok $(BUILD)/tidy/test/bench/mpi%.ok: TIDY_FLAGS += $(mpich_cflags)
