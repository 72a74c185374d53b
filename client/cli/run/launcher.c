#include "client/cli/run/launcher.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arch/unit.h"

/* Slurm numbers its batch, extern and interactive steps above this. */
#define SLURM_LAST_NORMAL_STEP 0xfffffff0ULL
#define MAX_DIGITS 9

static const char *text_of(const char *variable)
{
	const char *value = variable ? getenv(variable) : NULL;

	return value && *value ? value : NULL;
}

static long number_of(const char *variable)
{
	const char *text = text_of(variable);

	if (!text || strlen(text) > MAX_DIGITS || text[strspn(text, "0123456789")])
		return -1;
	return strtol(text, NULL, 10);
}

/* SLURM_PROCID would not do: a batch script has it too. `srun --pty` starts a shell. */
static bool in_slurm_step(void)
{
	const char *step = text_of("SLURM_STEP_ID");

	return step && strtoull(step, NULL, 10) <= SLURM_LAST_NORMAL_STEP &&
	       !text_of("SLURM_PTY_PORT");
}

/*
 * The first that applies is ours. Slurm comes late, since an mpirun inside a job starts its
 * helpers with srun, and the ranks inherit a SLURM_PROCID that numbers those.
 */
static const struct launcher {
	const char *rank, *local_rank, *size;
	const char *launch;    /* the same in all ranks, and another the next time */
	bool (*applies)(void); /* by default, if @rank is set */
} launchers[] = {
	{ "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_SIZE",
	  "PMIX_NAMESPACE" },
	{ "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_SIZE", "MPIRUN_ID" },
	/* HPE Cray */
	{ "PALS_RANKID", "PALS_LOCAL_RANKID", NULL, "PALS_APID" },
	/* MPICH, Intel MPI and srun --mpi=pmi2. Only Intel MPI names its launch. */
	{ "PMI_RANK", "MPI_LOCALRANKID", "PMI_SIZE", "I_MPI_HYDRA_UUID" },
	/* srun --mpi=pmix, among others */
	{ "PMIX_RANK", NULL, NULL, "PMIX_NAMESPACE" },
	{ "SLURM_PROCID", "SLURM_LOCALID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_ID", in_slurm_step },
};

static const struct launcher *const slurm = &launchers[PMG_COUNT(launchers) - 1];

static const struct launcher *find_launcher(void)
{
	static const struct launcher none;

	for (const struct launcher *l = launchers; l < launchers + PMG_COUNT(launchers); l++)
		if (l->applies ? l->applies() : text_of(l->rank) != NULL)
			return l;
	return &none;
}

bool launcher_started_us(void)
{
	return find_launcher()->rank != NULL;
}

long launcher_rank(void)
{
	return number_of(find_launcher()->rank);
}

/* srun sets PMI_RANK or PMIX_RANK too, but tells the rest in its own words. */
static const struct launcher *find_details(void)
{
	const struct launcher *launcher = find_launcher();

	if (!text_of(launcher->local_rank) && in_slurm_step() &&
	    number_of(slurm->rank) == number_of(launcher->rank))
		return slurm;
	return launcher;
}

long launcher_local_rank(void)
{
	return number_of(find_details()->local_rank);
}

long launcher_size(void)
{
	long size = number_of(find_launcher()->size);

	return size >= 0 ? size : number_of(find_details()->size);
}

const char *launcher_job(void)
{
	static const char *const variables[] = {
		"SLURM_JOB_ID", "PBS_JOBID",	  "LSB_JOBID",
		"PALS_APID",	"PMIX_NAMESPACE", /* Open MPI's mpirun */
	};

	for (size_t i = 0; i < PMG_COUNT(variables); i++)
		if (text_of(variables[i]))
			return text_of(variables[i]);
	return NULL;
}

static const char *find_launch(void)
{
	const char *launch = text_of(find_details()->launch) ?: text_of("PMIX_NAMESPACE");

	/* Inside a job, MPICH starts its helpers with one srun, whose step the ranks inherit. */
	if (!launch && in_slurm_step())
		return text_of(slurm->launch);
	return launch == launcher_job() ? NULL : launch;
}

const char *launcher_step(void)
{
	static char step[256];
	const char *launch = find_launch();
	long restarts = number_of("SLURM_RESTART_COUNT");

	if (restarts <= 0)
		return launch;
	/* A job that Slurm has requeued keeps its id, and may use a step's number again. */
	snprintf(step, sizeof(step), "restart%ld%s%s", restarts, launch ? "." : "", launch ?: "");
	return step;
}
