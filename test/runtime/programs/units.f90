program units
    implicit none
    character(len=9) :: line
    integer :: i
    open (10, file='in', action='read')
    open (11, file='out', form='unformatted')
    do i = 1, 100
        read (10, '(a)') line
        write (11) line
    end do
    write (*, '(a)') line
end program units
