# libdeflate unpacks the intact streams of a Darshan log several times as fast as zlib, which stays for the rest.

ifneq ($(call found,libdeflate),)
UTIL_CPPFLAGS += -DLK_HAS_LIBDEFLATE $(libdeflate_cflags)
UTIL_LIBS += $(libdeflate_libs)
endif
