version: "2"

run:
  build-tags: [manpages]

linters:
  default: standard
  enable:
    - asciicheck
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - intrange
    - makezero
    - nolintlint
    - predeclared
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    errcheck:
      exclude-functions:
        - golang.org/x/sys/unix.Close
        - syscall.Close
    depguard:
      # Data flows one way, from rule files to an errno, and no package reaches back.
      # Tests may assemble the layers above their own.
      rules:
        tables:
          list-mode: lax
          files: ["${base-path}/tables/**", "!$test"]
          allow: [github.com/denyfs/denyfs/internal/agents, github.com/denyfs/denyfs/internal/git/gitnames, github.com/denyfs/denyfs/internal/secretname, github.com/denyfs/denyfs/internal/unseen]
          deny:
            - { pkg: github.com/denyfs/denyfs, desc: tables imports only lists of names and characters }
            - { pkg: os, desc: tables does no I/O }
        host:
          list-mode: lax
          files: ["${base-path}/internal/host/**", "!$test"]
          allow: [github.com/denyfs/denyfs/tables]
          deny:
            - { pkg: github.com/denyfs/denyfs, desc: host imports only tables }
        homeview-and-fs:
          list-mode: lax
          files: ["${base-path}/homeview/**", "${base-path}/fs/**", "!$test"]
          allow: [github.com/denyfs/denyfs/tables, github.com/denyfs/denyfs/internal/host, github.com/denyfs/denyfs/fs]
          deny:
            - { pkg: github.com/denyfs/denyfs, desc: homeview and fs import only tables and host }
        rulesrc:
          list-mode: lax
          files: ["${base-path}/rulesrc/**", "!$test"]
          deny:
            - { pkg: github.com/denyfs/denyfs/judge, desc: rules come before any verdict }
            - { pkg: github.com/denyfs/denyfs/fs, desc: rules come before any mount }
            - { pkg: github.com/denyfs/denyfs/internal/sandbox, desc: rules come before any sandbox }
        deciding:
          list-mode: lax
          files:
            - "${base-path}/judge/**"
            - "${base-path}/internal/git/**"
            - "${base-path}/internal/places/**"
            - "${base-path}/internal/twins/**"
            - "!$test"
          allow: [os/user]
          deny:
            - { pkg: os, desc: the disk is reached through internal/host }
            - { pkg: github.com/denyfs/denyfs/fs, desc: the filesystem asks the judge and never the reverse }
            - { pkg: github.com/denyfs/denyfs/internal/sandbox, desc: the sandbox tells the judge its scope }
        confine:
          list-mode: lax
          files: ["${base-path}/internal/sandbox/confine/**", "!$test"]
          allow: [github.com/denyfs/denyfs/fs/mounting, github.com/denyfs/denyfs/fs/replay, github.com/denyfs/denyfs/internal/escape, github.com/denyfs/denyfs/internal/host]
          deny:
            - { pkg: github.com/denyfs/denyfs, desc: confining a process takes a list of mounts and knows no rule }
        command:
          list-mode: lax
          files: ["${base-path}/cmd/**", "!$test"]
          deny:
            - { pkg: github.com/denyfs/denyfs/fs$, desc: the command mounts through the root package }
            - { pkg: github.com/denyfs/denyfs/internal/sandbox/plan, desc: the command holds no policy }
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/denyfs/denyfs]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
