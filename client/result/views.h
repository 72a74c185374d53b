/* A result as pmugate.h shows it. */
#pragma once

struct pmg_views;

/* NULL is harmless. */
void pmg_views_free(struct pmg_views *views);
