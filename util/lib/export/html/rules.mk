# html.c embeds the page's markup, style and script. The script is the files of page/ in a row: first those whose
# constants the others use as they load, and last main.js, which runs them.
PAGE := util/lib/export/html/page
PAGE_BASE := $(addprefix $(PAGE)/,units.js elements.js colours.js)
PAGE_SCRIPTS := $(PAGE_BASE) $(filter-out $(PAGE_BASE) $(PAGE)/main.js,$(sort $(wildcard $(PAGE)/*.js))) $(PAGE)/main.js

$(BUILD)/obj/page.js: $(addprefix util/lib/export/html/vendor/dagre/,dagre.min.js.LEGAL.txt dagre.min.js) $(PAGE_SCRIPTS)
$(BUILD)/obj/page.css: $(PAGE)/style.css $(filter-out $(PAGE)/style.css,$(sort $(wildcard $(PAGE)/*.css)))
$(BUILD)/obj/page.js $(BUILD)/obj/page.css:
	@mkdir -p $(@D)
	cat $^ >$@

$(BUILD)/obj/util/lib/export/html/html.o: $(BUILD)/obj/page.js $(BUILD)/obj/page.css $(PAGE)/head.html
$(BUILD)/obj/util/lib/export/html/html.o: PART_CFLAGS := -Wa,-I$(BUILD)/obj,-I$(PAGE)
# ccache does not see the files that the assembler includes, and would give an object with an earlier script.
$(BUILD)/obj/util/lib/export/html/html.o: export CCACHE_DISABLE := 1
