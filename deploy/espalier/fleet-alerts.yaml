# A Prometheus rule file for /v1/fleet-metrics. It expects job="espalier-fleet".
# Each replica reports the whole fleet, so every rule first merges the replicas with `max`.
groups:
  - name: espalier-fleet
    rules:
      - alert: FleetMetricsMissing
        expr: max(up{job="espalier-fleet"}) == 0 or absent(up{job="espalier-fleet"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The fleet's metrics cannot be scraped, so none of these alerts can fire. Check the scraper's token.
      - alert: FleetSourceStale
        expr: min by (source) (espalier_fleet_source_stale{source!="shootstates"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The series that draw on {{ $labels.source }} are out of date or missing."
      - alert: FleetClusterNeedsAttention
        expr: max by (kind, project, name) (espalier_cluster_attention{level=~"failing|stuck"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.project }}/{{ $labels.name }} is failing or stuck. `espalier problems` says why."
      - alert: FleetSeedInTrouble
        expr: >-
          count by (seed) (max by (seed, kind, project, name) (espalier_cluster_attention{seed!="", level=~"failing|stuck|unknown"}))
          / count by (seed) (max by (seed, kind, project, name) (espalier_cluster_attention)) > 0.5
          and count by (seed) (max by (seed, kind, project, name) (espalier_cluster_attention)) >= 3
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Most clusters on seed {{ $labels.seed }} are failing, stuck or unknown."
      - alert: FleetUpgradeWillBeForced
        expr: min by (project, name) (espalier_cluster_forced_upgrade_timestamp_seconds) - time() < 7 * 86400
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Shoot {{ $labels.project }}/{{ $labels.name }} will be forced off a version within seven days."
      - alert: FleetBackupOverdue
        expr: min by (kind, project, name) (espalier_cluster_backup_overdue) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The backup of {{ $labels.kind }} {{ $labels.project }}/{{ $labels.name }} is overdue."
      - alert: FleetRolloutHalted
        expr: max by (name) (espalier_rollout_state{state="Halted"})
        labels: {severity: critical}
        annotations:
          summary: "Rollout {{ $labels.name }} has halted. `espalier rollout status` names the cluster and its cause."
