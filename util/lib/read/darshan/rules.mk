# libdeflate unpacks the intact streams of a Darshan log several times as fast as zlib, which stays for the rest.

ifeq ($(shell pkg-config --exists libdeflate && echo yes),yes)
UTIL_CPPFLAGS += -DLK_HAS_LIBDEFLATE $(shell pkg-config --cflags libdeflate)
UTIL_LIBS += $(shell pkg-config --libs libdeflate)
else
$(info libdeflate was not found, so Darshan logs are read more slowly)
endif
