# libarchive is loaded when first needed, so only its headers are used here.

UTIL_LIBS += -ldl -pthread
