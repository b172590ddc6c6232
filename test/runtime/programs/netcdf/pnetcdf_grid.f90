! Each rank writes a column of 4 doubles with PnetCDF, and reads it back without blocking.
program pnetcdf_grid
  use mpi
  use pnetcdf
  implicit none
  integer :: file, dimensions(2), variable, rank, error, requests(1), statuses(1)
  integer(MPI_OFFSET_KIND) :: start(2), count(2) = [4, 1]
  real(8) :: values(4) = 1

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  start = [1, rank + 1]
  call check(nfmpi_create(MPI_COMM_WORLD, "f.nc", NF_CLOBBER, MPI_INFO_NULL, file))
  call check(nfmpi_def_dim(file, "x", 4_MPI_OFFSET_KIND, dimensions(1)))
  call check(nfmpi_def_dim(file, "y", 2_MPI_OFFSET_KIND, dimensions(2)))
  call check(nfmpi_def_var(file, "grid", NF_DOUBLE, 2, dimensions, variable))
  call check(nfmpi_enddef(file))
  call check(nfmpi_put_vara_double_all(file, variable, start, count, values))
  call check(nfmpi_iget_vara_double(file, variable, start, count, values, requests(1)))
  call check(nfmpi_wait_all(file, 1, requests, statuses))
  call check(nfmpi_close(file))
  call MPI_Finalize(error)
contains
  subroutine check(status)
    integer, intent(in) :: status
    if (status /= NF_NOERR) error stop
  end subroutine
end program
