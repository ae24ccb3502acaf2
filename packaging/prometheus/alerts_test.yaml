# promtool test rules alerts_test.yaml. Each rule is seen to stay silent, and then to fire.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a table degrades at minute 10, while the debt of a healthy one grows just as fast
    interval: 1m
    input_series:
      - {series: 'dredge_table_info{table="a", tier="p1", owner="shop"}', values: 1x200}
      - {series: 'dredge_table_info{table="b", tier="p2"}', values: 1x200}
      - {series: 'dredge_table_info{table="c", tier="p2"}', values: 1x200}
      - {series: 'dredge_table_degraded{table="a"}', values: 0x9 1x150 0x40}
      - {series: 'dredge_table_degraded{table="b"}', values: 0x200}
      - {series: 'dredge_table_degraded{table="c"}', values: 0x59 1x99 0x40}
      - {series: 'dredge_table_debt_files{table="a"}', values: 100+1x200}
      - {series: 'dredge_table_debt_files{table="b"}', values: 100+1x200}
      - {series: 'dredge_table_debt_files{table="c"}', values: 100x200}
    alert_rule_test:
      - {alertname: DredgeTableDegraded, eval_time: 9m}
      - alertname: DredgeTableDegraded
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, table: a, tier: p1, owner: shop}
            exp_annotations: {summary: Maintenance of a keeps failing.}
      - {alertname: DredgeTableDegraded, eval_time: 170m}
      - {alertname: DredgeBacklogGrowing, eval_time: 80m}
      - alertname: DredgeBacklogGrowing
        eval_time: 150m
        exp_alerts:
          - exp_labels: {severity: critical, table: a, tier: p1, owner: shop}
            exp_annotations: {summary: "a is degraded, and its debt has grown to 250 files."}

  - name: a table's other troubles begin at minute 10
    interval: 1m
    input_series:
      - {series: 'dredge_table_info{table="a", tier="p1"}', values: 1x30}
      - {series: 'dredge_table_failed_check{table="a"}', values: _x10 1x20}
      - {series: 'dredge_table_failed_check{table="unlisted"}', values: _x10 1x20}
      - {series: 'dredge_table_objective_breached{table="a", objective="history"}', values: 0x30}
      - {series: 'dredge_table_objective_breached{table="a", objective="orphans"}', values: 0x9 1x20}
      - {series: 'dredge_table_error_budget_remaining_seconds{table="a", objective="orphans"}', values: 540-60x30}
      - {series: 'dredge_table_log_bytes{table="a"}', values: 9999999999x9 10000000000x20}
    alert_rule_test:
      - {alertname: DredgeFailedCheck, eval_time: 9m}
      - alertname: DredgeFailedCheck
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, table: a, tier: p1}
            exp_annotations: {summary: "A commit or deletion in a failed its check, and the table is paused."}
          - exp_labels: {severity: critical, table: unlisted}
            exp_annotations: {summary: "A commit or deletion in unlisted failed its check, and the table is paused."}
      - {alertname: DredgeObjectiveBreached, eval_time: 24m}
      - alertname: DredgeObjectiveBreached
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, table: a, tier: p1, objective: orphans}
            exp_annotations: {summary: a is in breach of its orphans objective.}
      - {alertname: DredgeErrorBudgetSpent, eval_time: 24m}
      - alertname: DredgeErrorBudgetSpent
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: info, table: a, tier: p1, objective: orphans}
            exp_annotations: {summary: a has spent the error budget of its orphans objective.}
      - {alertname: DredgeLargeLog, eval_time: 24m}
      - alertname: DredgeLargeLog
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, table: a, tier: p1}
            exp_annotations: {summary: The Delta log of a holds 10GB.}

  - name: the service's troubles begin at minute 10
    interval: 1m
    input_series:
      - {series: 'up{job="dredge", instance="h"}', values: 1x9 0x70}
      - {series: 'up{job="other", instance="h"}', values: 0x80}
      - {series: 'dredge_live{job="dredge", instance="i"}', values: 1x9 0x70}
      - {series: 'dredge_ready{instance="h"}', values: 1x9 0x70}
      - {series: 'dredge_state_readable{instance="i"}', values: 1x9 0x70}
      - {series: 'dredge_config_reload_failed{instance="h"}', values: 0x9 1x70}
      - {series: 'dredge_discovery_problems{instance="h"}', values: 0x9 2x70}
      - {series: 'dredge_outages{instance="h"}', values: 0x9 1x70}
      - {series: 'dredge_over_capacity{instance="h"}', values: 0x9 1x70}
      - {series: 'dredge_alerts_failed_total{instance="h"}', values: 0x9 1+1x70}
      - {series: 'dredge_queued_alerts{instance="h"}', values: 0x9 1x70}
      - {series: 'dredge_alerts_failed_total{instance="recovered"}', values: 0x9 1x70}
      - {series: 'dredge_queued_alerts{instance="recovered"}', values: 0x9 1 0x69}
    alert_rule_test:
      - {alertname: DredgeDown, eval_time: 14m}
      - alertname: DredgeDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, job: dredge, instance: h}
            exp_annotations: {summary: "dredge on h does not answer, or its scheduler is stuck."}
          - exp_labels: {severity: critical, job: dredge, instance: i}
            exp_annotations: {summary: "dredge on i does not answer, or its scheduler is stuck."}
      - {alertname: DredgeNotReady, eval_time: 24m}
      - alertname: DredgeNotReady
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, instance: h}
            exp_annotations: {summary: "dredge on h has not found its tables, or cannot use its state file."}
          - exp_labels: {severity: warning, instance: i}
            exp_annotations: {summary: "dredge on i has not found its tables, or cannot use its state file."}
      - {alertname: DredgeReloadFailed, eval_time: 9m}
      - alertname: DredgeReloadFailed
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: h}
            exp_annotations: {summary: "dredge on h refused its new configuration, and keeps the old one."}
      - {alertname: DredgeDiscoveryFailing, eval_time: 39m}
      - alertname: DredgeDiscoveryFailing
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, instance: h}
            exp_annotations: {summary: dredge on h cannot search all of its catalogs and folders.}
      - {alertname: DredgeOutage, eval_time: 24m}
      - alertname: DredgeOutage
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, instance: h}
            exp_annotations: {summary: dredge on h cannot reach a store or catalog.}
      - {alertname: DredgeOverCapacity, eval_time: 69m}
      - alertname: DredgeOverCapacity
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, instance: h}
            exp_annotations: {summary: Debt arrives faster than the budgets of dredge on h can pay it.}
      - {alertname: DredgeWebhookFailing, eval_time: 24m}
      - alertname: DredgeWebhookFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, instance: h}
            exp_annotations: {summary: dredge on h cannot deliver alerts to its webhook.}
