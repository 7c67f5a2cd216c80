# shellcheck shell=bash source-path=SCRIPTDIR
# What the .deb installs: the unit, the mount helper and the AppArmor profile.
. ./expect.sh

view=/mnt/denyfs/shop/workspace
new_project
expect "the package's files are whole" '' dpkg --verify denyfs
expect "the unit is valid" '' systemd-analyze verify --man=no denyfs@shop.service

start_unit
expect "the unit serves once it has started" 'in main.go*.env: No such file*' as_dev cat $view/main.go $view/.env
expect "status finds it" "*source*$project*" denyfs status $view
systemctl kill --signal KILL denyfs@shop
await as_dev cat $view/main.go
expect "it is restarted after kill -9" 1 systemctl show --value --property NRestarts denyfs@shop
exec 3<$view/main.go
systemctl stop denyfs@shop
exec 3<&-
expect "it stops while in use" success systemctl show --value --property Result denyfs@shop
expect "it leaves no mount" '' findmnt $view

echo "$project $view fuse.denyfs allow_other,rules=$rules,nofail 0 0" >/etc/fstab
systemctl daemon-reload
systemctl start $view
expect "an fstab line mounts" 'in main.go*db.txt: No such file*' as_dev cat $view/main.go $view/secrets/db.txt
systemctl stop $view
expect "and unmounts" '' findmnt $view
: >/etc/fstab
systemctl daemon-reload

install -m 644 /usr/share/denyfs/apparmor/denyfs /etc/apparmor.d/denyfs
apparmor_parser --replace /etc/apparmor.d/denyfs
expect "the AppArmor profile loads, and run starts under it" 'denyfs (unconfined)' as_dev denyfs run -- cat /proc/self/attr/current
