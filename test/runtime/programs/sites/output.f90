! Output through the Fortran runtime, from a module.
module io
contains
  subroutine checkpoint(field)
    real(8), intent(in) :: field(:)
    open (10, file='field.dat', access='stream', form='unformatted') ! the open
    write (10) field ! the write
    close (10)
  end subroutine
end module

program run
  use io
  real(8), allocatable :: field(:)
  allocate (field(200000), source=1d0)
  call checkpoint(field) ! the checkpoint
  print *, size(field)
end program
