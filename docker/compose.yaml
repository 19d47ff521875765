# One node on localhost:8080. Without MDPD_TOKEN, it makes a token and prints it at each start.
#   docker compose -f docker/compose.yaml up -d
name: mdpd

services:
  mdpd:
    image: mdpd
    pull_policy: build
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      MDPD_TOKEN: ${MDPD_TOKEN:-}
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - data:/data
    # mdpd reads its share of the machine from limits such as this; `cpus` is another.
    mem_limit: 4g
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    # Longer than --drain-timeout.
    stop_grace_period: 30s

volumes:
  data:
