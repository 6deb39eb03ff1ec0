apiVersion: apps/v1
kind: Deployment
{{ include "bioinfuse.metadata" (list . "flower") }}
spec:
  replicas: 1
  {{- include "bioinfuse.pod" (list . "flower") | nindent 2 }}
      containers:
        - name: flower
          image: {{ include "bioinfuse.image" (list . "gateway") }}
          command: [bioinfuse, flower, --host, 0.0.0.0, --port, "5555"]
          ports: [{containerPort: 5555}]
          env:
            {{- include "bioinfuse.brokerEnv" . | nindent 12 }}
            {{- include "bioinfuse.secretEnv" (list . "BIOINFUSE_FLOWER_PASSWORD" "flower-password") | nindent 12 }}
          livenessProbe: {httpGet: {path: /healthcheck, port: 5555}, initialDelaySeconds: 30, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /healthcheck, port: 5555}, timeoutSeconds: 5}
          resources: {{ toJson .Values.flower.resources }}
          {{- include "bioinfuse.container" . | nindent 10 }}
---
{{ include "bioinfuse.service" (list . 5555 "flower") }}
