! Marker regions for Fortran; see pmugate-marker.h. Trailing blanks of a name are dropped.
! The module holds interfaces alone, so its object file need not be linked.
module pmugate_marker
  use, intrinsic :: iso_c_binding, only: c_double, c_int, c_int64_t, c_ptr, c_size_t
  implicit none

  type, bind(C) :: pmg_region_totals
    integer(c_int64_t) :: calls, migrated, preempted
    real(c_double) :: seconds
    integer(c_int64_t) :: reserved(4)
  end type

  interface
    subroutine pmg_begin(name)
      character(*), intent(in) :: name
    end subroutine

    subroutine pmg_end(name)
      character(*), intent(in) :: name
    end subroutine

    ! A handle saves the look-up. It serves every thread, for good.
    subroutine pmg_region_get(name, region)
      import
      character(*), intent(in) :: name
      type(c_ptr), intent(out) :: region
    end subroutine

    subroutine pmg_region_begin(region) bind(C)
      import
      type(c_ptr), value :: region
    end subroutine

    subroutine pmg_region_end(region) bind(C)
      import
      type(c_ptr), value :: region
    end subroutine

    subroutine pmg_region_prepare(region) bind(C)
      import
      type(c_ptr), value :: region
    end subroutine

    subroutine pmg_region_reset(region) bind(C)
      import
      type(c_ptr), value :: region
    end subroutine

    subroutine pmg_marker_next_group() bind(C)
    end subroutine

    ! Fills up to n values. Gives the number of events, or a negative errno.
    integer(c_int) function pmg_region_read(region, totals, values, n) bind(C)
      import
      type(c_ptr), value :: region
      type(pmg_region_totals), intent(out) :: totals
      real(c_double) :: values(*)
      integer(c_size_t), value :: n
    end function
  end interface
end module pmugate_marker
