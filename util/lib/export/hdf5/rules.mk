# Only lekha-to-h5 links HDF5.

$(eval $(call exporter,hdf5,lekha-to-h5))
