# One target per service, each with only that service's extra. From the repository's root:
#   docker build --file deploy/Dockerfile --target embedder --tag bioinfuse-embedder:0.1.0 .
ARG PYTHON_IMAGE=python:3.15-slim

FROM ${PYTHON_IMAGE} AS wheel
# GraKeL has no wheel for this Python, so this stage compiles one.
RUN apt-get update && apt-get install --yes --no-install-recommends g++
COPY requirements-uncapped.txt /
RUN pip wheel --no-deps --ignore-requires-python --wheel-dir /wheel/uncapped --requirement /requirements-uncapped.txt
COPY . /source
RUN pip wheel --no-deps --wheel-dir /wheel /source && cp /source/constraints.txt /wheel/

FROM ${PYTHON_IMAGE} AS base
RUN useradd --uid 10001 --create-home --home-dir /cache bioinfuse
COPY --from=wheel /wheel /wheel
COPY --chmod=755 deploy/install-extra /usr/local/bin/
ENV PIP_NO_CACHE_DIR=1 UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1 UV_TORCH_BACKEND=cpu
ENV BIOINFUSE_CACHE=/cache/bioinfuse NUMBA_CACHE_DIR=/cache/numba
WORKDIR /tmp

FROM base AS gateway
RUN install-extra gateway
USER 10001
EXPOSE 8000
CMD ["bioinfuse", "serve", "--host", "0.0.0.0"]

FROM base AS kg-builder
RUN install-extra kg-builder
USER 10001
CMD ["bioinfuse", "worker", "kg-builder"]

FROM base AS embedder
RUN install-extra embedder
USER 10001
CMD ["bioinfuse", "worker", "embedder"]

FROM base AS text-miner
RUN install-extra text-miner
USER 10001
CMD ["bioinfuse", "worker", "text-miner"]

FROM base AS corpus-gen
RUN install-extra corpus-gen
USER 10001
CMD ["bioinfuse", "worker", "corpus-gen"]

FROM base AS trainer
RUN install-extra trainer
USER 10001
CMD ["bioinfuse", "worker", "trainer"]

# PyTorch's default Linux build brings its own CUDA libraries. The host supplies the driver.
FROM base AS trainer-cuda
RUN env -u UV_TORCH_BACKEND install-extra trainer
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001
CMD ["bioinfuse", "worker", "trainer", "--queue", "trainer-gpu"]
