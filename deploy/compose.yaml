# PROJECT=/srv/shop VIEW=/mnt/denyfs/shop docker compose -f deploy/compose.yaml run agent
#
# VIEW is an empty folder of root's, on a shared mount of the host.
# It needs Docker 25, and a Compose that knows `recursive`.
name: denyfs

services:
  denyfs:
    image: denyfs:local
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [mount, --allow-other, --rules, /rules/rules.json, /source, /view/workspace]
    restart: unless-stopped
    network_mode: none
    devices: [/dev/fuse]
    cap_add: [SYS_ADMIN]
    security_opt: [apparmor=unconfined] # The default profile forbids mount(2).
    volumes:
      - type: bind
        source: ${PROJECT:?the folder to show}
        target: /source
      - type: bind
        source: ${VIEW:?an empty folder on a shared mount}
        target: /view
        bind:
          propagation: rshared
      # The folder, since a bind of the file would miss an editor's save by rename.
      - ./rules:/rules:ro
      - state:/root/.local/state
    healthcheck:
      test: [CMD, /usr/bin/denyfs, status, /view/workspace]
      # Often until the view serves, since the agent waits for that, and seldom afterwards.
      start_interval: 1s
      start_period: 5m
      interval: 1m

  agent:
    image: debian:stable-slim # Your agent's image.
    command: [bash, -c, cd /view/workspace && exec bash]
    user: "1000:1000" # The owner of PROJECT's files.
    stdin_open: true
    tty: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges]
    depends_on:
      denyfs:
        condition: service_healthy
    volumes:
      # The mount's parent, as a slave, so that a restart of denyfs arrives here.
      # Only the parent is read-only, which guards the bare mount point meanwhile.
      - type: bind
        source: ${VIEW:?an empty folder on a shared mount}
        target: /view
        read_only: true
        bind:
          propagation: rslave
          recursive: writable

volumes:
  state:
