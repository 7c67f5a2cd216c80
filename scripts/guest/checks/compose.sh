# shellcheck shell=bash source-path=SCRIPTDIR
# The image and the Compose file.
. ./expect.sh

export PROJECT=$project VIEW=/mnt/denyfs/composed COMPOSE_FILE=/srv/checkout/deploy/compose.yaml
trap 'docker rm --force agent >/dev/null; docker compose --progress quiet down --volumes' EXIT

new_project
build_image
rm -rf /srv/checkout
cp -r /share/checkout /srv/checkout
mkdir -p $VIEW
docker compose version
docker compose --progress quiet run --detach --name agent agent >/dev/null
attach docker exec --interactive agent sh
expect_view
expect "refusals are in the service's log" '*migrations/002.sql*' docker compose logs denyfs
expect_live_rules /srv/checkout/deploy/rules/rules.json

docker compose --progress quiet stop denyfs
expect_no_view
docker compose --progress quiet start denyfs
expect_view_again "after a stop"
kill -KILL "$(docker inspect --format '{{.State.Pid}}' denyfs-denyfs-1)"
expect_view_again "after kill -9"
