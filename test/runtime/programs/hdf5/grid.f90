program grid
  use hdf5
  implicit none
  integer(hid_t) :: file, space, dataset
  integer(hsize_t) :: sizes(2) = [4, 6]
  double precision :: values(4, 6) = 1
  integer :: error

  call h5open_f(error)
  call h5fcreate_f("f.h5", H5F_ACC_TRUNC_F, file, error)
  call h5screate_simple_f(2, sizes, space, error)
  call h5dcreate_f(file, "grid", H5T_NATIVE_DOUBLE, space, dataset, error)
  call h5dwrite_f(dataset, H5T_NATIVE_DOUBLE, values, sizes, error)
  call h5dread_f(dataset, H5T_NATIVE_DOUBLE, values, sizes, error)
  if (error /= 0) stop 1
  call h5dclose_f(dataset, error)
  call h5fclose_f(file, error)
  call h5close_f(error)
end program
