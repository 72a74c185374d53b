/* What MPI and Slurm launchers tell a process through its environment. */
#pragma once

#include <stdbool.h>

/* Whether we are a rank of a parallel job. A batch script or a shell in an allocation is not. */
bool launcher_started_us(void);

/* These are -1 outside a rank, and where the launcher does not tell. */
long launcher_rank(void);
long launcher_local_rank(void); /* among the ranks of this node */
long launcher_size(void);	/* the number of ranks */

/* The batch system's id of the job, or else the launcher's, or NULL. It may hold any bytes. */
const char *launcher_job(void);
/* What tells the launches of one job apart, or NULL. */
const char *launcher_step(void);
