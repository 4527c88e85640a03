# promtool test rules tests/chart/alerts.test.yaml
rule_files: [../../deploy/espalier/alerts.yaml]
tests:
  - name: one replica is down, one Lease changes hands, a reconcile fails once, and callers make mistakes
    interval: 1m
    input_series:
      - {series: 'up{job="espalier", pod="a"}', values: 1x90}
      - {series: 'up{job="espalier", pod="b"}', values: 0x90}
      - {series: 'espalier_leases{state="vacant"}', values: 0x20 1 0x68}
      - {series: 'espalier_lease_transitions_total', values: 0x20 1x69}
      - {series: 'espalier_caches{cluster="garden", state="fresh"}', values: 9x90}
      - {series: 'espalier_caches{cluster="garden", state="stale"}', values: 0x90}
      - {series: 'espalier_requests_total{code="NotFound"}', values: 0+600x90}
      - {series: 'espalier_reconciles_total{controller="mcm", result="error"}', values: 0x20 1x69}
      - {series: 'espalier_reconciles_total{controller="mcm", result="refused"}', values: 0+1x90}
      - {series: 'espalier_backups{freshness="overdue"}', values: 0x20 1x5 0x63}
      - {series: 'espalier_backups{freshness="not-expected"}', values: 5x90}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[90m])', eval_time: 90m, exp_samples: []}

  - name: everything is wrong
    interval: 1m
    input_series:
      - {series: 'up{job="espalier"}', values: 0x90}
      - {series: 'espalier_leases{state="vacant"}', values: 1x90}
      - {series: 'espalier_lease_transitions_total', values: 0+1x90}
      - {series: 'espalier_caches{cluster="garden", state="stale"}', values: 1x90}
      - {series: 'espalier_caches{cluster="seed", state="stale"}', values: 1x90}
      - {series: 'espalier_requests_total{code="Unavailable"}', values: 0+60x90}
      - {series: 'espalier_requests_total{code="ResourceExhausted"}', values: 0+120x90}
      - {series: 'espalier_reconciles_total{controller="mcm", result="error"}', values: 0+1x90}
      - {series: 'espalier_controller_queue_depth{controller="mcm"}', values: 200x90}
      - {series: 'espalier_controller_lacks_rights{controller="bastion"}', values: 1x90}
      - {series: 'espalier_shadow_writes{controller="quota"}', values: 1x90}
      - {series: 'espalier_reconcile_warnings_total{reason="WouldDropSecrets"}', values: 0+1x90}
      - {series: 'espalier_reconcile_warnings_total{controller="shoot-state", reason="TooLarge"}', values: 0+1x90}
      - {series: 'espalier_backups{freshness="overdue"}', values: 1x90}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 90m, exp_samples: [{labels: '{}', value: 14}]}
