#!/bin/bash
# An installed copy, moved after installing, serves the program and the docs' C examples.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"

cmake --install "$PROXFIT_BUILD_DIR" --prefix "$SCRATCH/first" >/dev/null
mv first prefix
prefix=$SCRATCH/prefix
fits_under_mpirun "$prefix/bin/proxfit"
expect_match '^.TH PROXFIT 1' prefix/share/man/man1/proxfit.1
expect_match '^complete ' prefix/share/bash-completion/completions/proxfit
[[ -x prefix/share/proxfit/slurm/job.sh ]] || fail "the job script is not installed"

library=$(find "$prefix" -name libproxfit.so)
nm --dynamic --defined-only "$library" | awk '{ print $3 }' | sort >exported.txt
grep -h '^PF_API' prefix/include/proxfit/*.h | grep -Eo 'pf_[a-z_]+\(' | tr -d '(' | sort >declared.txt
expect_same_file exported.txt declared.txt

export PKG_CONFIG_PATH=${library%/*}/pkgconfig
code_blocks c c-api.md >small.c
expect_equal "$(bash -ec "$(code_blocks sh c-api.md)")" 'y = 1.00 +2.00 a -1.00 b'

examples=$prefix/share/doc/proxfit/docs/examples
mpicc=$(sed -n 's/^MPI_C_COMPILER:[A-Z]*=//p' "$PROXFIT_BUILD_DIR/CMakeCache.txt")
cmake -S "$examples" -B found -DCMAKE_PREFIX_PATH="$prefix" -DMPI_C_COMPILER="$mpicc" >/dev/null
cmake --build found >/dev/null
read -ra flags < <(pkg-config --cflags --libs proxfit)
OMPI_CC=cc "$mpicc" "$examples/embed.c" -o embed "${flags[@]}" "-Wl,-rpath,${library%/*}"
for program in found/embed ./embed; do
    launch 3 "$program" >stdout
    expect_match '^slopes 3.0 and -2.0 ' stdout
    proxfit info embedded.h5 --json >info.json
    expect_json info.json '.rows == 1500 and .ranks == 3 and .cv.folds == 5'
done
