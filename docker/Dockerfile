# Bytewax has no wheel for Python 3.13, nor for Alpine.
FROM python:3.12-slim-bookworm AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/wearflow \
    && /opt/wearflow/bin/pip install --no-cache-dir --constraint constraints.txt ".[modbus,opcua]"

FROM python:3.12-slim-bookworm
COPY --from=build /opt/wearflow /opt/wearflow
WORKDIR /data
# A new volume takes the owner and mode of the folder that it covers.
RUN useradd --uid 10001 --user-group --create-home wearflow \
    && install -d -o wearflow -g wearflow -m 700 cache dashboard models opcua spool state
ENV PATH=/opt/wearflow/bin:$PATH
ENV NUMBA_CACHE_DIR=/data/cache
ENV PYTHONUNBUFFERED=1
USER 10001:10001
CMD ["wearflow", "--help"]
