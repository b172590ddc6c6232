! The nanoseconds that one MPI call takes through the Fortran binding, in the quickest of many batches.
program mpicost
    use mpi
    implicit none
    integer :: ierr, batch, i, request
    double precision :: out = 1, in, start, best = 1
    call MPI_Init(ierr)
    do batch = 1, 100
        start = MPI_Wtime()
        do i = 1, 200
            call MPI_Irecv(in, 1, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_WORLD, request, ierr)
            call MPI_Send(out, 1, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_WORLD, ierr)
            call MPI_Wait(request, MPI_STATUS_IGNORE, ierr)
        end do
        best = min(best, MPI_Wtime() - start)
    end do
    print '(f0.1)', best * 1d9 / 600
    call MPI_Finalize(ierr)
end program
