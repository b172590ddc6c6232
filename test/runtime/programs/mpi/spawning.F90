! Spawns itself once by each function. Every process makes one barrier with its parent or its children.
program spawning
#if BINDING == 8
  use mpi_f08
  implicit none
  type(MPI_Comm) :: other
#else
  use mpi
  implicit none
  integer :: other
#endif
  integer :: error
  character(len=1000) :: command(1)

  call MPI_Init(error)
  call MPI_Comm_get_parent(other, error)
  if (other == MPI_COMM_NULL) then
    call get_command_argument(0, command(1))
    call MPI_Comm_spawn(command(1), MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, other, &
                        MPI_ERRCODES_IGNORE, error)
    call MPI_Barrier(other, error)
    call MPI_Comm_disconnect(other, error)
    call MPI_Comm_spawn_multiple(1, command, MPI_ARGVS_NULL, [1], [MPI_INFO_NULL], 0, MPI_COMM_WORLD, other, &
                                 MPI_ERRCODES_IGNORE, error)
  end if
  call MPI_Barrier(other, error)
  call MPI_Comm_disconnect(other, error)
  call MPI_Finalize(error)
end program
