# Build from the repository's root: docker build -f docker/Dockerfile -t graphwarden .
FROM python:3.14-slim

COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source \
    && useradd --create-home graphwarden

USER graphwarden
WORKDIR /data
ENTRYPOINT ["graphwarden"]
CMD ["--help"]
