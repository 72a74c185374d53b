/* What MPI and Slurm launchers tell a process through its environment. */
#pragma once

#include <stdbool.h>

/* Whether we are a rank of a parallel job. A batch script or a shell in an allocation is not. */
bool launcher_started_us(void);
