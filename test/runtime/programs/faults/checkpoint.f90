! Writes an array in the form that its argument names, and prints the seconds that this took.
program checkpoint
  implicit none
  real(8) :: u(512, 1200)
  character(16) :: form
  integer :: i, unit
  integer(8) :: start, finish, rate
  call get_command_argument(1, form)
  call random_number(u)
  call system_clock(start, rate)
  select case (form)
  case ('formatted')
    open(newunit=unit, file='state')
    write(unit, '(4es24.16)') u
  case ('listed')
    open(newunit=unit, file='state')
    do i = 1, size(u, 2) * 64
      write(unit, *) u(1:4, mod(i, size(u, 2)) + 1)
    end do
  case ('direct')
    open(newunit=unit, file='state', access='direct', recl=4096)
    do i = size(u, 2), 1, -1
      write(unit, rec=i) u(:, i)
    end do
  case default
    open(newunit=unit, file='state', access='stream')
    do i = 1, size(u, 2)
      write(unit) u(:, i)
      if (form == 'flushed') flush(unit)
    end do
  end select
  close(unit)
  call system_clock(finish)
  print *, real(finish - start) / real(rate)
end program
