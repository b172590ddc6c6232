# Only lekha-to-otf2 links OTF2, of version 3 or later.

OTF2_ROOT := $(or $(OTF2_ROOT),$(call root_of,otf2-config))
$(eval $(call library,otf2,OTF2,otf2,-lotf2,otf2/otf2.h,OTF2_GlobalDefWriter_WriteInterComm))
$(eval $(call exporter,otf2,lekha-to-otf2,libopen-trace-format2-dev))
