{{- if .Values.networkPolicy.enabled }}
{{- $online := list }}
{{- range $queue, $own := .Values.workers }}
{{- if (mergeOverwrite (deepCopy $.Values.workerDefaults) $own).internet }}{{ $online = append $online $queue }}{{ end }}
{{- end }}
# Nothing gets in, and only DNS and the two servers can be reached, but for what the policies below add.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "bioinfuse.metadata" (list . "") }}
spec:
  podSelector:
    matchLabels: {{- include "bioinfuse.labels" (list . "") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - ports: [{port: 6379}, {port: 9000}]
      to:
        - podSelector:
            matchLabels: {{- include "bioinfuse.labels" (list . "") | nindent 14 }}
    {{- if not (and .Values.redis.bundled .Values.minio.bundled) }}
    - to: {{ toJson .Values.networkPolicy.externalServers }}
    {{- end }}
{{- range $component, $port := dict "gateway" 8000 "flower" 5555 "redis" 6379 "minio" 9000 }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "bioinfuse.metadata" (list $ $component) }}
spec:
  podSelector:
    matchLabels: {{- include "bioinfuse.labels" (list $ $component) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: {{ $port }}}]
      {{- if has $component (list "gateway" "flower") }}
      from: {{ toJson $.Values.networkPolicy.from }}
      {{- else }}
      from:
        - podSelector:
            matchLabels: {{- include "bioinfuse.labels" (list $ "") | nindent 14 }}
        {{- if and (eq $component "redis") (include "bioinfuse.keda" $) }}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ $.Values.keda.namespace }}}
        {{- end }}
      {{- end }}
{{- end }}
{{- if $online }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "bioinfuse.metadata" (list . "internet") }}
spec:
  podSelector:
    matchLabels: {{- include "bioinfuse.labels" (list . "") | nindent 6 }}
    matchExpressions: [{key: app.kubernetes.io/component, operator: In, values: {{ toJson $online }}}]
  policyTypes: [Egress]
  egress:
    - ports: [{port: 443}]
{{- end }}
{{- end }}
