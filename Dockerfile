# One image for every service and for the commands.
ARG PYTHON_IMAGE=python:3.11-slim-trixie

FROM ${PYTHON_IMAGE} AS build
ENV UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 UV_PYTHON_DOWNLOADS=never
WORKDIR /src
COPY pyproject.toml requirements.lock ./
# The lock also holds the development tools. As a constraint it only pins what Overread needs, by version and hash.
RUN sed -n '/^uv==/,/[^\\]$/p' requirements.lock > uv.txt \
 && python -m pip install --quiet --no-cache-dir --require-hashes --target /opt/uv -r uv.txt \
 && python -m venv --without-pip /opt/overread \
 && /opt/uv/bin/uv pip install --quiet --python /opt/overread --require-hashes --constraints requirements.lock \
        --requirements pyproject.toml --extra learned \
 && find /opt/overread -type d -name tests -not -path '*/numpy/*' -prune -exec rm -r {} +
COPY README.md ./
COPY shared shared
COPY services services
COPY cli cli
RUN /opt/uv/bin/uv pip install --quiet --python /opt/overread --no-deps .

FROM ${PYTHON_IMAGE}
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --user-group --home-dir /tmp --shell /usr/sbin/nologin overread \
 && install -d -o 10001 -g 10001 -m 700 /var/lib/overread /var/lib/erasures /var/backups/overread
COPY --from=build /opt/overread /opt/overread
# One thread each: a library would otherwise start one for each of the host's cores, whatever the container's share.
ENV PATH=/opt/overread/bin:/usr/local/bin:/usr/bin:/bin \
    HOME=/tmp \
    OVERREAD_HOME=/var/lib/overread \
    OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 OPENCV_FOR_THREADS_NUM=1
USER 10001:10001
WORKDIR /tmp
EXPOSE 8750
CMD ["python", "-P", "-m", "overread_gateway", "--host", "0.0.0.0"]
