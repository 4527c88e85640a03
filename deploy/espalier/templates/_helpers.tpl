{{- define "espalier.selector" -}}
app.kubernetes.io/name: espalier
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "espalier.labels" -}}
{{ include "espalier.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "espalier.metadata" -}}
name: {{ .Release.Name | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "espalier.labels" . | nindent 2 }}
{{- end }}

{{- define "espalier.leaseNamespace" -}}
{{ .Values.garden.namespace | default .Release.Namespace }}
{{- end }}

{{/* Not empty if the pod's own cluster is a seed. */}}
{{- define "espalier.runsOnSeed" -}}
{{ range .Values.seeds }}{{ if not .kubeconfigSecret }}true{{ end }}{{ end }}
{{- end }}

{{/*
The rules that the enabled features need, as JSON: {garden, seed}, each by namespace, with "" for the whole cluster.
It fails on values that contradict each other.
*/}}
{{- define "espalier.rules" -}}
{{- $rights := .Files.Get "rights.yaml" | fromYaml }}
{{- $values := .Values }}
{{- if and $values.readOnly (or $values.controllers $values.apiWrites) }}
  {{- fail "controllers and apiWrites write: set readOnly=false, or name the controllers in shadow" }}
{{- end }}

{{- /* Each feature, and whether it acts. */}}
{{- $acts := dict "reads" true }}
{{- if $values.grants.shootStates }}{{ $_ := set $acts "backup-age" true }}{{ end }}
{{- if $values.kubermaticRights }}{{ $_ := set $acts "kubermatic-rights" true }}{{ end }}
{{- if $values.kubermaticMachines }}{{ $_ := set $acts "kubermatic-machines" true }}{{ end }}
{{- range $list := list "shadow" "controllers" "apiWrites" }}
  {{- range get $values $list }}
    {{- range ternary $rights.group (list .) (eq . "garden") }}
      {{- if and (hasKey $acts .) (ne (get $acts .) (ne $list "shadow")) }}
        {{- fail (printf "%s is in both controllers and shadow: choose one" .) }}
      {{- end }}
      {{- $_ := set $acts . (ne $list "shadow") }}
    {{- end }}
  {{- end }}
{{- end }}

{{- $grantFor := dict "secrets" "secrets" "internalsecrets" "secrets" "shootstates" "shootStates" }}
{{- $rules := dict "garden" dict "seed" dict }}
{{- range $name, $isActing := $acts }}
  {{- range $part := prepend (dig $name "with" list $rights.features) $name }}
    {{- range $cluster, $byNamespace := $rules }}
      {{- range $rule := dig $part $cluster list $rights.features }}
        {{- $verbs := list }}
        {{- range $rule.verbs }}
          {{- if or $isActing (has . (list "get" "list" "watch")) }}{{ $verbs = append $verbs . }}{{ end }}
        {{- end }}
        {{- /* Values that name the group need not grant ShootStates. Its controller for them then waits for its rights. */}}
        {{- $isNamed := has $name (concat $values.controllers $values.shadow) }}
        {{- if and (has $name $rights.group) (not $isNamed) (has "shootstates" $rule.resources) (not $values.grants.shootStates) }}
          {{- $verbs = list }}
        {{- end }}
        {{- if $verbs }}
          {{- range $rule.resources }}
            {{- $grant := get $grantFor . }}
            {{- if and $grant (not (get $values.grants $grant)) }}
              {{- fail (printf "%s needs access to %s in the %s: set grants.%s=true to allow it" $name . $cluster $grant) }}
            {{- end }}
          {{- end }}
          {{- $new := dict "apiGroups" (list $rule.group) "resources" $rule.resources "verbs" $verbs }}
          {{- with $rule.names }}{{ $_ := set $new "resourceNames" . }}{{ end }}
          {{- $namespace := $rule.namespace | default "" }}
          {{- $_ := set $byNamespace $namespace (append (dig $namespace list $byNamespace) $new | uniq) }}
        {{- end }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}

{{- range $cluster, $byNamespace := $rules }}
  {{- $_ := set $byNamespace "" (concat (get $byNamespace "") (get $values.rbac.extraRules $cluster)) }}
{{- end }}
{{- if $values.controllers }}
  {{- $namespace := include "espalier.leaseNamespace" . }}
  {{- $leases := dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") "verbs" (list "list" "create" "patch") }}
  {{- $_ := set $rules.garden $namespace (append (dig $namespace list $rules.garden) $leases) }}
{{- end }}
{{- with $values.kubermaticSeeds }}
  {{- if not $values.grants.secrets }}
    {{- fail (printf "kubermaticSeeds needs access to secrets in namespace %s, which make Espalier administrator of each seed: set grants.secrets=true to allow it" .) }}
  {{- end }}
  {{- $secrets := dict "apiGroups" (list "") "resources" (list "secrets") "verbs" (list "get") }}
  {{- $_ := set $rules.garden . (append (dig . list $rules.garden) $secrets) }}
{{- end }}
{{- toJson $rules }}
{{- end }}
