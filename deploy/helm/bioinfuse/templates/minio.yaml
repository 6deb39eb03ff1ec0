{{- if .Values.minio.bundled }}
apiVersion: apps/v1
kind: StatefulSet
{{ include "bioinfuse.metadata" (list . "minio") }}
spec:
  serviceName: {{ include "bioinfuse.name" . }}-minio
  {{- include "bioinfuse.claim" .Values.minio | nindent 2 }}
  {{- include "bioinfuse.pod" (list . "minio") | nindent 2 }}
      containers:
        - name: minio
          image: {{ .Values.minio.image }}
          command: [minio, server, /data, --address, "0.0.0.0:9000", --certs-dir, /tmp/certs, --anonymous]
          ports: [{containerPort: 9000}]
          env:
            {{- include "bioinfuse.secretEnv" (list . "MINIO_ROOT_USER" "s3-access-key") | nindent 12 }}
            {{- include "bioinfuse.secretEnv" (list . "MINIO_ROOT_PASSWORD" "s3-secret-key") | nindent 12 }}
            - {name: MINIO_BROWSER, value: "off"}
            - {name: MINIO_UPDATE, value: "off"}
            - {name: HOME, value: /cache}
          livenessProbe: {httpGet: {path: /minio/health/live, port: 9000}, initialDelaySeconds: 30, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /minio/health/ready, port: 9000}, timeoutSeconds: 5}
          resources: {{ toJson .Values.minio.resources }}
          {{- include "bioinfuse.container" . | nindent 10 }}
            - {name: data, mountPath: /data}
---
{{ include "bioinfuse.service" (list . 9000 "minio") }}
{{- end }}
