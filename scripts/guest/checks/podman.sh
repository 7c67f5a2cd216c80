# shellcheck shell=bash source-path=SCRIPTDIR
# Rootless Podman, with a view that the same user mounts.
. ./expect.sh

view=/run/user/1000/views/shop
inside() { as_dev podman exec agent "$@"; }
mount_view() { as_dev denyfs mount --background --rules $rules $project $view/workspace; }
trap 'as_dev podman rm --force --time 0 agent >/dev/null; as_dev denyfs unmount $view/workspace' EXIT

new_project
as_dev podman load --quiet --input /share/debian.tar
mount_view
as_dev podman run --detach --name agent --network none --workdir /view/workspace \
	--volume $view:/view:ro,rslave debian:stable-slim sleep infinity >/dev/null
expect_view
expect_live_rules $rules

as_dev denyfs unmount $view/workspace
expect_no_view
mount_view
expect_view_again "after a stop"
kill -KILL "$(as_dev denyfs status --json $view/workspace | jq .pid)"
mount_view
expect_view_again "after kill -9"

expect "keep-id has the view too, as the user" $'1000\n*.env: No such file*' \
	as_dev podman run --rm --network none --userns keep-id --workdir /view/workspace \
	--volume $view:/view:ro,rslave debian:stable-slim sh -c 'touch kept.txt && stat -c %u kept.txt && cat .env'
expect "and what it made is the user's" dev stat -c %U $project/kept.txt
