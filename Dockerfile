FROM debian:bookworm-slim

# Playwright's driver needs libatomic1.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        ca-certificates chromium fonts-liberation libatomic1 python3-venv tini \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml constraints.txt README.md LICENSE /src/
COPY pageshape /src/pageshape
RUN python3 -m venv /opt/pageshape \
    && /opt/pageshape/bin/pip install --no-cache-dir --constraint /src/constraints.txt "/src[render,parquet]" \
    && rm -rf /src

RUN useradd --uid 10001 --create-home pageshape && install --directory --owner pageshape /data
USER 10001
ENV PATH=/opt/pageshape/bin:$PATH PAGESHAPE_DB=/data/pageshape.db
WORKDIR /data
VOLUME /data

# tini passes SIGTERM on, and reaps what Chromium leaves behind.
ENTRYPOINT ["tini", "--", "pageshape"]
CMD ["crawl", "--watch"]
