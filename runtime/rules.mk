# liblekha.so, the library that is preloaded. It links libc alone.

RUNTIME := $(BUILD)/lib/liblekha.so.$(VERSION)
RUNTIME_SOURCES := $(call sources,$(addprefix runtime/,format base job core) \
	$(addprefix runtime/modules/,process posix stdio annotate))

# Fortified headers would rename what we define, and add checks that abort. Unwind tables let cancellation through.
# Packing counters into vectors only lengthens the hot paths. Thread-local data is reached without the loader, whose
# function for that is not safe in a signal handler and, with -fno-plt on POWER, is called wrongly.
RUNTIME_CFLAGS := -U_FORTIFY_SOURCE -fasynchronous-unwind-tables -fno-plt -fno-tree-vectorize -ftls-model=initial-exec
ifeq ($(MACHINE),x86_64)
RUNTIME_CFLAGS += -mcx16
endif
$(BUILD)/obj/runtime/%.o: PART_CFLAGS += $(RUNTIME_CFLAGS)
$(call remember,runtime-flags,$(RUNTIME_CFLAGS))
$(call objects,$(call sources,runtime)): $(CONFIG)/runtime-flags

# Bound at load, since a lazy binding in a signal handler needs much stack; and never unloaded.
$(RUNTIME): $(call objects,$(RUNTIME_SOURCES)) runtime/versions.map
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $(SHARED) -Wl,-z,now,-z,nodelete,-z,defs,-z,noseparate-code,-Bsymbolic-functions \
		-Wl,--version-script=runtime/versions.map $(filter %.o,$^) -pthread -o $@

PRODUCTS += $(call library_names,liblekha)

include $(wildcard runtime/modules/*/rules.mk)

$(BUILD)/lib/lekha/lekha.py: runtime/modules/annotate/lekha.py
	install -D -m 644 $< $@

PRODUCTS += $(BUILD)/lib/lekha/lekha.py
