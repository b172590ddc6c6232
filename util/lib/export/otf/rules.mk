# Only lekha-to-otf links OTF.

$(eval $(call exporter,otf,lekha-to-otf))
$(BUILD)/tidy/test/%: TIDY_FLAGS += $(otf_cflags)
