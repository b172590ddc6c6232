! The case two_write of files.c. BINDING is 77, 90 or 2008.
program two_write
#if BINDING == 2008
  use mpi_f08
#elif BINDING == 90
  use mpi
#endif
  implicit none
#if BINDING == 77
  include 'mpif.h'
#endif
#if BINDING == 2008
  type(MPI_File) :: file
#else
  integer :: file
#endif
  integer :: rank, ierr, buffer(25) = 0
  integer(kind=MPI_OFFSET_KIND) :: offset
  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  call MPI_File_open(MPI_COMM_WORLD, 'out', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file, ierr)
  offset = 1000 + 100 * rank
  call MPI_File_write_at(file, offset, buffer, 25, MPI_INTEGER, MPI_STATUS_IGNORE, ierr)
  call MPI_File_write_ordered(file, buffer, 25, MPI_INTEGER, MPI_STATUS_IGNORE, ierr)
  call MPI_File_close(file, ierr)
  call MPI_Finalize(ierr)
end program
