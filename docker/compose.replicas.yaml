# Three replicas that share one queue on PostgreSQL, behind HAProxy on localhost:8080.
#   MDPD_TOKEN=... POSTGRES_PASSWORD=... docker compose -f docker/compose.replicas.yaml up -d
name: mdpd-replicas

services:
  mdpd:
    extends:
      file: compose.yaml
      service: mdpd
    ports: !reset []
    volumes: !reset []
    environment:
      MDPD_TOKEN: ${MDPD_TOKEN:?set it to the token that clients will send}
      MDPD_STORE: postgresql://mdpd@postgres/mdpd
      # Apart from the URL, where some characters would need escaping.
      PGPASSWORD: &password ${POSTGRES_PASSWORD:?set it to a password for the database}
    deploy:
      replicas: 3
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: mdpd
      POSTGRES_PASSWORD: *password
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which stays closed while the image is still creating the database.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mdpd]
      interval: 2s
      start_period: 60s
    restart: unless-stopped

  balancer:
    image: haproxy:lts-alpine
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - ./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
    depends_on:
      mdpd:
        condition: service_healthy
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 30s

volumes:
  database:
