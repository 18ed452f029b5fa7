#!/bin/sh
# Starts the hone in this bundle, with as much of the device's own as will do, since its GPU drivers
# were built against that: its C and C++ libraries, or its C library, or nothing.
#
# HONE_RUNNER is a command to start it through, such as "taskset f0" or an emulator.
here=$(cd "$(dirname "$0")" && pwd) || exit
export HONE_LAUNCHER="$here/hone" HONE_WAY

# shellcheck disable=SC2086 # The runner may have arguments.
start() {
  case $HONE_WAY in
    device) libraries=$here/lib ;;
    runtime) libraries=$here/lib:$here/runtime ;;
    loader)
      exec $HONE_RUNNER "$here"/libc/ld-* --library-path "$here/lib:$here/runtime:$here/libc" \
        "$here/bin/hone" "$@"
      ;;
  esac
  export LD_LIBRARY_PATH="$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
  exec $HONE_RUNNER "$here/bin/hone" "$@"
}

if [ -z "$HONE_WAY" ]; then
  for HONE_WAY in device runtime loader; do
    if (start --version) >/dev/null 2>&1; then break; fi
  done
fi
start "$@"
