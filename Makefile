# make demo   build the program and match two photographs
# make test   build everything and run the tests
# make lint   check the formatting and run the linters
#
# Each installs the Debian or Ubuntu packages that it lacks. docs/development.md has the variables.

BUILD ?= build
JOBS ?= $(shell nproc)
CUDA ?= auto
CMAKE_FLAGS ?=
PHOTOGRAPHS ?= /usr/share/doc/opencv-doc/examples/data

BUILD_PACKAGES = ninja-build libcli11-dev libeigen3-dev libexif-dev libheif-dev \
                 libjpeg-dev libopencv-dev libpng-dev libpugixml-dev libsqlite3-dev \
                 libsqlitecpp-dev libtiff-dev libwebp-dev nlohmann-json3-dev opencv-doc pkg-config
TEST_PACKAGES = libgmock-dev libgtest-dev python3-dev python3-venv
LINT_PACKAGES = clang-format-22 clang-tidy-22 git shellcheck

configure = CUDA=$(CUDA) scripts/configure $(1) $(CMAKE_FLAGS)
configure_tests = scripts/python-environment $(BUILD)/venv && $(configure) \
  -DCMAKE_INCLUDE_PATH=$$(realpath -m $(BUILD)/venv/lib/python*/site-packages/nvidia/cu13/include) \
  -DCUDASIFT_BUILD_TESTS=ON -DCUDASIFT_BUILD_PYTHON=ON \
  -DPython_EXECUTABLE=$(abspath $(BUILD))/venv/bin/python

.PHONY: demo program test lint clean
.NOTPARALLEL:

demo: program
	$(BUILD)/bin/cudasift match $(PHOTOGRAPHS)/graf1.png $(PHOTOGRAPHS)/graf3.png \
	  --truth $(PHOTOGRAPHS)/H1to3p.xml --runs 5 -o $(BUILD)/graffiti.jpg

program:
	@scripts/install-packages $(BUILD_PACKAGES)
	@$(call configure,$(BUILD)) -DCUDASIFT_BUILD_TESTS=OFF
	cmake --build $(BUILD) -j $(JOBS) --target cudasift_program

test:
	@scripts/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)
	@$(call configure_tests,$(BUILD))
	cmake --build $(BUILD) -j $(JOBS)
	ctest --test-dir $(BUILD) --verbose

lint:
	@scripts/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES) $(LINT_PACKAGES)
	@$(call configure_tests,$(BUILD))
	@$(call configure_tests,$(BUILD)/separate) -DCMAKE_UNITY_BUILD=OFF
	JOBS=$(JOBS) scripts/lint $(BUILD)

clean:
	rm -rf $(BUILD)
