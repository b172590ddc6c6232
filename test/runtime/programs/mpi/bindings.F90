! One program for the three Fortran bindings; BINDING picks one. It stops with 7 if a result is wrong.
program bindings
#if BINDING == 8
    use mpi_f08
#elif BINDING == 90
    use mpi
#endif
    implicit none
#if BINDING == 77
    include 'mpif.h'
#endif
#if BINDING == 8
    type(MPI_Request) :: requests(2)
#else
    integer :: requests(2)
#endif
    integer :: ierr, rank, total(1), round, out(10), in(50)

    ierr = 2001
    call MPI_Init(ierr)
    call check()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
    total = rank
    out = rank
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierr) ! the reduction
    call check()
    print '(i0)', total
    do round = 1, 5
        call MPI_Irecv(in, 50, MPI_INTEGER, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, requests(1), ierr) ! the receive
        call check()
        call MPI_Isend(out, 10, MPI_INTEGER, mod(rank + 1, 3), 0, MPI_COMM_WORLD, requests(2), ierr) ! the send
        call check()
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierr) ! the wait
        call check()
        call MPI_Barrier(MPI_COMM_WORLD, ierr) ! the first barrier
        call check()
        call MPI_Barrier(MPI_COMM_WORLD, ierr) ! the second barrier
        call check()
    end do
    call MPI_Finalize(ierr)
    call check()
contains
    subroutine check()
        if (ierr /= 0) stop 7
        ierr = 2001
    end subroutine
end program
