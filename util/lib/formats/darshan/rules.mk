# libdeflate unpacks the intact streams of a Darshan log several times as fast as zlib, which stays for the rest.

$(eval $(call library,libdeflate,LIBDEFLATE,libdeflate,-ldeflate,libdeflate.h,libdeflate_zlib_decompress_ex))
ifneq ($(call found,libdeflate),)
UTIL_CPPFLAGS += -DLK_HAS_LIBDEFLATE $(libdeflate_cflags)
UTIL_LIBS += $(libdeflate_libs)
else
$(call left_out,libdeflate,Darshan logs are read more slowly,libdeflate-dev)
endif
