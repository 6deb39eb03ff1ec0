{{- define "bioinfuse.name" -}}
{{ contains "bioinfuse" .Release.Name | ternary .Release.Name (printf "%s-bioinfuse" .Release.Name) | trunc 34 | trimSuffix "-" }}
{{- end }}

{{- define "bioinfuse.secretName" -}}
{{ .Values.secrets.existing | default (include "bioinfuse.name" .) }}
{{- end }}

{{/* Takes (list $ COMPONENT). With an empty component it selects the whole release. */}}
{{- define "bioinfuse.labels" -}}
app.kubernetes.io/name: bioinfuse
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- with last . }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{- define "bioinfuse.metadata" -}}
metadata:
  name: {{ include "bioinfuse.name" (first .) }}{{ with last . }}-{{ . }}{{ end }}
  labels: {{- include "bioinfuse.labels" . | nindent 4 }}
{{- end }}

{{/* Takes (list $ TARGET). */}}
{{- define "bioinfuse.image" -}}
{{- $root := first . -}}
{{ $root.Values.image.prefix }}-{{ last . }}:{{ $root.Values.image.tag | default $root.Chart.AppVersion }}
{{- end }}

{{/* Takes (list $ VARIABLE KEY). */}}
{{- define "bioinfuse.secretEnv" -}}
- name: {{ index . 1 }}
  valueFrom:
    secretKeyRef: {name: {{ include "bioinfuse.secretName" (first .) }}, key: {{ last . }}}
{{- end }}

{{- define "bioinfuse.redisAddress" -}}
{{- if .Values.redis.bundled -}}
{{ include "bioinfuse.name" . }}-redis.{{ .Release.Namespace }}.svc:6379
{{- else -}}
{{ required "Set redis.external.address, as HOST:PORT." .Values.redis.external.address }}
{{- end }}
{{- end }}

{{- define "bioinfuse.brokerEnv" -}}
{{- $redis := .Values.redis.external -}}
{{ include "bioinfuse.secretEnv" (list . "REDIS_PASSWORD" "redis-password") }}
- name: BIOINFUSE_BROKER_URL
  value: "redis{{ if $redis.tls }}s{{ end }}://:$(REDIS_PASSWORD)@{{ include "bioinfuse.redisAddress" . }}/{{ $redis.database }}{{ if $redis.tls }}?ssl_cert_reqs=required{{ end }}"
{{- end }}

{{- define "bioinfuse.env" -}}
{{ include "bioinfuse.brokerEnv" . }}
- name: BIOINFUSE_S3_ENDPOINT
  {{- if .Values.minio.bundled }}
  value: http://{{ include "bioinfuse.name" . }}-minio.{{ .Release.Namespace }}.svc:9000
  {{- else }}
  value: {{ required "Set minio.external.endpoint, as a URL." .Values.minio.external.endpoint | quote }}
  {{- end }}
- {name: BIOINFUSE_S3_REGION, value: {{ .Values.minio.external.region | quote }}}
- {name: BIOINFUSE_S3_BUCKET, value: {{ .Values.minio.bucket | quote }}}
{{- if .Values.minio.external.serviceAccount }}
- {name: BIOINFUSE_S3_IAM_ROLE, value: "true"}
{{- else }}
{{ include "bioinfuse.secretEnv" (list . "BIOINFUSE_S3_ACCESS_KEY" "s3-access-key") }}
{{ include "bioinfuse.secretEnv" (list . "BIOINFUSE_S3_SECRET_KEY" "s3-secret-key") }}
{{- end }}
{{- with .Values.env }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* The start of a Deployment's or a StatefulSet's spec, up to the pod's own settings. Takes (list $ COMPONENT). */}}
{{- define "bioinfuse.pod" -}}
selector:
  matchLabels: {{- include "bioinfuse.labels" . | nindent 4 }}
template:
  metadata:
    labels: {{- include "bioinfuse.labels" . | nindent 6 }}
    annotations:
      bioinfuse/secrets: {{ toJson (first .).Values.secrets | sha256sum | trunc 8 | quote }}
  spec:
    automountServiceAccountToken: false
    {{- if not (has (last .) (list "redis" "flower")) }}{{ with (first .).Values.minio.external.serviceAccount }}
    serviceAccountName: {{ . | quote }}
    {{- end }}{{ end }}
    enableServiceLinks: false
    imagePullSecrets: {{ toJson (first .).Values.image.pullSecrets }}
    securityContext:
      runAsNonRoot: true
      runAsUser: 10001
      runAsGroup: 10001
      fsGroup: 10001
      fsGroupChangePolicy: OnRootMismatch
      seccompProfile: {type: RuntimeDefault}
    volumes:
      - {name: tmp, emptyDir: {}}
      - {name: cache, emptyDir: {}}
{{- end }}

{{/* Ends with the list of mounts, so that a container can add to it. */}}
{{- define "bioinfuse.container" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
volumeMounts:
  - {name: tmp, mountPath: /tmp}
  - {name: cache, mountPath: /cache}
{{- end }}

{{/* Takes (list $ PORT COMPONENT). */}}
{{- define "bioinfuse.service" -}}
apiVersion: v1
kind: Service
{{ include "bioinfuse.metadata" . }}
spec:
  selector: {{- include "bioinfuse.labels" . | nindent 4 }}
  ports: [{name: main, port: {{ index . 1 }}}]
{{- end }}

{{- define "bioinfuse.claim" -}}
volumeClaimTemplates:
  - metadata: {name: data}
    spec:
      accessModes: [ReadWriteOnce]
      {{- with .storageClass }}
      storageClassName: {{ . }}
      {{- end }}
      resources:
        requests: {storage: {{ .storage }}}
{{- end }}

{{- define "bioinfuse.keda" -}}
{{- $enabled := toString .Values.keda.enabled -}}
{{ if or (eq $enabled "true") (and (eq $enabled "auto") (.Capabilities.APIVersions.Has "keda.sh/v1alpha1")) }}yes{{ end }}
{{- end }}
