# The workflow layout reads its -w file with Jansson.

$(eval $(call part,jansson,util/lib/export/workflow/%,util/lib/export/workflow/absent.c))
$(BUILD)/bin/lekha-to-json: COMMAND_LIBS += $(jansson_libs)
