#!/bin/sh
# Numba reads only a cache that it can also write, and the image may be mounted read-only.
set -e
mkdir -p "$NUMBA_CACHE_DIR"
cp -Ru /opt/kernels/. "$NUMBA_CACHE_DIR"
exec bnn-broker "$@"
