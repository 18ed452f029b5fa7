# Each target installs the Debian 12 packages that it lacks, then builds.
#
#   make           build/bin/hone and libhone
#   make test      the tests
#   make test-slow the kernels again: for AArch64 under qemu, under sanitizers and under Oclgrind
#   make peers     adds oneDNN, from conda-forge, to `hone bench --peers`
#   make demo       tunes a few real layers on every backend present, and runs an example app
#   make lint      clang-format and clang-tidy
#
# CMAKE_FLAGS are passed to CMake: make CMAKE_FLAGS=-DHONE_ONNX=OFF

BUILD_PACKAGES := g++ cmake ninja-build pkgconf libbenchmark-dev libboost-dev libboost-test-dev \
  libcli11-dev libcpuinfo-dev libepoxy-dev libfmt-dev libhwy-dev libonnx-dev libprotobuf-dev \
  libsqlite3-dev libsqlitecpp-dev libxxhash-dev nlohmann-json3-dev ocl-icd-opencl-dev
# PoCL and Mesa's llvmpipe serve where there is no GPU.
DRIVER_PACKAGES := pocl-opencl-icd libegl1 libegl-mesa0 libgles2 libopengl0 libgl1-mesa-dri
TEST_PACKAGES := libonnx-testdata
SLOW_TEST_PACKAGES := dpkg-dev file git oclgrind g++-aarch64-linux-gnu qemu-user llvm-19 python3 \
  libboost-test1.74-dev:arm64 libcpuinfo0:arm64 libfmt-dev:arm64 libsqlite3-dev:arm64
LINT_PACKAGES := clang-format-19 clang-tidy-19 git

JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
INSTALL_PACKAGES := scripts/install-packages

.PHONY: all configure test test-slow peers demo lint clean
.NOTPARALLEL:

all: configure
	cmake --build build -j $(JOBS) --target hone_programs

configure:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES)
	cmake --preset default --log-level=WARNING $(CMAKE_FLAGS)

test: configure
	@$(INSTALL_PACKAGES) $(DRIVER_PACKAGES) $(TEST_PACKAGES)
	cmake --build build -j $(JOBS)
	ctest --test-dir build -j $(JOBS) --output-on-failure --label-exclude slow

test-slow: configure
	@$(INSTALL_PACKAGES) $(DRIVER_PACKAGES) $(TEST_PACKAGES) $(SLOW_TEST_PACKAGES)
	cmake --build build -j $(JOBS)
	ctest --test-dir build -j $(JOBS) --output-on-failure --label-regex slow
	for preset in aarch64 sanitize; do \
	  cmake --preset $$preset --log-level=WARNING $(CMAKE_FLAGS) && \
	  cmake --build build-$$preset -j $(JOBS) --target core_tests kernel_tests && \
	  ctest --test-dir build-$$preset/kernels -j $(JOBS) --output-on-failure || exit; \
	done
	cmake --preset sanitize-threads --log-level=WARNING $(CMAKE_FLAGS)
	cmake --build build-sanitize-threads -j $(JOBS) --target concurrency_tests
	setarch -R build-sanitize-threads/tests/concurrency_tests

# ONEDNN may name any installation of oneDNN 3 that uses OpenMP. Without one, this needs micromamba.
ONEDNN ?= $(CURDIR)/build/onednn
peers:
	test -d "$(ONEDNN)" || micromamba create -y -p "$(ONEDNN)" -c conda-forge 'onednn=3.*=omp*'
	$(MAKE) all CMAKE_FLAGS='$(CMAKE_FLAGS) -DHONE_ONEDNN="$(ONEDNN)"'
	cmake --build build -j $(JOBS) --target hone-onednn

demo: all
	@$(INSTALL_PACKAGES) $(DRIVER_PACKAGES)
	rm -f build/demo.db build/demo.db-wal build/demo.db-shm
	build/bin/hone devices
	build/bin/hone tune suite/workloads/demo.txt --layout nhwc --db build/demo.db --budget 100s
	build/bin/hone-example-layers suite/workloads/demo.txt --layout nhwc --db build/demo.db

lint: configure
	@$(INSTALL_PACKAGES) $(LINT_PACKAGES)
	.ci/lint

clean:
	rm -rf build build-aarch64 build-sanitize build-sanitize-threads
