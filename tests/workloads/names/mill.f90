module mill
contains
  subroutine grind(turns, total)
    integer, volatile :: total
    integer :: turns, i
    do i = 1, turns
      total = ieor(total, i)
    end do
  end subroutine
end module

program main
  use mill
  integer, volatile :: total = 0
  call grind(100000000, total)
end program
