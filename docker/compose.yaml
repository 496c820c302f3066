name: graphwarden

services:
  neo4j:
    image: neo4j:5.26-community
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?Set NEO4J_PASSWORD to 8 or more characters, without a slash}
      NEO4J_PLUGINS: '["graph-data-science"]'
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_server_memory_heap_max__size: ${HEAP:-4g}
      NEO4J_server_memory_pagecache_size: ${PAGE_CACHE:-2g}
    ports:
      - 127.0.0.1:7474:7474
      - 127.0.0.1:7687:7687
    volumes:
      - graph:/data
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/7474"]
      interval: 5s
      retries: 60

  graphwarden:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    profiles: [commands] # started by `compose run`, not by `compose up`
    depends_on:
      neo4j:
        condition: service_healthy
    environment:
      NEO4J_URI: bolt://neo4j:7687
      NEO4J_USERNAME: neo4j
      NEO4J_PASSWORD: ${NEO4J_PASSWORD:?Set NEO4J_PASSWORD}
    volumes:
      - ${DATA:-.}:/data:ro

volumes:
  graph:
