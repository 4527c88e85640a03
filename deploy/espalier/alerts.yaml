# A Prometheus rule file. It expects job="espalier", and tells releases apart by `namespace` and `service`.
groups:
  - name: espalier
    rules:
      - alert: EspalierDown
        expr: max by (namespace, service) (up{job="espalier"}) == 0 or absent(up{job="espalier"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of Espalier answers.
      - alert: EspalierLeaseVacant
        expr: min by (namespace, service) (espalier_leases{state="vacant"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica leads the garden or a seed, so its controllers do not act.
      - alert: EspalierGardenStale
        expr: max by (namespace, service) (espalier_caches{cluster="garden", state="stale"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A replica cannot watch the garden. Its log says why.
      - alert: EspalierSeedStale
        expr: max by (namespace, service) (espalier_caches{cluster="seed", state="stale"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A replica cannot watch a seed. The sources of a list name it.
      - alert: EspalierLeasesFlapping
        expr: sum by (namespace, service) (rate(espalier_lease_transitions_total[10m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Leases keep changing hands. The garden may be slow.
      - alert: EspalierRequestsFailing
        expr: |
          sum by (namespace, service) (
            rate(espalier_requests_total{code=~"Internal|Unknown|Unavailable|DeadlineExceeded"}[5m])
          ) / sum by (namespace, service) (rate(espalier_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of API calls fail through no fault of the caller.
      - alert: EspalierRequestsLimited
        expr: sum by (namespace, service) (rate(espalier_requests_total{code="ResourceExhausted"}[5m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than one call a second runs into a limit.
      - alert: EspalierReconcilesFailing
        # A failure is retried at least every 10 minutes, so the window must be longer.
        expr: sum by (namespace, service, controller) (rate(espalier_reconciles_total{result="error"}[15m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Controller {{ $labels.controller }} keeps failing. GET /v1/controllers has its last error.
      - alert: EspalierControllerLacksRights
        expr: max by (namespace, service, controller) (espalier_controller_lacks_rights) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Controller {{ $labels.controller }} does not do its job. GET /v1/controllers names the rights that it lacks.
      - alert: EspalierQueueBacklog
        expr: sum by (namespace, service, controller) (espalier_controller_queue_depth) > 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Controller {{ $labels.controller }} does not keep up. Consider its concurrentSyncs.
      - alert: EspalierShadowDiffers
        expr: max by (namespace, service, controller) (espalier_shadow_writes) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: The shadow of {{ $labels.controller }} would write. See espalier get shadow-writes.
      - alert: EspalierBackupWouldDropSecrets
        # A refusal is retried at least every 13 minutes.
        expr: sum by (namespace, service) (rate(espalier_reconcile_warnings_total{reason="WouldDropSecrets"}[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: A seed has lost a Shoot's CA or key, and its backups have stopped. An Event on the Shoot names it.
      - alert: EspalierBackupTooLarge
        expr: |
          sum by (namespace, service, reason) (
            rate(espalier_reconcile_warnings_total{controller=~"shoot-(state|archive)", reason=~"TooLarge|BackupNearLimit"}[1h])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: A Shoot's state is near or over the size that a migration can save. An Event on the Shoot says so.
      - alert: EspalierBackupsOverdue
        expr: max by (namespace, service) (espalier_backups{freshness="overdue"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Some Shoots have no recent ShootState. See espalier backups readiness -A --freshness overdue.
