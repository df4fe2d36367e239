groups:
  - name: unirealtime
    rules:
      - alert: UnirealtimeMissing
        expr: absent(up{job="unirealtime"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Prometheus finds no gateway."
          action: Start the gateway. If it runs, check that the name in prometheus.yml resolves to it.

      - alert: UnirealtimeDown
        expr: up{job="unirealtime"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
          action: Read that node's log, and check that Prometheus can reach its --ops-listen.

      - alert: UnirealtimeTurnsFailing
        expr: |
          sum(increase(unirealtime_turns_total{status="failed"}[5m]))
            / sum(increase(unirealtime_turns_total[5m])) > 0.05
          and sum(increase(unirealtime_turns_total{status="failed"}[5m])) >= 3
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Over 5% of turns fail."
          action: Look in the log for the code of "a turn ended", and open a trace under Failures on the overview.

      - alert: UnirealtimeModelFailing
        expr: |
          sum by (model) (increase(unirealtime_model_requests_total{status="failed"}[5m]))
            / sum by (model) (increase(unirealtime_model_requests_total[5m])) > 0.05
          and sum by (model) (increase(unirealtime_model_requests_total{status="failed"}[5m])) >= 3
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Over 5% of requests to {{ $labels.model }} fail."
          action: See the codes under Models on the sessions dashboard. Check the key, the provider's limits and --base-url.

      - alert: UnirealtimeModelSlow
        expr: histogram_quantile(0.95, sum by (le, model) (rate(unirealtime_model_first_token_seconds_bucket[5m]))) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} often takes over 5 s to begin."
          action: Check the provider's status or your model server's load. Shorten the history, or choose a faster model.

      - alert: UnirealtimeAddingDelay
        expr: histogram_quantile(0.95, sum by (le, instance) (rate(unirealtime_added_delay_seconds_bucket[5m]))) > 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} often adds over 250 ms to the first token."
          action: Compare commit time and CPU on the nodes dashboard. Give it a faster store, more CPU or another node.

      - alert: UnirealtimeStoreFailing
        expr: increase(unirealtime_store_commit_failures_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} failed to write to its store."
          action: Read that node's log for the cause. Free disk space, or bring the database back. Devices resume by themselves.

      - alert: UnirealtimeStoreSlow
        expr: histogram_quantile(0.95, sum by (le, instance) (rate(unirealtime_store_commit_seconds_bucket[5m]))) > 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Commits on {{ $labels.instance }} often take over 250 ms."
          action: Look for other work on its disk or database, and for delay on the network between them.

      - alert: UnirealtimeToolFailing
        expr: |
          sum by (tool) (increase(unirealtime_calls_total{status=~"error|unknown"}[5m]))
            / sum by (tool) (increase(unirealtime_calls_total[5m])) > 0.25
          and sum by (tool) (increase(unirealtime_calls_total{status=~"error|unknown"}[5m])) >= 3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over a quarter of the calls to {{ $labels.tool }} fail."
          action: Check the tool's backend. For (unknown), the model makes names up, so check the instructions.

      - alert: UnirealtimeSlowClients
        expr: sum(increase(unirealtime_slow_clients_total[10m])) > 10
        labels: {severity: warning}
        annotations:
          summary: "Sockets keep being closed for not reading."
          action: Check the proxy's buffering and the devices' network. Have small devices ask for fewer events.

      - alert: UnirealtimeLeaseLapsed
        expr: increase(unirealtime_lease_lapses_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} lost its lease, and gave up its users."
          action: Check its connections to the database and NATS, and whether it was paused or short of CPU.

      - alert: UnirealtimeNodesDisagree
        expr: min(unirealtime_nodes_seen) < max(unirealtime_nodes_seen)
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The nodes do not all see each other."
          action: Find the odd one under Nodes seen on the nodes dashboard, and check its /readyz, --database and --nats.

      - alert: UnirealtimeOutOfFiles
        expr: process_open_fds{job="unirealtime"} / process_max_fds{job="unirealtime"} > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has used over 80% of its open files."
          action: Raise its limit (LimitNOFILE under systemd), or add a node.
