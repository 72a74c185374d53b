#!/bin/sh
# Builds the product as RHEL 8 would, with gcc 8 against glibc 2.28 and Linux 4.18's headers.
# Then the marker tests run with that marker runtime in the place of this machine's.
set -eu

build=$1
old=$build/old
cc=$old/toolchain/bin/x86_64-conda-linux-gnu-gcc

if [ ! -x "$cc" ]; then
	if ! command -v micromamba >/dev/null; then
		echo "test-old-compiler: skipped, since there is no micromamba to fetch gcc 8 with"
		exit 0
	fi
	# With its own root, the package cache is under build/ too.
	micromamba create --yes --quiet --root-prefix "$old/cache" --prefix "$old/toolchain" \
		--override-channels --channel conda-forge gcc_linux-64=8 sysroot_linux-64=2.28
	rm -rf "$old/cache"
fi
printf '#include <features.h>\n#if __GNUC__ != 8 || __GLIBC_MINOR__ != 28\n#error\n#endif\n' |
	"$cc" -fsyntax-only -x c -

# The other libraries are this machine's. They are linked in one by one, so that nothing of the
# newer glibc comes with them.
borrow() {
	package=$1 library=$2
	shift 2
	ln -sf "$($PKG_CONFIG --variable=libdir "$package")/$library" "$old/borrowed/"
	for header; do
		ln -sfn "$($PKG_CONFIG --variable=includedir "$package")/$header" "$old/borrowed/$header"
	done
}
mkdir -p "$old/borrowed/sys"
borrow jansson libjansson.so jansson.h jansson_config.h
borrow inih libinih.so ini.h
borrow libcap libcap.so sys/capability.h
borrow libseccomp libseccomp.so seccomp.h seccomp-syscalls.h
borrow libpci libpci.so pci
[ ! -d /usr/include/perfmon ] || ln -sfn /usr/include/perfmon "$old/borrowed/perfmon"

$MAKE B="$old/build" CC="$cc" CFLAGS=-O1 WERROR=1 SANITIZE= GFORTRAN=none HELP_FROM="$build" \
	CPPFLAGS="-isystem $old/borrowed" LDFLAGS="-L$old/borrowed -Wl,--allow-shlib-undefined" all

rm -rf "$old/mixed"
mkdir "$old/mixed"
cp -a "$build/bin" "$build/sbin" "$build/lib" "$build/share" "$old/mixed/"
ln -s "$build/tests" "$old/mixed/tests"
cp "$old/build/lib/libpmugate-marker.so.1" "$old/mixed/lib/"
PMUGATE_BUILD=$old/mixed $PYTEST tests/system/test_markers.py
