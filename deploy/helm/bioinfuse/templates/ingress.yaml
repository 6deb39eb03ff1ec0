{{- if .Values.ingress.enabled }}
{{- $hosts := dict "gateway" (required "Set ingress.host." .Values.ingress.host) }}
{{- with .Values.ingress.flowerHost }}{{ $_ := set $hosts "flower" . }}{{ end }}
apiVersion: networking.k8s.io/v1
kind: Ingress
{{ include "bioinfuse.metadata" (list . "") }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ . }}
  {{- end }}
  tls:
    - hosts: {{ values $hosts | sortAlpha | toJson }}
      secretName: {{ required "Set ingress.tlsSecret: the API key and patients' records must not travel in the clear." .Values.ingress.tlsSecret }}
  rules:
    {{- range $component, $host := $hosts }}
    - host: {{ $host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ include "bioinfuse.name" $ }}-{{ $component }}, port: {name: main}}
    {{- end }}
{{- end }}
