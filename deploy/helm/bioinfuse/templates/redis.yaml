{{- if .Values.redis.bundled }}
apiVersion: apps/v1
kind: StatefulSet
{{ include "bioinfuse.metadata" (list . "redis") }}
spec:
  serviceName: {{ include "bioinfuse.name" . }}-redis
  {{- include "bioinfuse.claim" .Values.redis | nindent 2 }}
  {{- include "bioinfuse.pod" (list . "redis") | nindent 2 }}
      containers:
        - name: redis
          image: {{ .Values.redis.image }}
          command:
            - sh
            - -c
            - echo "requirepass $REDIS_PASSWORD" > /tmp/redis.conf && exec redis-server /tmp/redis.conf --bind 0.0.0.0 --port 6379 --dir /data
          ports: [{containerPort: 6379}]
          env:
            {{- include "bioinfuse.secretEnv" (list . "REDIS_PASSWORD" "redis-password") | nindent 12 }}
          livenessProbe: {tcpSocket: {port: 6379}, initialDelaySeconds: 30}
          readinessProbe: {tcpSocket: {port: 6379}}
          resources: {{ toJson .Values.redis.resources }}
          {{- include "bioinfuse.container" . | nindent 10 }}
            - {name: data, mountPath: /data}
---
{{ include "bioinfuse.service" (list . 6379 "redis") }}
{{- end }}
