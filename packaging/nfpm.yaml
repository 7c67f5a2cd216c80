# scripts/release runs nfpm in a folder that holds what it built, and a link to the checkout.
name: denyfs
version: ${VERSION}
arch: ${ARCH}
platform: linux
section: utils
maintainer: denyfs
vendor: denyfs
license: Apache-2.0
description: |-
  FUSE filesystem that hides a workspace's secrets from coding agents
  denyfs shows a folder minus what its rules deny, and can confine a program
  to that view without root.
depends: [fuse3]
umask: 0o022
rpm:
  buildhost: localhost
contents:
  - {src: denyfs, dst: /usr/bin/denyfs}
  - {src: ../bin/denyfs, dst: /usr/sbin/mount.fuse.denyfs, type: symlink}
  - {src: checkout/packaging/denyfs@.service, dst: /usr/lib/systemd/system/denyfs@.service}
  # Not in /etc/apparmor.d, where an AppArmor older than 4 would fail on it.
  - {src: checkout/packaging/apparmor/denyfs, dst: /usr/share/denyfs/apparmor/denyfs}
  - {src: checkout/docs/rules.schema.json, dst: /usr/share/denyfs/rules.schema.json}
  - {src: man/*, dst: /usr/share/man/man1/}
  - {src: completion.bash, dst: /usr/share/bash-completion/completions/denyfs}
  - {src: completion.fish, dst: /usr/share/fish/vendor_completions.d/denyfs.fish}
  - {src: completion.zsh, dst: /usr/share/zsh/vendor-completions/_denyfs, packager: deb}
  - {src: completion.zsh, dst: /usr/share/zsh/site-functions/_denyfs, packager: rpm}
  - {src: checkout/LICENSE, dst: /usr/share/doc/denyfs/copyright, packager: deb}
  - {src: checkout/LICENSE, dst: /usr/share/licenses/denyfs/LICENSE, type: license, packager: rpm}
