# liblekha.so, the library that is preloaded. It links glibc alone.

# The builds of util/ under sanitizers set RUNTIME_FROM to another build folder, and copy its runtime.
RUNTIME := $(BUILD)/$(if $(RUNTIME_FROM),unused,lib)/liblekha.so.$(VERSION)
ifdef RUNTIME_FROM
$(BUILD)/lib/liblekha.so.$(VERSION): $(RUNTIME_FROM)/lib/liblekha.so.$(VERSION)
	install -D $< $@
endif

RUNTIME_SOURCES := $(call sources,$(addprefix runtime/,format base job core) \
	$(addprefix runtime/modules/,process posix stdio annotate))

# Fortified headers would rename what we define, and add checks that abort. Unwind tables let cancellation through.
# Packing counters into vectors only lengthens the hot paths. Thread-local data is reached without the loader, whose
# function for that is not safe in a signal handler and, with -fno-plt on POWER, is called wrongly. Link-time
# optimisation, which distributions ask for, would separate our assembly from the functions that it names.
RUNTIME_CFLAGS := -U_FORTIFY_SOURCE -fasynchronous-unwind-tables -fno-plt -fno-tree-vectorize -ftls-model=initial-exec -fno-lto
ifeq ($(MACHINE),x86_64)
RUNTIME_CFLAGS += -mcx16
endif
$(BUILD)/obj/runtime/%.o: PART_CFLAGS += $(RUNTIME_CFLAGS)
$(call remember,runtime-flags,$(RUNTIME_CFLAGS))
$(call objects,$(call sources,runtime)): $(CONFIG)/runtime-flags

# Symbols are bound at load, since a lazy binding in a signal handler needs much stack. The library is never unloaded.
# Sorting the sections puts the variables that are marked LK_LARGE last.
RUNTIME_LDFLAGS := -Wl,-z,now,-z,nodelete,-z,defs,-Bsymbolic-functions,--sort-section=name $(OPTIONAL_LDFLAGS)
RUNTIME_LDFLAGS += -Wl,--version-script=runtime/versions.map,--undefined=lk_link_versions

HIDE_WRAPPERS := $(BUILD)/maint/hide-wrappers
$(HIDE_WRAPPERS): maint/hide-wrappers.c
	@mkdir -p $(@D)
	$(CC_FOR_BUILD) $< -o $@

# Before glibc 2.34, libpthread and libdl are libraries of their own.
$(RUNTIME): $(call objects,$(RUNTIME_SOURCES)) runtime/versions.map $(HIDE_WRAPPERS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $(SHARED) $(RUNTIME_LDFLAGS) $(filter %.o,$^) -pthread -ldl -o $@
	$(HIDE_WRAPPERS) $@

PRODUCTS += $(call library_names,liblekha)

include $(wildcard runtime/modules/*/rules.mk)
