#!/bin/sh
# package_test.sh CASE SOURCE BUILD: what an app's developer does, outside the checkout.
set -eu
source=$2
build=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fail() {
  echo "$1" >&2
  exit 1
}

installed() {
  cmake --install "$build" --prefix "$work/first" >/dev/null
  mv first prefix # It may be moved.
  model=$source/suite/workloads/demo.onnx
  prefix/bin/hone tune "$model" --backend cpu --layout nhwc --db tuned.db --trials 2
  prefix/bin/hone pack "$model" --db tuned.db -o app.hone

  cp -r "$source/suite/examples" .
  cmake -S examples -B apps -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix"
  cmake --build apps
  apps/hone-example-network app.hone | grep ' exact'

  # With pkg-config and a C compiler alone, shared and then static.
  PKG_CONFIG_PATH=$(dirname "$(find "$work/prefix" -name hone.pc)")
  export PKG_CONFIG_PATH
  libraries=$(pkg-config --variable=libdir hone)
  # shellcheck disable=SC2046 # They are lists.
  cc -std=c99 -pedantic-errors examples/minimal.c $(pkg-config --cflags --libs hone) -o shared
  LD_LIBRARY_PATH=$libraries ./shared --backend opencl
  if nm -DC --defined-only "$libraries/libhone.so" | grep -Ev ' T (hone_|hone::)' ||
    nm -DC --defined-only "$libraries/libhone.so" | grep internal; then
    fail "libhone.so exports more than its API"
  fi
  if ldd "$libraries/libhone.so" prefix/bin/hone | grep -E 'libOpenCL|libEGL'; then
    fail "a GPU driver's library is linked, so nothing would start without it"
  fi

  if ldd "$libraries/libhone.so" "$libraries/libhone-onnx.so" | grep protobuf; then
    fail "protobuf is linked"
  fi

  mkdir static
  cat >static/CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.25)
project(app C CXX)
find_package(hone 0.1 REQUIRED COMPONENTS static)
add_executable(app ../examples/minimal.c)
target_link_libraries(app hone::static)
END
  cmake -S static -B static/build -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix"
  cmake --build static/build
  rm "$libraries"/libhone.so*
  static/build/app --backend gles
  # shellcheck disable=SC2046
  cc examples/minimal.c $(pkg-config --static --cflags --libs hone) -o static/app
  static/app
}

debian() {
  cpack --config "$build/CPackConfig.cmake" -B "$work"
  dpkg-deb --contents hone_*.deb | grep 'usr/bin/hone$'
  dpkg-deb --contents libhone0_*.deb | grep 'libhone\.so\.0 '
  dpkg-deb --contents libhone-dev_*.deb | grep 'include/hone/hone\.h$'
  dpkg-deb --field libhone0_*.deb Depends | grep libsqlite3
}

# A CPU-only library from a git URL, with none of the suite's dependencies.
fetched() {
  mkdir hone app
  cp -r "$source/CMakeLists.txt" "$source/cmake" "$source/kernels" "$source/results" "$source/tuner" hone
  git -C hone init --quiet --initial-branch=main
  git -C hone add .
  git -C hone -c user.name=test -c user.email=test@example.invalid commit --quiet --message=hone
  cat >app/CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.25)
project(app C CXX)
include(FetchContent)
FetchContent_Declare(hone GIT_REPOSITORY "file://$work/hone" GIT_TAG main)
FetchContent_MakeAvailable(hone)
add_executable(app "$source/suite/examples/minimal.c")
target_link_libraries(app hone::hone)
END
  without=
  for package in benchmark Boost CLI11 nlohmann_json ONNX Protobuf SQLiteCpp; do
    without="$without -DCMAKE_DISABLE_FIND_PACKAGE_$package=ON"
  done
  # shellcheck disable=SC2086 # It is a list.
  cmake -S app -B built -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE='-O2 -DNDEBUG' \
    -DHONE_OPENCL=OFF -DHONE_GLES=OFF -DHONE_UNITY=ALL --no-warn-unused-cli $without
  cmake --build built --target app -j "$(nproc)"
  built/app
  strip -o stripped.so "$(find built -name libhone.so)"
  bytes=$(wc -c <stripped.so)
  echo "The stripped CPU-only library has $bytes bytes"
  [ "$bytes" -lt 3000000 ] || fail "That is past 3 MB"
}

"$1"
