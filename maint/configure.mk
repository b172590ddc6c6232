# Finds libraries, and records each choice in a file of build/config, on which the objects that it affects depend.

ifneq ($(filter 3.% 4.0% 4.1,$(MAKE_VERSION)),)
$(error lekha needs GNU make 4.2 or later)
endif

CONFIG := $(BUILD)/config
PKG_CONFIG ?= pkg-config
OPTIONAL := openmpi mpich hdf5 libarchive libdeflate jansson elfutils otf otf2 adios

# Goals that compile nothing need no libraries, and leave the record alone.
CONFIGURES := $(filter-out clean dist uninstall format,$(or $(MAKECMDGOALS),all))

# `make install` takes what the last build chose, since under sudo the modules that it saw are no longer loaded.
ifeq ($(CONFIGURES),install)
-include $(CONFIG)/settings.mk
endif
SETTINGS := CC CPPFLAGS CFLAGS LDFLAGS

comma := ,
hash := \#
define newline


endef
quoted = '$(subst ','\'',$(1))'

# $(call remember,NAME,TEXT) writes the text to build/config/NAME, unless that holds it already.
holds = $(and $(findstring <$(strip $(2))>,<$(strip $(file <$(CONFIG)/$(1)))>),$(wildcard $(CONFIG)/$(1)))
remember = $(if $(CONFIGURES),$(if $(call holds,$(1),$(2)),,$(shell mkdir -p $(CONFIG))$(file >$(CONFIG)/$(1),$(2))))
$(call remember,compiler,$(foreach setting,$(SETTINGS) SANITIZE,$(setting)=$($(setting))))

# The code uses GNU C on purpose, and clang warns of some of it.
LK_CFLAGS += $(if $(findstring clang,$(shell $(CC) --version 2>/dev/null)),-Wno-gnu)

# After `make clean all`, the record is gone along with the objects.
$(CONFIG)/%: ;

names = $(if $(1),$(shell echo $(call quoted,$(1)) | tr A-Z, 'a-z '))
UNWANTED := $(patsubst all,$(OPTIONAL),$(patsubst mpi,openmpi mpich,$(call names,$(WITHOUT))))
WANTED := $(patsubst all,$(OPTIONAL),$(call names,$(WITH)))
ifneq ($(filter-out $(OPTIONAL) mpi,$(UNWANTED) $(WANTED)),)
$(error WITH and WITHOUT take all, mpi, $(OPTIONAL); not $(filter-out $(OPTIONAL) mpi,$(UNWANTED) $(WANTED)))
endif
# WITH wins, so that WITHOUT=all WITH=hdf5 is HDF5 alone.
UNWANTED := $(filter-out $(patsubst mpi,openmpi mpich,$(WANTED)),$(UNWANTED))

ask = $(shell PKG_CONFIG_PATH=$(call quoted,$(PKG_CONFIG_PATH)) $(PKG_CONFIG) $(1) 2>/dev/null)

# $(call root_of,PROGRAM) is the prefix of a program on PATH, unless that is the system's.
root_of = $(filter-out /usr,$(patsubst %/bin/$(1),%,$(filter-out /bin/%,$(shell command -v $(1)))))

# Warnings in a library's headers are not ours; and a library in a place of its own is found there at run time too.
as_system = $(patsubst -I%,-isystem %,$(filter-out -I/usr/include,$(1)))
own_folders = $(filter-out /lib% /usr/lib%,$(abspath $(patsubst -L%,%,$(filter -L%,$(1)))))
run_paths = $(addprefix -Wl$(comma)-rpath$(comma),$(call own_folders,$(1)))

# $(call try,NAME,HEADER,SYMBOL,FLAGS) links a program that uses the symbol. Only success is remembered.
trial = $(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -include $(2) -x c - -x none $(4) -o /dev/null
try = $(or $(call holds,$(1),$(trial)),$(shell mkdir -p $(CONFIG) && \
	echo 'int main(void) { volatile long used = (long)$(3); return !used; }' | $(trial) 2>$(CONFIG)/$(1).log && echo works))

# $(call check,NAME,HEADER,SYMBOL,FLAGS) adds the name to FOUND if it is wanted and usable.
check = $(if $(CONFIGURES),$(if $(and $(filter-out $(UNWANTED),$(1)),$(try)), \
	$(eval FOUND += $(1))$(call remember,$(1),$(trial)),$(call remember,$(1),left out)))
found = $(filter $(1),$(FOUND))
FOUND :=

# $(eval $(call library,NAME,VARIABLE,PACKAGE,USUAL_LIBS,HEADER,SYMBOL)) looks for a library by VARIABLE_CFLAGS and
# VARIABLE_LIBS, else under VARIABLE_ROOT, else by pkg-config, else where the compiler looks. It sets NAME_cflags and
# NAME_libs.
define library
$(2)_CFLAGS ?= $$(if $$($(2)_ROOT),-I$$($(2)_ROOT)/include,$$(call ask,--cflags $(3)))
$(2)_LIBS ?= $$(if $$($(2)_ROOT),$$(addprefix -L,$$(wildcard $$(addprefix $$($(2)_ROOT)/,lib lib64))) $(4), \
	$$(or $$(call ask,--libs $(3)),$(4)))
$(2)_CFLAGS := $$($(2)_CFLAGS)
$(2)_LIBS := $$($(2)_LIBS)
SETTINGS += $(2)_CFLAGS $(2)_LIBS
$(1)_cflags += $$(call as_system,$$($(2)_CFLAGS))
$(1)_libs := $$(strip $$($(2)_LIBS) $$(call run_paths,$$($(2)_LIBS)))
$$(call check,$(1),$(strip $(5)),$(6),$$($(1)_cflags) $$($(1)_libs))
endef

# $(call left_out,NAME,CONSEQUENCE,DEBIAN_PACKAGES) tells the user.
why_not = $(if $(filter $(1),$(UNWANTED)),Without $(1),No headers of $(1) were found that work (on Debian: $(strip $(3))))
left_out = $(if $(CONFIGURES),$(info $(why_not): $(strip $(2)).))

UNMET = $(filter-out $(FOUND) $(if $(call found,openmpi mpich),mpi),$(WANTED))
as_setting = $(1) := $(subst $(hash),\$(hash),$(subst $$,$$$$,$(strip $(2))))$(newline)
finish_configuring = $(if $(CONFIGURES), \
	$(if $(UNMET),$(error WITH asks for $(UNMET), which cannot be used; $(CONFIG)/*.log may say why)) \
	$(call remember,settings.mk,$(call as_setting,WITHOUT,$(filter-out $(FOUND),$(OPTIONAL))) \
		$(foreach setting,$(SETTINGS),$(call as_setting,$(setting),$($(setting))))))
