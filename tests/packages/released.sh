#!/bin/sh
# released.sh COMMIT FOLDER: leaves there the packages of that commit of ours, and its simulator.
set -eu

source=$2.source
rm -rf "$2" "$source"
mkdir -p "$source/kept"
git archive "$1" | tar -x -C "$source"
make -s -C "$source" -j"$(nproc)" CFLAGS=-O1 build/tests/pmusim build/tests/pmugate-accessd-sim
make -s -C "$source" deb
cp "$source"/build/dist/pmugate_*.deb "$source"/build/dist/pmugate-accessd_*.deb \
	"$source/build/tests/pmusim" "$source/build/tests/pmugate-accessd-sim" "$source/kept"
mv "$source/kept" "$2"
rm -rf "$source"
