# html.c embeds the page's markup, style and script. The script is these files in a row, of which main.js runs them.
PAGE_SCRIPTS := $(addprefix util/lib/export/html/page/,$(addsuffix .js, \
	units elements plot tables overview workflow maps bars frames main))

$(BUILD)/obj/page.js: $(PAGE_SCRIPTS)
	@mkdir -p $(@D)
	cat $^ >$@

$(BUILD)/obj/util/lib/export/html/html.o: $(BUILD)/obj/page.js $(addprefix util/lib/export/html/page/,head.html style.css)
$(BUILD)/obj/util/lib/export/html/html.o: PART_CFLAGS := -Wa,-I$(BUILD)/obj,-Iutil/lib/export/html/page
