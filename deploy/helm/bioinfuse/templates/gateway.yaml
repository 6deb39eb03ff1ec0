{{- $flowerUrl := .Values.flower.url }}
{{- if and (not $flowerUrl) .Values.ingress.enabled .Values.ingress.flowerHost }}
{{- $flowerUrl = printf "https://%s" .Values.ingress.flowerHost }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
{{ include "bioinfuse.metadata" (list . "gateway") }}
spec:
  replicas: {{ .Values.gateway.replicas }}
  {{- include "bioinfuse.pod" (list . "gateway") | nindent 2 }}
      terminationGracePeriodSeconds: 30
      containers:
        - name: gateway
          image: {{ include "bioinfuse.image" (list . "gateway") }}
          command: [bioinfuse, serve, --host, 0.0.0.0, --port, "8000"]
          ports: [{containerPort: 8000}]
          env:
            {{- include "bioinfuse.env" . | nindent 12 }}
            {{- include "bioinfuse.secretEnv" (list . "BIOINFUSE_API_KEY" "api-key") | nindent 12 }}
            - {name: BIOINFUSE_FLOWER_URL, value: {{ $flowerUrl | quote }}}
          startupProbe: {httpGet: {path: /healthz, port: 8000}, periodSeconds: 2, failureThreshold: 300}
          livenessProbe: {httpGet: {path: /healthz, port: 8000}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: 8000}, timeoutSeconds: 5}
          resources: {{ toJson .Values.gateway.resources }}
          {{- include "bioinfuse.container" . | nindent 10 }}
---
{{ include "bioinfuse.service" (list . 8000 "gateway") }}
