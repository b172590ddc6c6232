# libdeflate is optional: it decompresses Darshan logs several times as fast as zlib.

ifneq ($(call found,libdeflate),)
UTIL_CPPFLAGS += -DLK_HAS_LIBDEFLATE $(libdeflate_cflags)
UTIL_LIBS += $(libdeflate_libs)
endif
