# `make` builds into build/, in the layout of an installed tree. docs/installing.md explains the settings and the
# targets install, uninstall and dist; docs/development.md explains check, lint, format, docs and bench.

BUILD ?= build
CFLAGS ?= -O2 -g
PYTHON ?= /usr/bin/python3
JOBS ?= $(shell nproc)

VERSION := $(shell sed -n 's/.*define LEKHA_VERSION "\(.*\)".*/\1/p' include/lekha/version.h)
# The number in the sonames. It rises only when a program that was linked before would no longer work.
ABI := 0

LK_CPPFLAGS := -D_GNU_SOURCE -Iinclude -Iruntime
LK_CFLAGS := -std=gnu11 -Wall -Wextra -fPIC -fvisibility=hidden -MMD -MP $(if $(WERROR),-Werror)

# $(call sources,FOLDERS) lists the C files below them; $(call objects,SOURCES) names their objects.
sources = $(sort $(shell find $(1) -name '*.c'))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

# $(call library_names,NAME) lists a shared library's file, its soname and the name to link with.
library_names = $(addprefix $(BUILD)/lib/$(1).so,.$(VERSION) .$(ABI)) $(BUILD)/lib/$(1).so
SHARED = -shared -Wl,-soname,$(@F:.$(VERSION)=.$(ABI))

# LIBRARY_CFLAGS and PART_CFLAGS are set for single objects or folders: a library's headers, and any other flags.
COMPILE = $(CC) $(LIBRARY_CFLAGS) $(LK_CPPFLAGS) $(CPPFLAGS) $(LK_CFLAGS) $(CFLAGS) $(PART_CFLAGS) -c $< -o $@

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-builtin-rules

include maint/configure.mk
LK_CFLAGS += $(QUIET_FLAGS)

# Each part adds what is installed to PRODUCTS, and what only tests need to TEST_PRODUCTS.
include runtime/rules.mk
include util/rules.mk
include test/rules.mk
include test/fuzz/rules.mk
include maint/rules.mk
include maint/packaging/rules.mk

.PHONY: all clean
# It also removes the commands that an earlier configuration had and this one lacks.
all: $(PRODUCTS)
	@rm -f $(filter-out $(PRODUCTS),$(wildcard $(POSSIBLE_PRODUCTS)))

clean:
	rm -rf $(BUILD)

$(BUILD)/obj/%.o: %.c $(CONFIG)/compiler
	@mkdir -p $(@D)
	$(COMPILE)

$(BUILD)/lib/%.so.$(ABI): $(BUILD)/lib/%.so.$(VERSION)
	ln -sf $(<F) $@

$(BUILD)/lib/%.so: $(BUILD)/lib/%.so.$(ABI)
	ln -sf $(<F) $@

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
