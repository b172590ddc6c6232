# libdw is loaded when first needed, so only its headers and its folder are used here.

$(call objects,$(call sources,util/lib/formats/spool/symbols)): $(CONFIG)/elfutils
ifneq ($(call found,elfutils),)
$(BUILD)/obj/util/lib/formats/spool/symbols/%.o: LIBRARY_CFLAGS += $(elfutils_cflags)
UTIL_LIBS += $(elfutils_run_paths)
else
$(BUILD)/obj/util/lib/formats/spool/symbols/%.o: LIBRARY_CFLAGS += -DLK_WITHOUT_LIBDW
endif
