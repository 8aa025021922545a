# Each target sets up what it needs in $(VENV).
PYTHON ?= python3
VENV ?= .venv
# Extra requirements, such as old versions to test against.
PINS ?=
# The ROS wheels to use: `ros` for Kilted, or `jazzy`.
WHEELS ?= ros
# One worker more than cores, since the tests of nodes mostly wait.
PYTEST_FLAGS ?= -n $(shell expr $$(env -u OMP_NUM_THREADS nproc) + 1) --dist worksteal
TEST_FLAGS ?=
# What the tests install besides ROS.
TEST_EXTRAS ?= test,camera
# The parts of a benchmark to run, such as `make accuracy ONLY='sarcos panda'`. Empty is all.
ONLY ?=

BIN := $(VENV)/bin
# A sourced ROS distribution brings its own rclpy; elsewhere it comes as wheels.
ROS := $(if $(ROS_DISTRO),,$(WHEELS))
# If this is inherited from another environment, the ROS wheels do not find their libraries.
unexport _ROS_WHEELS_BOOTSTRAP_COMPLETE
# Nothing is compiled at installation, so without a cache every process would compile scipy again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-long lint benchmark accuracy

demo: $(VENV)/.demo
	$(BIN)/robot-learning demo

test: $(VENV)/.test
	$(BIN)/python -m pytest $(PYTEST_FLAGS) $(TEST_FLAGS) -m 'not long' --doctest-modules test robot_learning

# The longest tests, and more seeds. Run them before a release.
test-long: $(VENV)/.test
	$(BIN)/python -m pytest $(PYTEST_FLAGS) $(TEST_FLAGS) -m long test

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: $(VENV)/.benchmark
	$(BIN)/python -m benchmarks.speed $(ONLY)

accuracy: $(VENV)/.benchmark
	$(BIN)/python -m benchmarks.accuracy $(ONLY)

$(BIN)/pip:
	$(PYTHON) -m venv $(if $(ROS_DISTRO),--system-site-packages) $(VENV)

comma := ,
$(VENV)/.demo: EXTRAS := $(ROS)
$(VENV)/.test: EXTRAS := $(TEST_EXTRAS)$(ROS:%=$(comma)%)
$(VENV)/.benchmark: EXTRAS := benchmark,camera$(ROS:%=$(comma)%)
$(VENV)/.demo $(VENV)/.test $(VENV)/.benchmark: setup.py | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --disable-pip-version-check \
		--editable '.$(EXTRAS:%=[%])' $(PINS)
	touch $@
