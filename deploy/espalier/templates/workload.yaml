{{- if not .Values.rbac.only }}
{{- $scheme := ternary "HTTPS" "HTTP" .Values.tls.enabled }}
{{- /* Where the garden is another cluster, the pod's own needs a kubeconfig. */}}
{{- $ownCluster := ternary "" "=/etc/espalier/config/own-cluster.kubeconfig" (empty .Values.garden.kubeconfigSecret) }}
{{- $requires := (.Files.Get "rights.yaml" | fromYaml).requires }}
{{- range concat .Values.controllers .Values.shadow }}
  {{- if and (has . $requires.workerType) (not $.Values.workerType) }}
    {{- fail (printf "%s needs workerType, the spec.type of the Workers that it answers for" .) }}
  {{- end }}
  {{- if and (has . $requires.seeds) (not (or $.Values.seeds $.Values.seedSecrets $.Values.kubermaticSeeds)) }}
    {{- fail (printf "%s works on seeds: name one in seeds, or set seedSecrets or kubermaticSeeds" .) }}
  {{- end }}
  {{- if and (has . $requires.history) (not $.Values.history.url) }}
    {{- fail (printf "%s needs history.url" .) }}
  {{- end }}
{{- end }}
{{- $history := .Values.history }}
{{- if ne (empty $history.url) (empty $history.recipients) }}
  {{- fail "history needs both url and recipients" }}
{{- end }}
{{- $backupKeys := dict "backup-identity" $history.identitySecret "backup-signing-key" $history.signingKeySecret "backup-verify-key" $history.verifyKeySecret }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "espalier.metadata" . | nindent 2 }}
data:
  config.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
  {{- if $ownCluster }}
  own-cluster.kubeconfig: |
    apiVersion: v1
    kind: Config
    current-context: own
    contexts:
      - {name: own, context: {cluster: own, user: own}}
    clusters:
      - name: own
        cluster:
          server: https://kubernetes.default.svc
          certificate-authority: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt
    users:
      - name: own
        user:
          tokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
  {{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "espalier.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "espalier.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "espalier.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- /* The configuration is read once, so a change must replace the pods. */}}
        {{- merge (dict "checksum/config" (toYaml .Values.config | sha256sum)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ .Release.Name | quote }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: espalier
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          args:
            - serve
            - --listen=0.0.0.0:8080
            - --config=/etc/espalier/config/config.yaml
            {{- if .Values.tls.enabled }}
            - --tls-cert=/etc/espalier/tls/tls.crt
            - --tls-key=/etc/espalier/tls/tls.key
            {{- else }}
            - --insecure-plaintext
            {{- end }}
            {{- if .Values.garden.kubeconfigSecret }}
            - --kubeconfig=/etc/espalier/garden/kubeconfig
            {{- end }}
            {{- range $index, $seed := .Values.seeds }}
            - --seed={{ .name }}{{ if .kubeconfigSecret }}=/etc/espalier/seed-{{ $index }}/kubeconfig{{ else }}{{ $ownCluster }}{{ end }}
            {{- end }}
            {{- if .Values.seedSecrets }}
            - --seed-secrets={{ .Release.Namespace }}{{ $ownCluster }}
            {{- end }}
            {{- with .Values.kubermaticSeeds }}
            - --kubermatic-seeds={{ . }}
            {{- end }}
            {{- if .Values.kubermaticRights }}
            - --kubermatic-rights
            {{- end }}
            {{- if .Values.readOnly }}
            - --read-only
            {{- end }}
            {{- with .Values.shadow }}
            - --shadow={{ join "," . }}
            {{- end }}
            {{- with .Values.controllers }}
            - --controllers={{ join "," . }}
            - --lease-namespace={{ include "espalier.leaseNamespace" $ }}
            - --lease-prefix={{ $.Values.leasePrefix }}
            {{- end }}
            {{- with .Values.workerType }}
            - {{ print "--worker-type=" . | quote }}
            {{- end }}
            {{- with .Values.workerName }}
            - {{ print "--worker-name=" . | quote }}
            {{- end }}
            {{- if .Values.grants.shootStates }}
            - --watch-backups
            {{- end }}
            {{- with $history.url }}
            - {{ print "--backup-url=" . | quote }}
            {{- end }}
            {{- range $history.recipients }}
            - {{ print "--backup-recipient=" . | quote }}
            {{- end }}
            {{- range $flag, $secret := $backupKeys }}
            {{- if $secret }}
            - --{{ $flag }}=/etc/espalier/{{ $flag }}/key
            {{- end }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env: {{ toJson .Values.env }}
          ports:
            - {name: api, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /readyz, port: api, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Lets the Service drop the pod before it stops listening.
            preStop: {sleep: {seconds: 5}}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          {{- $secrets := merge (dict "garden" .Values.garden.kubeconfigSecret) $backupKeys }}
          {{- if .Values.tls.enabled }}
            {{- $_ := set $secrets "tls" (.Values.tls.secretName | default (print .Release.Name "-tls")) }}
          {{- end }}
          {{- range $index, $seed := .Values.seeds }}
            {{- $_ := set $secrets (print "seed-" $index) .kubeconfigSecret }}
          {{- end }}
          volumeMounts:
            - {name: config, mountPath: /etc/espalier/config, readOnly: true}
            {{- range $name, $secret := $secrets }}
            {{- if $secret }}
            - {name: {{ $name }}, mountPath: /etc/espalier/{{ $name }}, readOnly: true}
            {{- end }}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ .Release.Name | quote }}}}
        {{- range $name, $secret := $secrets }}
        {{- if $secret }}
        - {name: {{ $name }}, secret: {secretName: {{ quote $secret }}}}
        {{- end }}
        {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "espalier.selector" . | nindent 14 }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      priorityClassName: {{ quote .Values.priorityClassName }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "espalier.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "espalier.selector" . | nindent 4 }}
  ports:
    - {name: api, port: {{ ternary 443 80 .Values.tls.enabled }}, targetPort: api}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "espalier.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "espalier.selector" . | nindent 6 }}
{{- end }}
