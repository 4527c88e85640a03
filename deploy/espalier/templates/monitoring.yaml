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
{{- if and .Values.fleetMetrics.enabled (not .Values.rbac.only) }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ printf "%s-fleet" .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "espalier.labels" . | nindent 4 }}
    {{- with .Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "espalier.selector" . | nindent 6 }}
  endpoints:
    - port: api
      path: /v1/fleet-metrics
      interval: 1m
      authorization:
        credentials:
          name: {{ required "fleetMetrics needs tokenSecret, a Secret with a token of the garden" .Values.fleetMetrics.tokenSecret | quote }}
          key: token
      # The alert rules look for this job.
      relabelings: [{targetLabel: job, replacement: espalier-fleet}]
      {{- if .Values.tls.enabled }}
      {{- if not .Values.serviceMonitor.tlsConfig }}
        {{- fail "fleetMetrics needs serviceMonitor.tlsConfig, with the serverName and the ca of the pods' certificate" }}
      {{- end }}
      scheme: https
      tlsConfig: {{ toJson .Values.serviceMonitor.tlsConfig }}
      {{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ printf "%s-fleet" .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "espalier.labels" . | nindent 4 }}
    {{- with .Values.prometheusRule.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- .Files.Get "fleet-alerts.yaml" | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ printf "%s-fleet-dashboard" .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "espalier.labels" . | nindent 4 }}
    # Grafana's sidecar loads the ConfigMaps that have this label.
    grafana_dashboard: "1"
data:
  espalier-fleet.json: {{ .Files.Get "dashboard.json" | quote }}
{{- end }}
