# promtool test rules alerts_test.yml
rule_files: [alerts.yml]

tests:
  - name: nothing fires below the limits
    interval: 1m
    input_series:
      - {series: 'up{job="unirealtime", instance="a"}', values: 1+0x30}
      - {series: 'unirealtime_turns_total{job="unirealtime", instance="a", status="failed"}', values: 0+1x30}
      - {series: 'unirealtime_turns_total{job="unirealtime", instance="a", status="completed"}', values: 0+100x30}
      - {series: 'unirealtime_model_requests_total{job="unirealtime", instance="a", model="m", status="failed"}', values: 0+1x30}
      - {series: 'unirealtime_model_requests_total{job="unirealtime", instance="a", model="m", status="completed"}', values: 0+100x30}
      - {series: 'unirealtime_model_first_token_seconds_bucket{job="unirealtime", instance="a", model="m", le="5"}', values: 0+60x30}
      - {series: 'unirealtime_model_first_token_seconds_bucket{job="unirealtime", instance="a", model="m", le="10"}', values: 0+60x30}
      - {series: 'unirealtime_model_first_token_seconds_bucket{job="unirealtime", instance="a", model="m", le="+Inf"}', values: 0+60x30}
      - {series: 'unirealtime_added_delay_seconds_bucket{job="unirealtime", instance="a", le="0.128"}', values: 0+60x30}
      - {series: 'unirealtime_added_delay_seconds_bucket{job="unirealtime", instance="a", le="0.512"}', values: 0+60x30}
      - {series: 'unirealtime_added_delay_seconds_bucket{job="unirealtime", instance="a", le="+Inf"}', values: 0+60x30}
      - {series: 'unirealtime_store_commit_failures_total{job="unirealtime", instance="a"}', values: 0+0x30}
      - {series: 'unirealtime_store_commit_seconds_bucket{job="unirealtime", instance="a", le="0.128"}', values: 0+60x30}
      - {series: 'unirealtime_store_commit_seconds_bucket{job="unirealtime", instance="a", le="0.512"}', values: 0+60x30}
      - {series: 'unirealtime_store_commit_seconds_bucket{job="unirealtime", instance="a", le="+Inf"}', values: 0+60x30}
      - {series: 'unirealtime_calls_total{job="unirealtime", instance="a", tool="t", status="error"}', values: 0+5x30}
      - {series: 'unirealtime_calls_total{job="unirealtime", instance="a", tool="t", status="ok"}', values: 0+100x30}
      - {series: 'unirealtime_slow_clients_total{job="unirealtime", instance="a"}', values: 0+0.5x30}
      - {series: 'unirealtime_lease_lapses_total{job="unirealtime", instance="a"}', values: 0+0x30}
      - {series: 'unirealtime_nodes_seen{instance="a"}', values: 2+0x30}
      - {series: 'unirealtime_nodes_seen{instance="b"}', values: 2+0x30}
      - {series: 'process_open_fds{job="unirealtime", instance="a"}', values: 70+0x30}
      - {series: 'process_max_fds{job="unirealtime", instance="a"}', values: 100+0x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 20m, exp_samples: []}

  - interval: 1m
    alert_rule_test:
      - alertname: UnirealtimeMissing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: unirealtime, severity: critical}
            exp_annotations:
              summary: Prometheus finds no gateway.
              action: Start the gateway. If it runs, check that the name in prometheus.yml resolves to it.

  - interval: 1m
    input_series:
      - {series: 'up{job="unirealtime", instance="a"}', values: 0+0x30}
    alert_rule_test:
      - alertname: UnirealtimeDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: unirealtime, instance: a, severity: critical}
            exp_annotations:
              summary: a does not answer.
              action: Read that node's log, and check that Prometheus can reach its --ops-listen.

  - interval: 1m
    input_series:
      - {series: 'unirealtime_turns_total{job="unirealtime", instance="a", status="failed"}', values: 0+10x30}
      - {series: 'unirealtime_turns_total{job="unirealtime", instance="a", status="completed"}', values: 0+100x30}
    alert_rule_test:
      - alertname: UnirealtimeTurnsFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Over 5% of turns fail.
              action: Look in the log for the code of "a turn ended", and open a trace under Failures on the overview.

  - interval: 1m
    input_series:
      - {series: 'unirealtime_model_requests_total{job="unirealtime", instance="a", model="m", status="failed"}', values: 0+10x30}
      - {series: 'unirealtime_model_requests_total{job="unirealtime", instance="a", model="m", status="completed"}', values: 0+100x30}
    alert_rule_test:
      - alertname: UnirealtimeModelFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {model: m, severity: warning}
            exp_annotations:
              summary: Over 5% of requests to m fail.
              action: See the codes under Models on the sessions dashboard. Check the key, the provider's limits and --base-url.

  - interval: 1m
    input_series:
      - {series: 'unirealtime_model_first_token_seconds_bucket{job="unirealtime", instance="a", model="m", le="5"}', values: 0+0x30}
      - {series: 'unirealtime_model_first_token_seconds_bucket{job="unirealtime", instance="a", model="m", le="10"}', values: 0+60x30}
      - {series: 'unirealtime_model_first_token_seconds_bucket{job="unirealtime", instance="a", model="m", le="+Inf"}', values: 0+60x30}
    alert_rule_test:
      - alertname: UnirealtimeModelSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {model: m, severity: warning}
            exp_annotations:
              summary: m often takes over 5 s to begin.
              action: Check the provider's status or your model server's load. Shorten the history, or choose a faster model.

  - interval: 1m
    input_series:
      - {series: 'unirealtime_added_delay_seconds_bucket{job="unirealtime", instance="a", le="0.256"}', values: 0+0x30}
      - {series: 'unirealtime_added_delay_seconds_bucket{job="unirealtime", instance="a", le="0.512"}', values: 0+60x30}
      - {series: 'unirealtime_added_delay_seconds_bucket{job="unirealtime", instance="a", le="+Inf"}', values: 0+60x30}
    alert_rule_test:
      - alertname: UnirealtimeAddingDelay
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a often adds over 250 ms to the first token.
              action: Compare commit time and CPU on the nodes dashboard. Give it a faster store, more CPU or another node.

  - interval: 1m
    input_series:
      - {series: 'unirealtime_store_commit_failures_total{job="unirealtime", instance="a"}', values: 0+1x30}
    alert_rule_test:
      - alertname: UnirealtimeStoreFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: unirealtime, instance: a, severity: critical}
            exp_annotations:
              summary: a failed to write to its store.
              action: Read that node's log for the cause. Free disk space, or bring the database back. Devices resume by themselves.

  - interval: 1m
    input_series:
      - {series: 'unirealtime_store_commit_seconds_bucket{job="unirealtime", instance="a", le="0.256"}', values: 0+0x30}
      - {series: 'unirealtime_store_commit_seconds_bucket{job="unirealtime", instance="a", le="0.512"}', values: 0+60x30}
      - {series: 'unirealtime_store_commit_seconds_bucket{job="unirealtime", instance="a", le="+Inf"}', values: 0+60x30}
    alert_rule_test:
      - alertname: UnirealtimeStoreSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: Commits on a often take over 250 ms.
              action: Look for other work on its disk or database, and for delay on the network between them.

  - interval: 1m
    input_series:
      - {series: 'unirealtime_calls_total{job="unirealtime", instance="a", tool="t", status="error"}', values: 0+50x30}
      - {series: 'unirealtime_calls_total{job="unirealtime", instance="a", tool="t", status="ok"}', values: 0+100x30}
    alert_rule_test:
      - alertname: UnirealtimeToolFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {tool: t, severity: warning}
            exp_annotations:
              summary: Over a quarter of the calls to t fail.
              action: Check the tool's backend. For (unknown), the model makes names up, so check the instructions.

  - interval: 1m
    input_series:
      - {series: 'unirealtime_slow_clients_total{job="unirealtime", instance="a"}', values: 0+2x30}
    alert_rule_test:
      - alertname: UnirealtimeSlowClients
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Sockets keep being closed for not reading.
              action: Check the proxy's buffering and the devices' network. Have small devices ask for fewer events.

  - interval: 1m
    input_series:
      - {series: 'unirealtime_lease_lapses_total{job="unirealtime", instance="a"}', values: 0+1x30}
    alert_rule_test:
      - alertname: UnirealtimeLeaseLapsed
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: unirealtime, instance: a, severity: warning}
            exp_annotations:
              summary: a lost its lease, and gave up its users.
              action: Check its connections to the database and NATS, and whether it was paused or short of CPU.

  - interval: 1m
    input_series:
      - {series: 'unirealtime_nodes_seen{instance="a"}', values: 2+0x30}
      - {series: 'unirealtime_nodes_seen{instance="b"}', values: 1+0x30}
    alert_rule_test:
      - alertname: UnirealtimeNodesDisagree
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The nodes do not all see each other.
              action: Find the odd one under Nodes seen on the nodes dashboard, and check its /readyz, --database and --nats.

  - interval: 1m
    input_series:
      - {series: 'process_open_fds{job="unirealtime", instance="a"}', values: 90+0x30}
      - {series: 'process_max_fds{job="unirealtime", instance="a"}', values: 100+0x30}
    alert_rule_test:
      - alertname: UnirealtimeOutOfFiles
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: unirealtime, instance: a, severity: warning}
            exp_annotations:
              summary: a has used over 80% of its open files.
              action: Raise its limit (LimitNOFILE under systemd), or add a node.
