#!/bin/sh
# The cases that need no counters.

# shellcheck source=tests/guest/helpers.sh
. /helpers.sh
# shellcheck source=tests/guest/cases/slurm.sh
. /cases/slurm.sh
# shellcheck source=tests/guest/cases/cpusets.sh
. /cases/cpusets.sh
# Last, since lockdown cannot be lifted.
# shellcheck source=tests/guest/cases/driver.sh
. /cases/driver.sh

echo finished
