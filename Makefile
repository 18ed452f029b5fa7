# Each target installs the Debian 12 packages that it lacks, then builds.
#
#   make           build/bin/hone and libhone
#   make bundle-aarch64  what `hone --target` copies to a 64-bit Arm device
#   make python    the Python module, in build/python, for build/onnx-venv/bin/python
#   make wheel     a wheel of the module and the command, in build/dist
#   make provider  the execution provider for ONNX Runtime; test-provider tests it
#   make test      the tests
#   make test-slow the slow ones: Python, packaging, a rack, the report, AArch64, sanitizers, Oclgrind
#   make test-wheel  installs that wheel, and HEAD from git, and tests each; two cold builds
#   make test-adb  --target through the real adbd, confined; it needs root
#   make peers     adds oneDNN, from conda-forge, to `hone bench --peers`
#   make demo      tunes, packs and runs a small network on every backend present, writes a report
#   make lint      clang-format, clang-tidy, ruff and mypy
#   make packages  only installs what all of these need
#
# CMAKE_FLAGS are passed to CMake: make CMAKE_FLAGS=-DHONE_ONNX=OFF

BUILD_PACKAGES := g++ cmake ninja-build pkgconf libbenchmark-dev libboost-dev libboost-test-dev \
  libcli11-dev libcpuinfo-dev libepoxy-dev libfmt-dev libhwy-dev libonnx-dev libprotobuf-dev \
  libsqlite3-dev libsqlitecpp-dev libstb-dev libtomlplusplus-dev libxxhash-dev libjs-chart.js \
  nlohmann-json3-dev ocl-icd-opencl-dev python3
# PoCL and Mesa's llvmpipe serve where there is no GPU.
DRIVER_PACKAGES := pocl-opencl-icd libegl1 libegl-mesa0 libgles2 libopengl0 libgl1-mesa-dri
AARCH64_PACKAGES := g++-aarch64-linux-gnu qemu-user libbenchmark-dev:arm64 libboost-test1.74-dev:arm64 \
  libcpuinfo0:arm64 libepoxy0:arm64 libfmt-dev:arm64 libsqlite3-dev:arm64 libsqlitecpp-dev:arm64
TEST_PACKAGES := libbenchmark-tools libonnx-testdata python3-scipy
SLOW_TEST_PACKAGES := chromium chromium-driver dpkg-dev file fonts-dejavu-core git llvm-19 oclgrind \
  openssh-client openssh-server parallel python3-selenium python3-venv
PYTHON_PACKAGES := python3-dev python3-venv
WHEEL_PACKAGES := git patchelf
LINT_PACKAGES := clang-format-19 clang-tidy-19 git libclang-19-dev llvm-19-dev python3-venv

JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
UNOPTIMISED_ON_ARM ?=
INSTALL_PACKAGES := scripts/install-packages
CONFIGURE = cmake --log-level=WARNING --preset

.PHONY: all packages configure bundle-aarch64 test test-slow test-adb peers demo demo-programs lint clean
.PHONY: configure-python python wheel-packages wheel test-wheel
.PHONY: onnxruntime-headers configure-all provider test-provider
.NOTPARALLEL:

all: configure
	cmake --build build -j $(JOBS) --target hone_programs

packages:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(DRIVER_PACKAGES) $(AARCH64_PACKAGES) $(TEST_PACKAGES) \
	  $(SLOW_TEST_PACKAGES) $(PYTHON_PACKAGES) $(LINT_PACKAGES)

configure:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES)
	$(CONFIGURE) default -DHONE_UNITY=ON $(CMAKE_FLAGS)

bundle-aarch64:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(AARCH64_PACKAGES)
	$(CONFIGURE) aarch64 -DHONE_UNOPTIMISED="$(UNOPTIMISED_ON_ARM)" $(CMAKE_FLAGS)
	cmake --build build-aarch64 -j $(JOBS) --target hone_bundle

test: configure
	@$(INSTALL_PACKAGES) $(DRIVER_PACKAGES) $(TEST_PACKAGES)
	cmake --build build -j $(JOBS)
	ctest --test-dir build -j $(JOBS) --output-on-failure --label-exclude slow

test-slow: configure-all bundle-aarch64
	@$(INSTALL_PACKAGES) $(DRIVER_PACKAGES) $(TEST_PACKAGES) $(SLOW_TEST_PACKAGES)
	$(MAKE) build/onnx-cases
	cmake --build build -j $(JOBS)
	ctest --test-dir build -j $(JOBS) --output-on-failure --label-regex slow
	for preset in aarch64 sanitize; do \
	  $(CONFIGURE) $$preset $(CMAKE_FLAGS) && \
	  cmake --build build-$$preset -j $(JOBS) --target core_tests kernel_tests package_tests && \
	  ctest --test-dir build-$$preset -j $(JOBS) --output-on-failure \
	    --tests-regex "core_tests|kernel_tests.*on_cpu|neon_loops|package_tests" || exit; \
	done
	$(CONFIGURE) sanitize-threads $(CMAKE_FLAGS)
	cmake --build build-sanitize-threads -j $(JOBS) --target concurrency_tests
	setarch -R build-sanitize-threads/tests/concurrency_tests

