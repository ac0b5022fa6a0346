# Two targets: `geogenius` (the default) runs the operator and the import Jobs,
# and `postgis` is the chart's evaluation database.
ARG BASE=debian:bookworm-slim

FROM $BASE AS postgis
RUN apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
      postgresql-15 postgresql-15-postgis-3 postgresql-15-postgis-3-scripts libnss-wrapper >/dev/null \
 && rm -rf /var/lib/apt/lists/* /var/lib/postgresql/15 /etc/ssl/private/ssl-cert-snakeoil.key \
 && useradd --uid 10001 --no-create-home geogenius
ENV PATH=/usr/lib/postgresql/15/bin:$PATH
USER 10001
# PostgreSQL's fast shutdown: SIGTERM would wait for every client to disconnect.
STOPSIGNAL SIGINT
CMD ["postgres"]

FROM $BASE AS python
RUN command -v python3 || { apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends python3 ca-certificates \
 && rm -rf /var/lib/apt/lists/*; }

FROM python AS uv
RUN apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends python3-pip >/dev/null \
 && pip install --quiet --no-cache-dir --cert /etc/ssl/certs/ca-certificates.crt --target /uv 'uv==0.14.*'

FROM python AS geogenius
# uv remains in the image, so that an image built on this one can add providers with `uv pip install`.
COPY --from=uv /uv/bin/uv /usr/local/bin/uv
# Bytecode is compiled now because the root file system is read-only at run time.
ARG SYNC="env UV_PROJECT_ENVIRONMENT=/opt/geogenius SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt \
  uv sync --quiet --frozen --no-cache --no-dev --extra operator --no-editable --compile-bytecode"
WORKDIR /usr/src/geogenius
COPY pyproject.toml uv.lock ./
RUN $SYNC --no-install-project \
 && useradd --uid 10001 --no-create-home geogenius
COPY . .
RUN $SYNC
ENV VIRTUAL_ENV=/opt/geogenius PATH=/opt/geogenius/bin:$PATH
WORKDIR /
USER 10001
ENTRYPOINT ["geogenius"]
