# shellcheck shell=bash source-path=SCRIPTDIR
# Docker, with the view from the systemd unit.
. ./expect.sh

trap 'docker rm --force agent >/dev/null; systemctl stop denyfs@shop' EXIT

new_project
start_docker
start_unit
docker run --detach --name agent --user 1000:1000 --workdir /view/workspace \
	--mount type=bind,src=/mnt/denyfs/shop,dst=/view,readonly,bind-propagation=rslave,bind-recursive=writable \
	debian:stable-slim sleep infinity >/dev/null
attach docker exec --interactive agent sh
expect_view
expect "the rules hold for the container's root" 'in main.go*.env: No such file*' docker exec --user 0 agent cat main.go .env
expect_live_rules $rules

systemctl stop denyfs@shop
expect_no_view
systemctl start denyfs@shop
expect_view_again "after a stop"
systemctl kill --signal KILL denyfs@shop
expect_view_again "after kill -9"
