# Only lekha-to-otf links OTF. It has otfconfig in place of a pkg-config file.

ifndef OTF_ROOT
OTF_CFLAGS ?= $(shell otfconfig --includes 2>/dev/null)
OTF_LIBS ?= $(shell otfconfig --libs 2>/dev/null)
endif
$(eval $(call library,otf,OTF,,-lopen-trace-format -lz,otf.h,OTF_Writer_open))
$(eval $(call exporter,otf,lekha-to-otf,libopen-trace-format-dev))
$(BUILD)/tidy/test/%: TIDY_FLAGS += $(otf_cflags)
