# libdw is loaded when first needed, so only its headers are used here.

ifneq ($(shell pkg-config --exists libdw && echo found),found)
$(info No headers of libdw were found: call sites will be shown as object and offset.)
$(BUILD)/obj/util/lib/read/symbols/%.o: PART_CFLAGS += -DLK_WITHOUT_LIBDW
endif
