# libdw is loaded when first needed, so only its headers and its folder are used here.

$(eval $(call library,elfutils,ELFUTILS,libdw,-ldw,elfutils/libdwfl.h,dwfl_module_addrinfo))
$(call objects,$(call sources,util/lib/formats/spool/symbols)): $(CONFIG)/elfutils
ifneq ($(call found,elfutils),)
$(BUILD)/obj/util/lib/formats/spool/symbols/%.o: LIBRARY_CFLAGS += $(elfutils_cflags)
UTIL_LIBS += $(call run_paths,$(elfutils_libs))
else
$(BUILD)/obj/util/lib/formats/spool/symbols/%.o: LIBRARY_CFLAGS += -DLK_WITHOUT_LIBDW
$(call left_out,elfutils,call sites and functions are shown as object and offset,libdw-dev)
endif
