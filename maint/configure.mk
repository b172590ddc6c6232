# Runs maint/configure, and reads the config.mk that it writes.

ifneq ($(filter 3.% 4.0% 4.1,$(MAKE_VERSION)),)
$(error lekha needs GNU make 4.2 or later)
endif

CONFIG := $(BUILD)/config

# $(call quoted,TEXT) is the text as one word for the shell.
quoted = '$(subst ','\'',$(1))'
# $(call assignments,VARIABLES) is NAME=VALUE for each of them, for the shell.
assignments = $(foreach name,$(1),$(call quoted,$(name)=$($(name))))
# $(call found,LIBRARIES) lists those of them that are used.
found = $(filter $(1),$(FOUND))

# Goals that compile nothing need no libraries, and leave the configuration alone.
BUILD_GOALS := $(filter-out clean uninstall format old-system newer-libraries data-frames,$(or $(MAKECMDGOALS),all))
COMMAND_LINE := $(foreach name,$(.VARIABLES),$(if $(filter command,$(origin $(name))),$(name)))

ifneq ($(BUILD_GOALS),)
# `make install` keeps what the last build chose, since under sudo the modules that it saw are no longer loaded.
# So does `make dist`, which would otherwise rebuild everything.
$(shell env $(call assignments,CC CPPFLAGS CFLAGS LDFLAGS) maint/configure \
	$(if $(filter-out install dist,$(BUILD_GOALS)),,--keep) $(call assignments,BUILD $(COMMAND_LINE)))
ifneq ($(.SHELLSTATUS),0)
$(error maint/configure failed)
endif
include $(BUILD)/config.mk
endif

# $(call remember,NAME,TEXT) keeps the text in build/config/NAME. What depends on that file is rebuilt when it changes.
remember = $(if $(BUILD_GOALS),$(shell text=$(call quoted,$(2)); \
	[ "$$(cat $(CONFIG)/$(1) 2>/dev/null)" = "$$text" ] || printf '%s\n' "$$text" >$(CONFIG)/$(1)))

# After `make clean all`, these files are gone along with the objects.
$(CONFIG)/%: ;
