# Alerting rules for `dredge serve`. docs/runbook.md says what to do about each.
#
# DredgeDown expects the scrape job to be named "dredge". A table's alerts carry its tier and owner, for routing.
groups:
  - name: dredge-tables
    rules:
      # dredge has already retried, or knows that retrying is no use, so this does not wait.
      - alert: DredgeTableDegraded
        expr: |
          (dredge_table_degraded == 1)
            * on (job, instance, table) group_left (tier, owner) dredge_table_info
        labels: {severity: warning}
        annotations:
          summary: "Maintenance of {{ $labels.table }} keeps failing."

      - alert: DredgeBacklogGrowing
        expr: |
          (dredge_table_debt_files > 1.25 * min_over_time(dredge_table_debt_files[1d]) and dredge_table_degraded == 1)
            * on (job, instance, table) group_left (tier, owner) dredge_table_info
        for: 1h
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.table }} is degraded, and its debt has grown to {{ $value }} files."

      # A table that only commands act on has no dredge_table_info.
      - alert: DredgeFailedCheck
        expr: |
          dredge_table_failed_check * on (job, instance, table) group_left (tier, owner) dredge_table_info
            or on (job, instance, table) dredge_table_failed_check
        labels: {severity: critical}
        annotations:
          summary: "A commit or deletion in {{ $labels.table }} failed its check, and the table is paused."

      - alert: DredgeObjectiveBreached
        expr: |
          (dredge_table_objective_breached == 1)
            * on (job, instance, table) group_left (tier, owner) dredge_table_info
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.table }} is in breach of its {{ $labels.objective }} objective."

      - alert: DredgeErrorBudgetSpent
        expr: |
          (dredge_table_error_budget_remaining_seconds < 0)
            * on (job, instance, table) group_left (tier, owner) dredge_table_info
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.table }} has spent the error budget of its {{ $labels.objective }} objective."

      - alert: DredgeLargeLog
        expr: |
          (dredge_table_log_bytes >= 10e9)
            * on (job, instance, table) group_left (tier, owner) dredge_table_info
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The Delta log of {{ $labels.table }} holds {{ $value | humanize }}B."

  - name: dredge-service
    rules:
      - alert: DredgeDown
        expr: up{job="dredge"} == 0 or dredge_live == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "dredge on {{ $labels.instance }} does not answer, or its scheduler is stuck."

      - alert: DredgeNotReady
        expr: dredge_ready == 0 or dredge_state_readable == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "dredge on {{ $labels.instance }} has not found its tables, or cannot use its state file."

      - alert: DredgeReloadFailed
        expr: dredge_config_reload_failed == 1
        labels: {severity: warning}
        annotations:
          summary: "dredge on {{ $labels.instance }} refused its new configuration, and keeps the old one."

      - alert: DredgeDiscoveryFailing
        expr: dredge_discovery_problems > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "dredge on {{ $labels.instance }} cannot search all of its catalogs and folders."

      - alert: DredgeOutage
        expr: dredge_outages > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "dredge on {{ $labels.instance }} cannot reach a store or catalog."

      - alert: DredgeOverCapacity
        expr: dredge_over_capacity == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Debt arrives faster than the budgets of dredge on {{ $labels.instance }} can pay it."

      - alert: DredgeWebhookFailing
        expr: dredge_queued_alerts > 0 and increase(dredge_alerts_failed_total[15m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "dredge on {{ $labels.instance }} cannot deliver alerts to its webhook."
