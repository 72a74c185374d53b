! Every subroutine of `use likwid`, and the reading half of `use pmugate_marker`.
program both
  use, intrinsic :: iso_c_binding
  use likwid
  use pmugate_marker
  implicit none

  character(20) :: padded = "two words"
  character(500) :: command
  double precision :: events(8), seconds
  integer :: n, calls, round
  type(c_ptr) :: region
  type(pmg_region_totals) :: totals

  call get_command_argument(1, command)
  call likwid_markerInit()
  call likwid_markerThreadInit()
  call likwid_markerRegisterRegion(padded)
  do round = 1, 3
    call likwid_markerStartRegion(padded)
    call execute_command_line(command)
    call likwid_markerStopRegion("two words")
    if (round == 1) call likwid_markerResetRegion(padded)
  end do
  n = 8
  call likwid_markerGetRegion(padded, n, events, seconds, calls)
  print '(3(i0, 1x))', n, calls, nint(events(1))

  call pmg_region_get(padded, region)
  n = pmg_region_read(region, totals, events, 8_c_size_t)
  print '(3(i0, 1x))', n, totals%calls, nint(events(1))

  call likwid_markerNextGroup()
  call likwid_markerWriteFile("results")
  call likwid_markerClose()
end program both
