# One image for the head and the workers. Build it from the repository's root:
#   docker build -f cluster/Dockerfile -t IMAGE .
# CUDA 13 comes in the wheels, so a GPU node needs only NVIDIA's driver.
FROM python:3.11-slim-bookworm

# When vLLM starts, Triton and torch.compile build kernels with g++ and this image's Python headers, and keep
# them under $HOME. raykt turns off the kernels that need nvcc (extract/engines/vllm_startup.py).
# Ray's cluster launcher needs ssh and rsync.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ openssh-client rsync \
    && rm -rf /var/lib/apt/lists/*

COPY cluster/requirements.txt /tmp/
RUN pip install --no-cache-dir --no-deps --only-binary :all: -r /tmp/requirements.txt

COPY pyproject.toml README.md /tmp/source/
COPY raykt /tmp/source/raykt
RUN pip install --no-cache-dir --no-deps /tmp/source && rm -r /tmp/source

RUN useradd --create-home --uid 1000 --shell /bin/bash raykt
USER 1000
ENV HOME=/home/raykt NVIDIA_DRIVER_CAPABILITIES=compute,utility RAY_USAGE_STATS_ENABLED=0
# A job starts in this folder, so `--config jobs/nightly.yaml` finds its file.
WORKDIR /home/raykt
COPY jobs jobs
# The launcher mounts the token here. A folder that Docker made for it would belong to root.
RUN mkdir .ray
