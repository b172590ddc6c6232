# libarchive is loaded when first needed, so only its headers, its folder and its soname are used here.

$(eval $(call part,libarchive,util/lib/dataset/inputs/archive.c,util/lib/dataset/inputs/absent.c))
ifneq ($(call found,libarchive),)
libarchive_cflags += -DLK_LIBARCHIVE_SONAME=\"$(libarchive_soname)\"
UTIL_LIBS += $(libarchive_run_paths)
endif
