# shellcheck shell=bash source-path=SCRIPTDIR
# The dev container, under the reference command-line tool and Docker.
. ./expect.sh

view=/run/user/1000/views$project.view/workspace
container() { docker ps --quiet --filter label=devcontainer.local_folder=$project; }
up() { as_dev devcontainer up --workspace-folder $project >/tmp/up.log 2>&1 || { cat /tmp/up.log && false; }; }
trap 'docker rm --force "$(container)" >/dev/null; as_dev denyfs unmount $view' EXIT

new_project
start_docker
usermod --append --groups docker dev
as_dev install -D -m 644 /share/checkout/deploy/devcontainer/devcontainer.json .devcontainer/devcontainer.json
as_dev install -m 644 $rules .denyfs.json
as_dev sh -c 'git add -A && git commit -q --amend --no-edit'

up
attach docker exec --interactive "$(container)" sh
expect "a command starts in the view" 'in main.go*.env: No such file*' as_dev devcontainer exec --workspace-folder $project cat main.go .env
expect_view
expect "the container cannot change what the host will run" '*Permission denied' in_view 'echo >>.devcontainer/devcontainer.json'
expect_live_rules $project/.denyfs.json

as_dev denyfs unmount $view
expect_no_view
up
expect_view_again "at the next start"
