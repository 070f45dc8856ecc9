# One target for each OpenCL driver. From the repository's root:
#
#   docker build -f docker/Dockerfile -t poolclient:cpu    --target cpu .
#   docker build -f docker/Dockerfile -t poolclient:nvidia --target nvidia .
#   docker build -f docker/Dockerfile -t poolclient:intel  --target intel .
#   docker build -f docker/Dockerfile -t poolclient:amd    --target amd --build-arg BASE=debian:13-slim .
#
# Only Debian 12 packages Intel's driver, and only Debian 13 AMD's.
ARG BASE=debian:12-slim

FROM ${BASE} AS python
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates curl python3 tzdata \
 && rm -rf /var/lib/apt/lists/*


FROM python AS build
RUN apt-get update && apt-get install -y --no-install-recommends python3-venv
COPY . /source
RUN python3 -m venv /opt/poolclient && /opt/poolclient/bin/pip install --no-cache-dir /source


FROM python AS runtime
RUN useradd --uid 10001 --user-group --home-dir /cache --shell /usr/sbin/nologin poolclient \
 && install -d -o poolclient -g poolclient /cache /state \
 && ln -s /opt/poolclient/bin/poolclient /usr/local/bin/
COPY --from=build /opt/poolclient /opt/poolclient
# A published port reaches the container's outer address, never its loopback.
ENV POOLCLIENT_HTTP__LISTEN=0.0.0.0:4080 XDG_CACHE_HOME=/cache XDG_STATE_HOME=/state
# A container's terminal is also its log, which should hold plain lines.
ENV POOLCLIENT_LOG__PLAIN=true
EXPOSE 4080
VOLUME ["/cache", "/state"]
HEALTHCHECK --start-period=3m --timeout=10s \
    CMD ["curl", "-sS", "--fail-with-body", "--noproxy", "*", "http://127.0.0.1:4080/healthz"]
# No shell and no init: as PID 1 the daemon takes SIGTERM itself, and ends its own children.
ENTRYPOINT ["poolclient"]
CMD ["run"]


# NVIDIA's container toolkit mounts the host's driver, but may leave out the file that names it.
FROM runtime AS nvidia
RUN mkdir -p /etc/OpenCL/vendors && echo libnvidia-opencl.so.1 > /etc/OpenCL/vendors/nvidia.icd
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001:10001


FROM runtime AS amd
RUN apt-get update \
 && apt-get install -y --no-install-recommends rocm-opencl-icd \
 && rm -rf /var/lib/apt/lists/*
USER 10001:10001


FROM runtime AS intel
RUN apt-get update \
 && apt-get install -y --no-install-recommends intel-opencl-icd \
 && rm -rf /var/lib/apt/lists/*
USER 10001:10001


# Last, so that it is the default.
FROM runtime AS cpu
RUN apt-get update \
 && apt-get install -y --no-install-recommends pocl-opencl-icd \
 && rm -rf /var/lib/apt/lists/*
USER 10001:10001
