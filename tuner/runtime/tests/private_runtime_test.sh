#!/bin/sh
# private_runtime_test.sh LIBHONE APP
# libhone gives out none of its C++ library, neither takes any from outside, and the app runs.
set -eu

exported=$(nm --dynamic --defined-only --demangle --just-symbols "$1")
loaded=$(ldd "$2")
if echo "$exported" | grep -vE '^hone(_|::)' || echo "$loaded" | grep -E 'libstdc\+\+|libgcc_s'; then
  echo "these would share a C++ library between libhone and the app" >&2
  exit 1
fi
exec "$2"
