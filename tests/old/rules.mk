.PHONY: test-old-compiler
test-old-compiler: all sim ## build with gcc 8 against glibc 2.28, and run that marker runtime
	+@MAKE="$(MAKE)" PYTEST="$(PYTEST)" PKG_CONFIG="$(PKG_CONFIG)" tests/old/run.sh "$(abspath $(B))"
