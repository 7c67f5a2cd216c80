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
          allow: [github.com/denyfs/denyfs/internal/git/gitnames, github.com/denyfs/denyfs/internal/unseen]
          deny:
            - { pkg: github.com/denyfs/denyfs, desc: tables imports only lists of names and characters }
            - { pkg: os, desc: tables does no I/O }
        homeview-and-fs:
          list-mode: lax
          files: ["${base-path}/homeview/**", "${base-path}/fs/**", "!$test"]
          allow: [github.com/denyfs/denyfs/tables, github.com/denyfs/denyfs/internal/host, github.com/denyfs/denyfs/fs]
          deny:
            - { pkg: github.com/denyfs/denyfs, desc: homeview and fs import only tables }
        rulesrc:
          list-mode: lax
          files: ["${base-path}/rulesrc/**", "!$test"]
          allow: [github.com/denyfs/denyfs/tables, github.com/denyfs/denyfs/homeview, github.com/denyfs/denyfs/internal/host, github.com/denyfs/denyfs/internal/unseen]
          deny:
            - { pkg: github.com/denyfs/denyfs, desc: rulesrc imports only tables and homeview }
        judge:
          list-mode: lax
          files: ["${base-path}/judge/**", "!$test"]
          deny:
            - { pkg: github.com/denyfs/denyfs/fs, desc: the filesystem asks the judge and never the reverse }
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
