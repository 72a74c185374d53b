.PHONY: test-peers
test-peers: all sim ## compare with LIKWID, PCM and hwloc on the mounted simulator
	PMUGATE_BUILD=$(abspath $(B)) $(PYTEST) tests/peers $(PYTEST_FLAGS)
