! Annotations for Fortran. Compile this file with the program, and link with -llekha.
! <lekha/lekha.h> explains the calls. Trailing blanks are no part of a text.
module lekha
    use, intrinsic :: iso_c_binding, only: c_char, c_double, c_float, c_int, c_int32_t, c_int64_t, c_null_char
    implicit none
    private
    public :: lekha_region_begin, lekha_region_end, lekha_region_define, lekha_counter, lekha_counter_define
    public :: lekha_frame, lekha_comment, lekha_is_recording, lekha_region_current, lekha_work_for

    integer, parameter, public :: LEKHA_ABSOLUTE = 0, LEKHA_RUNNING_TOTAL = 1

    ! One byte more than the longest name, so that a longer one is seen to be so; and the NUL.
    integer, parameter :: room = 1025

    interface lekha_counter
        module procedure counter_double, counter_float, counter_int32, counter_int64
    end interface

    interface
        subroutine c_region_begin(name) bind(c, name='lekha_region_begin')
            import
            character(kind=c_char), intent(in) :: name(*)
        end subroutine
        subroutine c_region_end(name) bind(c, name='lekha_region_end')
            import
            character(kind=c_char), intent(in) :: name(*)
        end subroutine
        subroutine c_region_define(name, group, file, line) bind(c, name='lekha_region_define')
            import
            character(kind=c_char), intent(in) :: name(*), group(*), file(*)
            integer(c_int), value :: line
        end subroutine
        subroutine c_counter(name, amount) bind(c, name='lekha_counter')
            import
            character(kind=c_char), intent(in) :: name(*)
            real(c_double), value :: amount
        end subroutine
        subroutine c_counter_define(name, group, unit, kind) bind(c, name='lekha_counter_define')
            import
            character(kind=c_char), intent(in) :: name(*), group(*), unit(*)
            integer(c_int), value :: kind
        end subroutine
        subroutine c_comment(text) bind(c, name='lekha_comment')
            import
            character(kind=c_char), intent(in) :: text(*)
        end subroutine
        subroutine lekha_frame() bind(c, name='lekha_frame')
        end subroutine
        integer(c_int64_t) function lekha_region_current() bind(c, name='lekha_region_current')
            import
        end function
        subroutine lekha_work_for(region) bind(c, name='lekha_work_for')
            import
            integer(c_int64_t), value :: region
        end subroutine
        integer(c_int) function c_is_recording() bind(c, name='lekha_is_recording')
            import
        end function
    end interface

contains

    ! Every procedure is recursive, which keeps its variables on the stack and so apart for each thread.
    recursive subroutine to_c(text, copy)
        character(*), intent(in), optional :: text
        character(room, c_char), intent(out) :: copy
        integer :: length
        length = 0
        if (present(text)) then
            length = min(len_trim(text), room - 1)
            copy(:length) = text(:length)
        end if
        copy(length + 1:length + 1) = c_null_char
    end subroutine

    recursive logical function lekha_is_recording()
        lekha_is_recording = c_is_recording() /= 0
    end function

    recursive subroutine lekha_region_begin(name)
        character(*), intent(in) :: name
        character(room, c_char) :: c_name
        if (c_is_recording() == 0) return
        call to_c(name, c_name)
        call c_region_begin(c_name)
    end subroutine

    recursive subroutine lekha_region_end(name)
        character(*), intent(in) :: name
        character(room, c_char) :: c_name
        if (c_is_recording() == 0) return
        call to_c(name, c_name)
        call c_region_end(c_name)
    end subroutine

    recursive subroutine lekha_region_define(name, group, file, line)
        character(*), intent(in) :: name
        character(*), intent(in), optional :: group, file
        integer, intent(in), optional :: line
        character(room, c_char) :: c_name, c_group, c_file
        integer(c_int) :: c_line
        c_line = 0
        if (present(line)) c_line = int(line, c_int)
        call to_c(name, c_name)
        call to_c(group, c_group)
        call to_c(file, c_file)
        call c_region_define(c_name, c_group, c_file, c_line)
    end subroutine

    recursive subroutine lekha_counter_define(name, group, unit, kind)
        character(*), intent(in) :: name
        character(*), intent(in), optional :: group, unit
        integer, intent(in), optional :: kind
        character(room, c_char) :: c_name, c_group, c_unit
        integer(c_int) :: c_kind
        c_kind = LEKHA_ABSOLUTE
        if (present(kind)) c_kind = int(kind, c_int)
        call to_c(name, c_name)
        call to_c(group, c_group)
        call to_c(unit, c_unit)
        call c_counter_define(c_name, c_group, c_unit, c_kind)
    end subroutine

    recursive subroutine lekha_comment(text)
        character(*), intent(in) :: text
        character(room, c_char) :: c_text
        call to_c(text, c_text)
        call c_comment(c_text)
    end subroutine

    recursive subroutine counter_double(name, amount)
        character(*), intent(in) :: name
        real(c_double), intent(in) :: amount
        character(room, c_char) :: c_name
        if (c_is_recording() == 0) return
        call to_c(name, c_name)
        call c_counter(c_name, amount)
    end subroutine

    recursive subroutine counter_float(name, amount)
        character(*), intent(in) :: name
        real(c_float), intent(in) :: amount
        call counter_double(name, real(amount, c_double))
    end subroutine

    recursive subroutine counter_int32(name, amount)
        character(*), intent(in) :: name
        integer(c_int32_t), intent(in) :: amount
        call counter_double(name, real(amount, c_double))
    end subroutine

    recursive subroutine counter_int64(name, amount)
        character(*), intent(in) :: name
        integer(c_int64_t), intent(in) :: amount
        call counter_double(name, real(amount, c_double))
    end subroutine
end module
