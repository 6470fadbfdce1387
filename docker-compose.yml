# Overread on one server. docs/deploying.md tells more.
#
#   deploy/secrets > .env
#   docker compose up --detach --wait
#   docker compose exec gateway overread invite
name: overread

x-kept: &kept
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  logging: {driver: local}  # which rotates

x-settings: &settings
  OVERREAD_DATABASE_URL: postgresql://overread:${POSTGRES_PASSWORD:?run deploy/secrets > .env}@postgres:5432/overread
  OVERREAD_REDIS_URL: redis://:${REDIS_PASSWORD:?run deploy/secrets > .env}@redis:6379
  OVERREAD_S3_URL: http://overread:${MINIO_PASSWORD:?run deploy/secrets > .env}@minio:9000/overread
  OVERREAD_GATEWAY_URL: http://gateway:8750
  OVERREAD_CLASSIFY_ADDRESS: classify:8751
  OVERREAD_CAPTURE_ADDRESS: capture:8752
  OVERREAD_PUBLIC_URL: ${OVERREAD_PUBLIC_URL:-http://127.0.0.1:8750}
  OVERREAD_ALWAYS_ON: >-
    ["preprocess-quick", "preprocess-slow", "features-quick", "features-slow", "train-quick", "train-slow", "capture"]
  OVERREAD_LOG_LEVEL: ${OVERREAD_LOG_LEVEL:-info}
  OVERREAD_HEARTBEAT_FILE: /tmp/heartbeat

x-checked: &checked {interval: 30s, timeout: 10s, retries: 3, start_period: 2m, start_interval: 2s}

x-overread: &overread
  <<: *kept
  image: ${OVERREAD_IMAGE:-overread:local}
  pull_policy: ${OVERREAD_PULL:-never}
  init: true
  read_only: true
  cap_drop: [ALL]
  env_file: [{path: .env, required: false}]  # any further settings
  environment: *settings
  volumes: [/tmp, /var/lib/overread]  # on disk, where a tmpfs would count large uploads as memory
  depends_on:
    migrate: {condition: service_completed_successfully}

x-worker: &worker
  <<: *overread
  environment:
    <<: *settings
    OVERREAD_WORKER_MEMORY_MB: ${OVERREAD_WORKER_MEMORY_MB:-4096}
  stop_grace_period: 5m  # in which it finishes its job
  healthcheck:
    <<: *checked
    test: [CMD-SHELL, 'test -n "$$(find /tmp/heartbeat -newermt "20 seconds ago")"']

services:
  gateway:
    <<: *overread
    command: [python, -P, -m, overread_gateway, --host, 0.0.0.0, --port, "8750", --grace, "20"]
    environment:
      <<: *settings
      OVERREAD_DICOM_ADDRESS: 0.0.0.0:11112
      OVERREAD_METRICS_ADDRESS: 0.0.0.0:9464  # not published: Prometheus joins this network
      OVERREAD_ERASURES_DIR: /var/lib/erasures
    ports:
      - ${OVERREAD_PUBLISH_ON:-127.0.0.1}:8750:8750
      - ${OVERREAD_PUBLISH_ON:-127.0.0.1}:11112:11112
    volumes: [/tmp, home:/var/lib/overread, erasures:/var/lib/erasures, backups:/var/backups/overread]
    stop_grace_period: 30s
    healthcheck:
      <<: *checked
      test:
        - CMD
        - python
        - -I
        - -c
        - |
          import os, ssl, urllib.request as web
          scheme = "https" if os.environ.get("OVERREAD_TLS_CERT") else "http"
          opener = web.build_opener(web.ProxyHandler({}), web.HTTPSHandler(context=ssl._create_unverified_context()))
          opener.open(f"{scheme}://localhost:8750/readyz")

  classify:
    <<: *overread
    command: [python, -P, -m, overread_classify]
    environment:
      <<: *settings
      OVERREAD_CLASSIFY_ADDRESS: 0.0.0.0:8751
      OVERREAD_CLASSIFY_RECONNECT_S: "30"
    healthcheck:
      <<: *checked
      test: [CMD, bash, -c, ": < /dev/tcp/localhost/8751"]

  capture:
    <<: *overread
    command: [python, -P, -m, overread_capture]
    environment:
      <<: *settings
      OVERREAD_CAPTURE_ADDRESS: 0.0.0.0:8752
    ports: ["${OVERREAD_PUBLISH_ON:-127.0.0.1}:8752:8752"]
    volumes: [/tmp, home:/var/lib/overread]  # shared, so that an erasure reaches the photos in its outbox
    healthcheck:
      <<: *checked
      test: [CMD, bash, -c, ": < /dev/tcp/localhost/8752"]

  # Somebody waits for the quick lanes. The slow ones get the processor only when those do not need it.
  preprocess-quick:
    <<: *worker
    command: [python, -P, -m, overread_preprocess, --lane, quick]
  features-quick:
    <<: *worker
    command: [python, -P, -m, overread_features, --lane, quick]
  train-quick:
    <<: *worker
    command: [python, -P, -m, overread_train, --lane, quick]
  preprocess-slow:
    <<: *worker
    command: [python, -P, -m, overread_preprocess, --lane, slow]
    cpu_shares: 128
  features-slow:
    <<: *worker
    command: [python, -P, -m, overread_features, --lane, slow]
    cpu_shares: 128
  train-slow:
    <<: *worker
    command: [python, -P, -m, overread_train, --lane, slow]
    environment: *settings  # it may take four fifths of the server's memory
    cpu_shares: 128

  migrate:
    <<: *overread
    build: .  # the image of all the others, which start after this
    pull_policy: ${OVERREAD_PULL:-build}
    command: [overread, upgrade, --yes]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
      minio: {condition: service_healthy}

  postgres:
    <<: *kept
    image: ${POSTGRES_IMAGE:-postgres:18-alpine}
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: overread
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run deploy/secrets > .env}
    volumes: [record:/var/lib/postgresql]
    shm_size: 256m
    healthcheck:
      <<: *checked
      test: [CMD, pg_isready, --quiet, --host, localhost, --username, overread]

  redis:  # it holds nothing that the record cannot restore
    <<: *kept
    image: ${REDIS_IMAGE:-redis:8-alpine}
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?run deploy/secrets > .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run deploy/secrets > .env}
    tmpfs: [/data]
    healthcheck:
      <<: *checked
      test: [CMD, redis-cli, -e, ping]

  minio:  # MinIO no longer publishes images. Silo is a maintained fork
    <<: *kept
    image: ${MINIO_IMAGE:-pgsty/silo:RELEASE.2026-11-12T00-00-00Z}
    command: [server, /data, --address, "0.0.0.0:9000"]
    environment:
      MINIO_ROOT_USER: overread
      MINIO_ROOT_PASSWORD: ${MINIO_PASSWORD:?run deploy/secrets > .env}
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    volumes: [artifacts:/data]
    healthcheck:
      <<: *checked
      test: [CMD, curl, --fail, --silent, "http://localhost:9000/minio/health/cluster"]

volumes:
  record:
  artifacts:
  home:
  erasures:
  backups:
