{{- if and .Values.serviceMonitor.enabled (not .Values.rbac.only) }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "espalier.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  # The alert rules look for job="espalier".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "espalier.selector" . | nindent 6 }}
  endpoints:
    - port: api
      {{- if .Values.tls.enabled }}
      {{- if not .Values.serviceMonitor.tlsConfig }}
        {{- fail "serviceMonitor needs tlsConfig, with the serverName and the ca of the pods' certificate" }}
      {{- end }}
      scheme: https
      tlsConfig: {{ toJson .Values.serviceMonitor.tlsConfig }}
      {{- end }}
{{- end }}
{{- if and .Values.prometheusRule.enabled (not .Values.rbac.only) }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "espalier.metadata" . | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
