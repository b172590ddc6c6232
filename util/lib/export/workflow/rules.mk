# The workflow layout reads its -w file with Jansson, of version 2.14 or later.

$(eval $(call library,jansson,JANSSON,jansson,-ljansson,jansson.h,json_object_getn))
$(eval $(call part,jansson,util/lib/export/workflow/%,util/lib/export/workflow/absent.c))
ifneq ($(call found,jansson),)
$(BUILD)/bin/lekha-to-json: COMMAND_LIBS += $(jansson_libs)
else
$(call left_out,jansson,lekha-to-json has no --layout workflow,libjansson-dev)
endif
