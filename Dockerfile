ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
COPY . /src
RUN python -m venv /opt/venv && /opt/venv/bin/pip install --no-cache-dir "/src[postgres]"
# A short demo shows that the installation works, and leaves the stream's kernels compiled.
RUN NUMBA_CACHE_DIR=/opt/kernels /opt/venv/bin/bnn-broker demo --count 200 && chmod -R a+rX /opt/kernels

FROM ${BASE}
RUN useradd --uid 10001 --user-group --home-dir /var/lib/bnn-broker --create-home --skel /dev/null broker
COPY --from=build /opt /opt
COPY deploy/entrypoint.sh /usr/local/bin/entrypoint
ENV PATH=/opt/venv/bin:$PATH \
    NUMBA_CACHE_DIR=/tmp/kernels \
    BROKER_STATE=/var/lib/bnn-broker \
    BROKER_SERVICE__HOST=0.0.0.0 \
    BROKER_SERVICE__PORT=8000
USER 10001:10001
WORKDIR /var/lib/bnn-broker
VOLUME /var/lib/bnn-broker
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s CMD python -c \
    "import httpx; httpx.get('http://127.0.0.1:$BROKER_SERVICE__PORT/health', trust_env=False).raise_for_status()"
ENTRYPOINT ["entrypoint"]
CMD ["run"]
