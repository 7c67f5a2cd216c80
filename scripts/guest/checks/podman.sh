# shellcheck shell=bash source-path=SCRIPTDIR
# Rootless Podman, with a view that the same user mounts.
. ./expect.sh

view=/run/user/1000/views/shop
mount_view() { as_dev denyfs mount --background --rules $rules $project $view/workspace; }
trap 'as_dev podman rm --force --time 0 agent >/dev/null; as_dev denyfs unmount $view/workspace' EXIT

new_project
as_dev podman load --quiet --input /share/debian.tar
mount_view
as_dev podman run --detach --name agent --network none --userns keep-id --workdir /view/workspace \
	--volume $view:/view:ro,rslave debian:stable-slim sleep infinity >/dev/null
attach as_dev podman exec --interactive agent sh
expect_view
expect_live_rules $rules

as_dev denyfs unmount $view/workspace
expect_no_view
mount_view
expect_view_again "after a stop"
kill -KILL "$(as_dev denyfs status --json $view/workspace | jq .pid)"
mount_view
expect_view_again "after kill -9"
