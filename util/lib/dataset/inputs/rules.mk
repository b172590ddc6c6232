# libarchive is loaded when first needed, so only its headers and its folder are used here.

$(eval $(call library,libarchive,LIBARCHIVE,libarchive,-larchive,archive.h,archive_read_support_filter_all))
$(eval $(call part,libarchive,$(addprefix util/lib/dataset/inputs/,archive.c libarchive.c),util/lib/dataset/inputs/absent.c))
ifneq ($(call found,libarchive),)
UTIL_LIBS += $(call run_paths,$(libarchive_libs))
else
$(call left_out,libarchive,archives and compressed files must be unpacked first,libarchive-dev)
endif
