# libarchive is loaded when first needed, so only its headers and its folder are used here.

$(eval $(call part,libarchive,$(addprefix util/lib/dataset/inputs/,archive.c libarchive.c),util/lib/dataset/inputs/absent.c))
ifneq ($(call found,libarchive),)
UTIL_LIBS += $(libarchive_run_paths)
endif
