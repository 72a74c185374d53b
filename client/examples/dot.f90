! Regions in Fortran, by name and by handle.
!
!   gfortran -O2 dot.f90 -o dot $(pkg-config --cflags --libs pmugate-marker)
!   pmugate stat -m -C 0 -g FLOPS_DP -- ./dot
program dot
  use, intrinsic :: iso_c_binding, only: c_ptr
  use pmugate_marker
  implicit none

  double precision, allocatable :: a(:), b(:)
  double precision :: total
  type(c_ptr) :: region
  integer :: round

  allocate (a(100000), b(100000))
  call pmg_begin("fill")
  a = 1
  b = 2
  call pmg_end("fill")

  call pmg_region_get("dot", region)
  total = 0
  do round = 1, 10
    call pmg_region_begin(region)
    total = total + dot_product(a, b)
    call pmg_region_end(region)
  end do
  print '(i0)', nint(total)
  deallocate (a, b)
end program dot
