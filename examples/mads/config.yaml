# run.sh puts the directory of its copy of this example in place of /EXAMPLE.
sites: []
sources:
  - name: example
    mad: "/EXAMPLE/im.sh"
    args: "/EXAMPLE/hosts"
rules:
  - source: example
    driver: external
    execution_mad: "/EXAMPLE/em.sh"
    execution_args: "/EXAMPLE/hosts"
    transfer_mad: "/EXAMPLE/tm.sh"
    transfer_args: "/EXAMPLE/hosts"
    job_format: rsl
    poll_interval: 1s
