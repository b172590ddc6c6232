# `make` builds into build/. Other targets: check, lint, format, docs, bench, clean. See docs/development.md.

BUILD ?= build
CFLAGS ?= -O2 -g
PYTHON ?= /usr/bin/python3
JOBS ?= $(shell nproc)

LK_CPPFLAGS := -D_GNU_SOURCE -Iinclude -Iruntime
LK_CFLAGS := -std=gnu11 -Wall -Wextra -fPIC -fvisibility=hidden -MMD -MP $(if $(WERROR),-Werror)

# $(call sources,FOLDERS) lists the C files below them; $(call objects,SOURCES) names their objects.
sources = $(sort $(shell find $(1) -name '*.c'))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-builtin-rules

# Each part adds what it builds to PRODUCTS, and what only tests need to TEST_PRODUCTS.
include util/rules.mk
-include runtime/rules.mk
include test/rules.mk
include maint/rules.mk

.PHONY: all clean
all: $(PRODUCTS)

clean:
	rm -rf $(BUILD)

# PART_CFLAGS is set for single objects or folders, such as those that need a library's headers.
$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(LK_CPPFLAGS) $(CPPFLAGS) $(LK_CFLAGS) $(CFLAGS) $(PART_CFLAGS) -c $< -o $@

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
