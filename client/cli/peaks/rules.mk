# The kernels are timed, so their code must not depend on the builder's flags.
$(call objects,client/cli/peaks/kernels.c): ALL_CFLAGS += -O2 -ffp-contract=fast -fno-sanitize=all
