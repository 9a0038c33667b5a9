x-pageshape: &pageshape
  build: .
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  crawler:
    <<: *pageshape
    command: [crawl, --watch, --config, /etc/pageshape/crawl.toml, --metrics, "0.0.0.0:9377"]
    volumes: ["data:/data", "./docker:/etc/pageshape:ro"]
    ports: ["127.0.0.1:9377:9377"]
    shm_size: 1gb # for Chromium
    stop_grace_period: 1m
    healthcheck:
      test: [CMD, pageshape, status, --check]
      interval: 1m
      start_period: 30s

  web:
    <<: *pageshape
    command: [serve, --host, 0.0.0.0, --port, "8377"]
    environment:
      PAGESHAPE_TOKEN: ${PAGESHAPE_TOKEN:?choose a secret for the web interface}
    volumes: ["data:/data"]
    ports: ["127.0.0.1:8377:8377"]

volumes:
  data:
