name: agui-gateway

x-gateway: &gateway
  build:
    context: ../..
    dockerfile: deploy/Dockerfile
  environment:
    AGUI_CONFIG: /etc/agui-gateway/gateway.toml
    AGUI_STORE: postgres://gateway:${POSTGRES_PASSWORD:?must be set, and safe in a URL}@postgres/gateway?sslmode=disable
    AGUI_API_KEY: ${AGUI_API_KEY:?must be set}
    # Passed on only if they are set.
    AGUI_PUBLIC_URL:
    AGUI_TIME_ZONE:
    AGUI_MODEL_URL:
    AGUI_MODEL_NAME:
    AGUI_MODEL_KEY:
    AGUI_MODEL_API:
    AGUI_SPEECH_URL:
    AGUI_SPEECH_NAME:
    AGUI_SPEECH_KEY:
    AGUI_TRACES_URL:
  volumes:
    - ./gateway.toml:/etc/agui-gateway/gateway.toml:ro
    # One for both, so that each model is downloaded once.
    - cache:/data
  depends_on:
    postgres:
      condition: service_healthy
  # It needs runs.drain_seconds and up to 12 more.
  stop_grace_period: 30s
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  # Their addresses are fixed because nginx resolves a name only when it starts, and would lose
  # a replica that is replaced.
  gateway-1:
    <<: *gateway
    networks:
      front:
        ipv4_address: 172.29.83.11
      store:

  gateway-2:
    <<: *gateway
    networks:
      front:
        ipv4_address: 172.29.83.12
      store:

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: gateway
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?must be set, and safe in a URL}
    volumes:
      - postgres:/var/lib/postgresql/data
    networks: [store]
    healthcheck:
      # Over TCP, since the server that sets up a new database answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=gateway]
      interval: 2s
      retries: 30
    restart: unless-stopped
    security_opt: ["no-new-privileges:true"]

  nginx:
    image: nginx:1.28-alpine
    ports:
      - "${HTTPS_PORT:-443}:8443"
    volumes:
      - ./nginx.conf:/etc/nginx/nginx.conf:ro
      - ${TLS_FOLDER:-./tls}:/etc/nginx/tls:ro
    networks: [front]
    depends_on: [gateway-1, gateway-2]
    restart: unless-stopped
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    # To read a private key of any owner, and to start workers that are not root.
    cap_add: [CHOWN, DAC_OVERRIDE, KILL, SETGID, SETUID]
    security_opt: ["no-new-privileges:true"]

networks:
  front:
    ipam:
      config:
        - subnet: 172.29.83.0/24
          # Keeps other containers off the replicas' addresses.
          ip_range: 172.29.83.128/25
  store:
    internal: true

volumes:
  cache:
  postgres:
