# libdw is loaded when first needed, so only its headers and its folder are used here.

$(call objects,$(call sources,util/lib/formats/spool/symbols)): $(CONFIG)/elfutils
ifneq ($(call found,elfutils),)
$(BUILD)/obj/util/lib/formats/spool/symbols/%.o: LIBRARY_CFLAGS += $(elfutils_cflags) \
	-DLK_LIBDW_SONAME='"$(elfutils_soname)"'
UTIL_LIBS += $(elfutils_run_paths)
else
$(BUILD)/obj/util/lib/formats/spool/symbols/%.o: LIBRARY_CFLAGS += -DLK_WITHOUT_LIBDW
endif
$(BUILD)/tidy/util/lib/formats/spool/symbols/%: TIDY_FLAGS += -DLK_LIBDW_SONAME='"$(elfutils_soname)"'
