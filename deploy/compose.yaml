# Put the four secrets in deploy/.env (docs/operations.md shows how), then:
#   docker compose --file deploy/compose.yaml up --build --scale text-miner=3
name: bioinfuse

x-service: &service
  restart: unless-stopped
  init: true
  depends_on: [redis, minio]
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["cache:/cache", "/tmp"]
  stop_grace_period: 10m
  environment: &environment
    BIOINFUSE_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in deploy/.env}@redis:6379/0
    BIOINFUSE_S3_ENDPOINT: http://minio:9000
    BIOINFUSE_S3_ACCESS_KEY: bioinfuse
    BIOINFUSE_S3_SECRET_KEY: ${MINIO_PASSWORD:?set it in deploy/.env}

x-build: &build
  context: ..
  dockerfile: deploy/Dockerfile

services:
  gateway:
    <<: *service
    build: {<<: *build, target: gateway}
    ports: ["127.0.0.1:8000:8000"]
    environment:
      <<: *environment
      BIOINFUSE_API_KEY: ${BIOINFUSE_API_KEY:?set it in deploy/.env}
      BIOINFUSE_FLOWER_URL: http://127.0.0.1:5555
  flower:
    <<: *service
    build: {<<: *build, target: gateway}
    command: [bioinfuse, flower, --host, 0.0.0.0]
    ports: ["127.0.0.1:5555:5555"]
    environment:
      BIOINFUSE_BROKER_URL: redis://:${REDIS_PASSWORD}@redis:6379/0
      BIOINFUSE_FLOWER_PASSWORD: ${FLOWER_PASSWORD:?set it in deploy/.env}
  kg-builder: {<<: *service, build: {<<: *build, target: kg-builder}}
  embedder: {<<: *service, build: {<<: *build, target: embedder}}
  text-miner: {<<: *service, build: {<<: *build, target: text-miner}}
  corpus-gen: {<<: *service, build: {<<: *build, target: corpus-gen}}
  trainer: {<<: *service, build: {<<: *build, target: trainer}}

  redis:
    image: ${REDIS_IMAGE:-redis:8-alpine}
    restart: unless-stopped
    user: redis
    environment: {REDIS_PASSWORD: "${REDIS_PASSWORD}"}
    command: [sh, -c, 'echo "requirepass $$REDIS_PASSWORD" > /tmp/redis.conf && exec redis-server /tmp/redis.conf']
    volumes: ["redis:/data"]
  minio:
    image: ${MINIO_IMAGE:-quay.io/minio/minio:RELEASE.2025-09-07T16-13-09Z}
    restart: unless-stopped
    command: [server, /data, --anonymous]
    environment:
      MINIO_ROOT_USER: bioinfuse
      MINIO_ROOT_PASSWORD: ${MINIO_PASSWORD}
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    volumes: ["minio:/data"]

volumes: {cache: {}, redis: {}, minio: {}}
