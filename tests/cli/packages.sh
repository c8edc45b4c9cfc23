#!/bin/bash
# The source archive holds the tree, and the Debian package a program that works.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"

cpack --config "$PROXFIT_BUILD_DIR/CPackSourceConfig.cmake" -B source >/dev/null
tar -tzf source/proxfit-*.tar.gz | cut -d/ -f2- >listed.txt
expect_match '^src/cli/main.c$' listed.txt
expect_match '^scripts/spack/package.py$' listed.txt
expect_equal "$(grep -Ec '^(build|\.git(/|$))' listed.txt || true)" 0

hash dpkg-shlibdeps file 2>/dev/null || skip "a Debian package needs dpkg-dev and file"
ldd "$PROXFIT" | awk '/libmpi\.|libhdf5|blas/ { print $3 }' | xargs realpath |
    xargs dpkg --search &>/dev/null || skip "the MPI, HDF5 or BLAS in use is not Debian's"
cpack --config "$PROXFIT_BUILD_DIR/CPackConfig.cmake" -B binary >/dev/null
dpkg-deb --field binary/proxfit_*.deb Depends >depends.txt
expect_match 'libhdf5.*libopenmpi' depends.txt
dpkg-deb --extract binary/proxfit_*.deb root
fits_under_mpirun "$SCRATCH/root/usr/bin/proxfit"
