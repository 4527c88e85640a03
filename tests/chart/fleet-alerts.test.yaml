# promtool test rules tests/chart/fleet-alerts.test.yaml
rule_files: [../../deploy/espalier/fleet-alerts.yaml]
tests:
  - name: a fleet that is well or at work, without the grant for ShootStates
    interval: 1m
    input_series:
      - {series: 'up{job="espalier-fleet"}', values: 1x90}
      - {series: 'espalier_cluster_attention{kind="Shoot", project="p", name="a", seed="eu", level="ok", instance="a"}', values: 1x90}
      - {series: 'espalier_cluster_attention{kind="Shoot", project="p", name="b", seed="eu", level="working", instance="a"}', values: 1x90}
      - {series: 'espalier_cluster_attention{kind="Shoot", project="p", name="c", seed="eu", level="unknown", instance="a"}', values: 1x90}
      - {series: 'espalier_fleet_source_stale{source="shootstates"}', values: 1x90}
      - {series: 'espalier_cluster_forced_upgrade_timestamp_seconds{project="p", name="a"}', values: 999999x90}
      - {series: 'espalier_cluster_backup_overdue{name="a"}', values: 0x90}
      - {series: 'espalier_rollout_state{name="r", state="Running"}', values: 1x90}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[90m])', eval_time: 90m, exp_samples: []}

  - name: each alert fires once, though two replicas report its cause
    interval: 1m
    input_series:
      - {series: 'up{job="espalier-fleet"}', values: 0x90}
      - {series: 'espalier_cluster_attention{kind="Shoot", project="p", name="a", seed="eu", level="failing", instance="a"}', values: 1x90}
      - {series: 'espalier_cluster_attention{kind="Shoot", project="p", name="a", seed="eu", level="failing", instance="b"}', values: 1x90}
      - {series: 'espalier_cluster_attention{kind="Shoot", project="p", name="b", seed="eu", level="unknown", instance="a"}', values: 1x90}
      - {series: 'espalier_cluster_attention{kind="Shoot", project="p", name="c", seed="eu", level="ok", instance="a"}', values: 1x90}
      - {series: 'espalier_fleet_source_stale{source="cluster/eu"}', values: 1x90}
      - {series: 'espalier_cluster_forced_upgrade_timestamp_seconds{project="p", name="a"}', values: 86400x90}
      - {series: 'espalier_cluster_backup_overdue{name="a"}', values: 1x90}
      - {series: 'espalier_rollout_state{name="r", state="Halted"}', values: 1x90}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="FleetMetricsMissing"}', value: 1}
          - {labels: '{alertname="FleetSourceStale"}', value: 1}
          - {labels: '{alertname="FleetClusterNeedsAttention"}', value: 1}
          - {labels: '{alertname="FleetSeedInTrouble"}', value: 1}
          - {labels: '{alertname="FleetUpgradeWillBeForced"}', value: 1}
          - {labels: '{alertname="FleetBackupOverdue"}', value: 1}
          - {labels: '{alertname="FleetRolloutHalted"}', value: 1}
