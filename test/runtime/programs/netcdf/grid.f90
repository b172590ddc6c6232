! Writes and reads a variable of 4 x 6 doubles with netCDF.
program grid
  use netcdf
  implicit none
  integer :: file, x, y, variable
  real(8) :: values(4, 6) = 1

  call check(nf90_create("f.nc", nf90_clobber, file))
  call check(nf90_def_dim(file, "x", 4, x))
  call check(nf90_def_dim(file, "y", 6, y))
  call check(nf90_def_var(file, "grid", nf90_double, [x, y], variable))
  call check(nf90_enddef(file))
  call check(nf90_put_var(file, variable, values))
  call check(nf90_get_var(file, variable, values(:, 1), start=[1, 2], count=[4, 1]))
  call check(nf90_close(file))
contains
  subroutine check(status)
    integer, intent(in) :: status
    if (status /= nf90_noerr) error stop
  end subroutine
end program
