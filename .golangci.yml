version: "2"
run:
  timeout: 10m
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, durationcheck, errorlint, gocritic, intrange, nolintlint, revive, rowserrcheck, unconvert, usetesting]
  settings:
    depguard:
      rules:
        rules-do-no-io:
          files: ["**/session/internal/core/*.go", "!$test"]
          deny:
            - {pkg: context, desc: the rules wait for nothing}
            - {pkg: sync, desc: the rules start no goroutine}
            - {pkg: os, desc: the rules do no I/O}
            - {pkg: net, desc: the rules do no I/O}
    staticcheck:
      dot-import-whitelist: [github.com/unirealtime/unirealtime/internal/gatewaytest]
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-return
        - name: error-naming
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: unreachable-code
        - name: var-naming
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]
formatters:
  enable: [gofmt]