test-adb: all
	@$(INSTALL_PACKAGES) adb iproute2
	test -d build/phone || \
	  scripts/unpack-packages build/phone $$(dpkg --print-architecture) bookworm-backports adbd mksh toybox
	HONE_BUILD=$(CURDIR)/build /usr/bin/python3 -B suite/tests/real_adb_test.py

# docs/onnx.md counts the cases of these versions.
build/onnx-venv/filled:
	@$(INSTALL_PACKAGES) $(PYTHON_PACKAGES)
	python3 -m venv build/onnx-venv
	build/onnx-venv/bin/pip install --quiet --no-compile onnx==1.24.0 onnxruntime==1.32.0 numpy==2.4.6 \
	  'nanobind==3.1.*' 'pandas==3.*'
	touch $@

build/onnx-cases: suite/tests/write_onnx_cases.py | build/onnx-venv/filled
	rm -rf $@ $@.part
	build/onnx-venv/bin/python $< $@.part
	mv $@.part $@

configure-python: build/onnx-venv/filled
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES)
	$(CONFIGURE) default -DHONE_UNITY=ON -DHONE_PYTHON=ON \
	  -DPython_EXECUTABLE="$(CURDIR)/build/onnx-venv/bin/python" $(CMAKE_FLAGS)

python: configure-python
	cmake --build build -j $(JOBS) --target hone_python

wheel-packages:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(PYTHON_PACKAGES) $(WHEEL_PACKAGES)

wheel: wheel-packages
	python3 -m venv build/wheel/venv
	rm -rf build/dist
	CMAKE_ARGS='$(CMAKE_FLAGS)' CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) \
	  build/wheel/venv/bin/pip wheel --no-deps -w build/dist .

test-wheel: wheel
	@$(INSTALL_PACKAGES) $(DRIVER_PACKAGES)
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) python3 -B suite/python/tests/wheel_test.py build/dist/*.whl

# ONNXRUNTIME may name any folder with the headers of ONNX Runtime 1.24 or newer. Without one, this
# needs micromamba.
ONNXRUNTIME ?= $(CURDIR)/build/onnxruntime
WITH_PROVIDER = -DHONE_PROVIDER=ON -DHONE_ONNXRUNTIME="$(abspath $(ONNXRUNTIME))"
onnxruntime-headers:
	test -d "$(ONNXRUNTIME)" || \
	  micromamba create -y -q --no-deps -p "$(abspath $(ONNXRUNTIME))" -c conda-forge 'onnxruntime-cpp=1.24.*=*cpu'

configure-all: onnxruntime-headers
	$(MAKE) configure-python CMAKE_FLAGS='$(CMAKE_FLAGS) $(WITH_PROVIDER)'

provider: onnxruntime-headers
	$(MAKE) configure CMAKE_FLAGS='$(CMAKE_FLAGS) $(WITH_PROVIDER)'
	cmake --build build -j $(JOBS) --target hone_provider

test-provider: onnxruntime-headers
	@$(INSTALL_PACKAGES) $(DRIVER_PACKAGES)
	$(MAKE) python CMAKE_FLAGS='$(CMAKE_FLAGS) $(WITH_PROVIDER)'
	ctest --test-dir build --output-on-failure --no-tests=error --tests-regex provider_tests

# ONEDNN may name any installation of oneDNN 3 that uses OpenMP. Without one, this needs micromamba.
ONEDNN ?= $(CURDIR)/build/onednn
peers:
	test -d "$(ONEDNN)" || micromamba create -y -p "$(ONEDNN)" -c conda-forge 'onednn=3.*=omp*'
	$(MAKE) all CMAKE_FLAGS='$(CMAKE_FLAGS) -DHONE_ONEDNN="$(ONEDNN)"'
	cmake --build build -j $(JOBS) --target hone-onednn

# Unless hone is built already, the demo makes do with a copy that is quicker to build.
ifeq ($(wildcard build/bin/hone),)
DEMO := build/demo/bin
demo: demo-programs
else
DEMO := build/bin
demo: all
endif

demo-programs:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES)
	$(CONFIGURE) demo $(CMAKE_FLAGS)
	cmake --build build/demo -j $(JOBS) --target hone_command hone-example-network \
	  hone-example-classify

demo:
	@$(INSTALL_PACKAGES) $(DRIVER_PACKAGES)
	rm -f build/demo.db build/demo.db-wal build/demo.db-shm
	$(DEMO)/hone devices
	$(DEMO)/hone tune suite/workloads/demo.onnx --layout nhwc --db build/demo.db --trials 4
	$(DEMO)/hone pack suite/workloads/demo.onnx --db build/demo.db -o build/demo.hone
	$(DEMO)/hone-example-network build/demo.hone
	$(DEMO)/hone-example-classify build/demo.hone docs/report.png
	for night in 1 2; do \
	  $(DEMO)/hone nightly build/demo.hone --layout nhwc --db build/demo.db \
	    --label "demo $$night" --benchmark_repetitions=3 >/dev/null || exit; \
	done
	$(DEMO)/hone report --db build/demo.db --out build/report

lint: configure-all
	@$(INSTALL_PACKAGES) $(LINT_PACKAGES)
	.ci/lint

clean:
	rm -rf build build-aarch64 build-android build-sanitize build-sanitize-threads
