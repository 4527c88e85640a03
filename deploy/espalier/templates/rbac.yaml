{{- $rules := include "espalier.rules" . | fromJson }}
{{- /* The parts that this cluster plays. */}}
{{- $parts := dict }}
{{- with .Values.rbac.only }}
  {{- $parts = pick $rules . }}
{{- else }}
  {{- if not .Values.garden.kubeconfigSecret }}{{ $_ := set $parts "garden" $rules.garden }}{{ end }}
  {{- if include "espalier.runsOnSeed" . }}{{ $_ := set $parts "seed" $rules.seed }}{{ end }}
  {{- if .Values.seedSecrets }}
    {{- $list := dict "apiGroups" (list "") "resources" (list "secrets") "verbs" (list "list") }}
    {{- $_ := set $parts "seed-kubeconfigs" (dict .Release.Namespace (list $list)) }}
  {{- end }}
{{- end }}
{{- $account := dict "kind" "ServiceAccount" "name" .Release.Name "namespace" .Release.Namespace }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "espalier.metadata" . | nindent 2 }}
automountServiceAccountToken: {{ not (empty $parts) }}
{{- range $part, $byNamespace := $parts }}
{{- range $namespace, $rules := $byNamespace }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- $name := printf "espalier:%s:%s:%s" $.Release.Namespace $.Release.Name $part }}
{{- $metadata := dict "name" $name "labels" (include "espalier.labels" $ | fromYaml) }}
{{- with $namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- range $rules }}
  - {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $name }}}
subjects:
  {{- $.Values.rbac.subjects | default (list $account) | toYaml | nindent 2 }}
{{- end }}
{{- end }}
