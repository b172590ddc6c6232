# Only lekha-to-otf2 links OTF2.

$(eval $(call exporter,otf2,lekha-to-otf2))
