version: "2"

formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/gridwright/gridwright]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - misspell
    - noctx
    - nolintlint
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign

  exclusions:
    rules:
      # Where an error from Close matters, after writing, Close is not deferred.
      - linters: [errcheck]
        source: '^\s*defer .*\.Close\(\w*\)( //.*)?$'

  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      checks: [all]

    # The arrows of docs/architecture.md. Each rule denies all of this module but
    # what it allows; a name that ends in $ leaves out the packages below it.
    # The leaves (codec, home, passwd, suggest, version) and words are open to all, and testbed
    # to tests.
    depguard:
      rules:
        leaves:
          list-mode: lax
          files: ["${base-path}/internal/codec/**", "${base-path}/internal/console/**", "${base-path}/internal/drawing/**", "${base-path}/internal/home/**", "${base-path}/internal/latency/**", "${base-path}/internal/passwd/**", "${base-path}/internal/suggest/**", "${base-path}/internal/testbed/**", "${base-path}/internal/vitals/**", "${base-path}/internal/version/**"]
          deny: &ours
            - pkg: github.com/gridwright/gridwright/
              desc: imports point one way; see docs/architecture.md
          allow:
            - &codec github.com/gridwright/gridwright/internal/codec
            - &console github.com/gridwright/gridwright/internal/console
            - &home github.com/gridwright/gridwright/internal/home
            - &passwd github.com/gridwright/gridwright/internal/passwd
            - &suggest github.com/gridwright/gridwright/internal/suggest
            - &testbed github.com/gridwright/gridwright/internal/testbed
            - &version github.com/gridwright/gridwright/internal/version
            - &vitals github.com/gridwright/gridwright/internal/vitals
            - &words github.com/gridwright/gridwright/internal/words
        vocabulary:
          list-mode: lax
          files: ["${base-path}/internal/job/**", "${base-path}/internal/host/**", "${base-path}/internal/pilot/**", "${base-path}/config/**"]
          deny: *ours
          allow:
            - *codec
            - *home
            - *passwd
            - *suggest
            - *testbed
            - *words
            - github.com/gridwright/gridwright/config$ # for config/legacy
            - github.com/gridwright/gridwright/internal/job # for config and pilot
            - github.com/gridwright/gridwright/internal/host # for config, which checks the presets
            - github.com/gridwright/gridwright/internal/submit # likewise
            - &pilot github.com/gridwright/gridwright/internal/pilot
        client:
          list-mode: lax
          files: ["${base-path}/client/**", "!$test"] # its tests start a real daemon
          deny: *ours
          allow:
            - github.com/gridwright/gridwright/internal/job
            - *codec
            - *console
            - *home
            - *suggest
            - *testbed
            - *words
        submit:
          list-mode: lax
          files: ["${base-path}/internal/submit/**"]
          deny: *ours
          allow:
            - github.com/gridwright/gridwright/client
            - github.com/gridwright/gridwright/internal/format
            - github.com/gridwright/gridwright/internal/job
            - *suggest
            - *words
        drmaa:
          list-mode: lax
          files: ["${base-path}/drmaa/*.go", "!$test"] # its tests start a real daemon
          deny: *ours
          allow:
            - github.com/gridwright/gridwright/client
            - github.com/gridwright/gridwright/internal/job
            - github.com/gridwright/gridwright/internal/submit
            - *home
        libdrmaa:
          list-mode: lax
          files: ["${base-path}/drmaa/libdrmaa/**"]
          deny: *ours
          allow:
            - github.com/gridwright/gridwright/client
            - github.com/gridwright/gridwright/drmaa
            - github.com/gridwright/gridwright/internal/format/jt
            - github.com/gridwright/gridwright/internal/host
            - github.com/gridwright/gridwright/internal/job
            - *home
            - *suggest
            - *version
        formats:
          list-mode: lax
          files: ["${base-path}/internal/format/**", "${base-path}/internal/words/**"]
          deny: *ours
          allow:
            - github.com/gridwright/gridwright/internal/workflow
            - github.com/gridwright/gridwright/internal/format
            - github.com/gridwright/gridwright/internal/job
            - *codec
            - *home
            - *suggest
            - *testbed
            - *words
        workflow:
          list-mode: lax
          files: ["${base-path}/internal/workflow/**", "${base-path}/internal/ledger/**"]
          deny: *ours
          allow:
            - github.com/gridwright/gridwright/internal/job
            - &workflow github.com/gridwright/gridwright/internal/workflow
            - &ledger github.com/gridwright/gridwright/internal/ledger
            - *codec
            - *suggest
            - *testbed
            - *words
        report:
          list-mode: lax
          files: ["${base-path}/internal/report/**"]
          deny: *ours
          allow:
            - &report github.com/gridwright/gridwright/internal/report
            - &drawing github.com/gridwright/gridwright/internal/drawing
            - github.com/gridwright/gridwright/internal/job
        dashboard: # it knows the daemon by the public API alone
          list-mode: lax
          files: ["${base-path}/internal/tell/**", "${base-path}/internal/web/**"]
          deny: *ours
          allow:
            - &tell github.com/gridwright/gridwright/internal/tell
            - github.com/gridwright/gridwright/client
            - github.com/gridwright/gridwright/internal/host
            - github.com/gridwright/gridwright/internal/job
            - *drawing
            - *report
        sim:
          list-mode: lax
          files: ["${base-path}/internal/sim/**"]
          deny: *ours
          allow:
            - &sim github.com/gridwright/gridwright/internal/sim
            - github.com/gridwright/gridwright/config$ # for the test that the defaults agree
            - github.com/gridwright/gridwright/internal/engine
            - github.com/gridwright/gridwright/internal/format
            - github.com/gridwright/gridwright/internal/host
            - github.com/gridwright/gridwright/internal/job
            - github.com/gridwright/gridwright/scheduler
            - *pilot
            - *report
            - *suggest
        scheduler:
          list-mode: lax
          files: ["${base-path}/scheduler/**"]
          deny: *ours
          allow:
            - &latency github.com/gridwright/gridwright/internal/latency
            - *pilot
            - github.com/gridwright/gridwright/internal/host
            - github.com/gridwright/gridwright/internal/job
            - *codec
            - *home
            - *suggest
            - *testbed
            - *words
        migration:
          list-mode: lax
          files: ["${base-path}/migration/**"]
          deny: *ours
          allow:
            - github.com/gridwright/gridwright/internal/host
            - github.com/gridwright/gridwright/internal/job
            - *codec
            - *home
            - *suggest
            - *testbed
            - *words
        engine:
          list-mode: lax
          files: ["${base-path}/internal/engine/**"]
          deny: *ours
          allow:
            - *pilot
            - *workflow
            - github.com/gridwright/gridwright/internal/host
            - github.com/gridwright/gridwright/internal/job
            - github.com/gridwright/gridwright/migration
            - github.com/gridwright/gridwright/scheduler
            - *codec
            - *home
            - *suggest
            - *testbed
            - *words
        mad:
          list-mode: lax
          files: ["${base-path}/mad/**"]
          deny: *ours
          allow:
            - *vitals
            - *pilot
            - *ledger
            - github.com/gridwright/gridwright/internal/host
            - github.com/gridwright/gridwright/internal/format$
            - github.com/gridwright/gridwright/internal/format/jdl # the directory's tests try its GLUE names
            - github.com/gridwright/gridwright/internal/format/jsdl # for the test that reads back what is written
            - github.com/gridwright/gridwright/internal/job
            - github.com/gridwright/gridwright/mad
            - *console
            - *codec
            - *home
            - *passwd
            - *suggest
            - *version
            - *testbed
            - *words
        gwd:
          list-mode: lax
          files: ["${base-path}/gwd/**"]
          deny: *ours
          allow:
            - *vitals
            - *pilot
            - *workflow
            - github.com/gridwright/gridwright/client
            - github.com/gridwright/gridwright/config
            - github.com/gridwright/gridwright/gwd
            - github.com/gridwright/gridwright/internal/engine
            - github.com/gridwright/gridwright/internal/host
            - github.com/gridwright/gridwright/internal/job
            - github.com/gridwright/gridwright/mad$
            - github.com/gridwright/gridwright/mad/agent
            - github.com/gridwright/gridwright/mad/child
            - github.com/gridwright/gridwright/mad/info
            - *console
            - github.com/gridwright/gridwright/scheduler
            - *codec
            - *home
            - *passwd
            - *suggest
            - *version
            - *testbed
            - *words
        cli:
          list-mode: lax
          files: ["${base-path}/cli/**"]
          deny: *ours
          allow:
            - *vitals
            - github.com/gridwright/gridwright/internal/manual # for its tests
            - *pilot
            - *workflow
            - *ledger
            - github.com/gridwright/gridwright/cli
            - *drawing
            - *latency
            - *report
            - *sim
            - *tell
            - github.com/gridwright/gridwright/internal/web
            - github.com/gridwright/gridwright/client
            - github.com/gridwright/gridwright/config
            - github.com/gridwright/gridwright/gwd$
            - github.com/gridwright/gridwright/internal/submit
            - github.com/gridwright/gridwright/internal/format
            - github.com/gridwright/gridwright/internal/host
            - github.com/gridwright/gridwright/internal/job
            - github.com/gridwright/gridwright/mad$
            - github.com/gridwright/gridwright/mad/agent
            - github.com/gridwright/gridwright/mad/child
            - *codec
            - *home
            - *passwd
            - *suggest
            - *version
            - *testbed
            - *words
        main:
          list-mode: lax
          files: ["${base-path}/cmd/**"]
          deny: *ours
          allow:
            - github.com/gridwright/gridwright/cli$
            - *codec
            - *home
            - *suggest
            - *testbed
            - *words
        only-tests-use-testbed:
          list-mode: lax
          files: ["!$test"]
          deny:
            - pkg: github.com/gridwright/gridwright/internal/testbed
              desc: it is for tests
        pure:
          list-mode: lax
          files: ["${base-path}/internal/engine/**", "${base-path}/internal/workflow/**", "${base-path}/migration/**", "${base-path}/scheduler/**", "!$test"]
          deny:
            - {pkg: crypto/rand, desc: decisions are pure}
            - {pkg: log, desc: decisions are pure}
            - {pkg: math/rand, desc: decisions are pure}
            - {pkg: net, desc: decisions are pure}
            - {pkg: os, desc: decisions are pure}
            - {pkg: sync, desc: decisions are pure}
