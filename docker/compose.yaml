# `docker compose up` in this folder. See docs/deploying.md.
name: wearflow

x-service: &service
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: { driver: local } # it rotates; the default driver does not

# The image has no curl, and urllib would go through a plant's proxy.
x-probe: &probe |
  import http.client, sys
  server = http.client.HTTPConnection(sys.argv[1], timeout=5)
  server.request("GET", "/healthz")
  answer = server.getresponse()
  print(answer.read().decode())
  sys.exit(answer.status != 200)

x-health: &health
  test: [CMD, python, -c, *probe, "127.0.0.1:9100"]
  interval: 10s
  timeout: 10s
  retries: 3
  start_period: 2m

x-wearflow: &wearflow
  <<: *service
  build: { context: .., dockerfile: docker/Dockerfile }
  init: true
  environment:
    WEARFLOW_KAFKA__BOOTSTRAP_SERVERS: kafka:19092
    WEARFLOW_METRICS_HOST: 0.0.0.0
    WEARFLOW_LOG_FORMAT: json

x-live: &live
  <<: *wearflow
  healthcheck: *health
  depends_on:
    kafka: { condition: service_healthy }
    setup: { condition: service_completed_successfully }

x-flow: &flow
  <<: *live
  volumes:
    - &settings ./wearflow.toml:/data/wearflow.toml:ro
    - &models models:/data/models:ro
    - &cache cache:/data/cache
    - state:/data/state

services:
  kafka:
    <<: *service
    image: apache/kafka:4.1.1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    # Any one of these discards the image's own configuration, so this is the whole of it.
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://0.0.0.0:9092,STACK://0.0.0.0:19092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,STACK://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,STACK:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: STACK
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 1
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      <<: *health
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 20s
      timeout: 20s

  # The model appears by one rename, so a run that was killed leaves only a draft, which the next discards.
  setup:
    <<: *wearflow
    restart: "no"
    volumes: ["models:/data/models", *cache]
    command:
      - sh
      - -euc
      - |
        cd models
        if [ -d simulated ]; then exit 0; fi
        rm -rf draft
        wearflow simulate draft/photos --tools 2 --cuts 5
        wearflow train microtool draft/photos/microtool --out draft/microtool.model
        rm -r draft/photos
        sync draft/*.model
        mv draft simulated

  force:
    <<: *flow
    command: wearflow run force --metrics-port 9100
    ports: ["127.0.0.1:9101:9100"]

  image:
    <<: *flow
    command: wearflow run image --metrics-port 9100
    ports: ["127.0.0.1:9102:9100"]

  life:
    <<: *flow
    command: wearflow run life --metrics-port 9100
    ports: ["127.0.0.1:9103:9100"]

  shop:
    <<: *live
    command: wearflow acquire --metrics-port 9100
    ports: ["127.0.0.1:9104:9100"]
    volumes: [*settings, *models, *cache, "spool:/data/spool", &opcua "opcua:/data/opcua"]

  # It idles until the settings have [outputs] or [[notify]].
  outputs:
    <<: *live
    command: wearflow outputs --metrics-port 9100
    ports: ["127.0.0.1:9105:9100"]
    volumes: [*settings, *cache, *opcua, "state:/data/state"]

  learn:
    <<: *flow
    command: wearflow learn --metrics-port 9100
    ports: ["127.0.0.1:9106:9100"]

  dashboard:
    <<: *live
    command: wearflow dashboard --host 0.0.0.0 --port 8050 --token-file /data/dashboard/token
    ports: ["127.0.0.1:8050:8050"]
    volumes: [*settings, *models, *cache, "dashboard:/data/dashboard"]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, *probe, "127.0.0.1:8050"]

volumes:
  kafka:
  models:
  state:
  spool:
  opcua:
  dashboard:
  cache:
