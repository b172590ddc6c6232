# An index is an SQLite file. Only the commands that read tables link SQLite, and so does the public library.

$(eval $(call part,sqlite,util/lib/database/index/% util/lib/database/sql/% util/lib/database/archive/% \
	util/lib/export/query_result.c,util/lib/database/index/absent.c))
$(addprefix $(BUILD)/bin/lekha-,index query report diff to-csv to-json to-h5): COMMAND_LIBS += $(sqlite_libs)
ifeq ($(call found,sqlite),)
COMMANDS := $(filter-out lekha-index lekha-query,$(COMMANDS))
endif
