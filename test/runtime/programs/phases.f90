program phases
    use lekha
    implicit none
    character(20) :: padded = 'solve'
    integer :: step
    call lekha_region_define('solve', group='numerics', file='phases.f90', line=9)
    call lekha_counter_define('cells', unit='cells', kind=LEKHA_RUNNING_TOTAL)
    do step = 1, 3
        call lekha_region_begin(padded)
        call lekha_counter('cells', step * 10)
        call lekha_counter('residual', 0.5d0**step)
        call lekha_region_end('solve')
        call lekha_frame()
    end do
    if (lekha_is_recording()) call lekha_comment('converged')
end program
