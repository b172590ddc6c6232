# The reader of Python's frames needs no headers: layout.c knows each version's structs.

$(RUNTIME): $(call objects,$(call sources,runtime/modules/python))

$(BUILD)/tidy/test/runtime/programs/embedding.c.ok: TIDY_FLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags python3-embed))
$(BUILD)/tidy/test/runtime/programs/false_python.c.ok: TIDY_FLAGS = -DMINOR=12
