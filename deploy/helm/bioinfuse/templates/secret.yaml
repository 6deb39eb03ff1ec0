{{- if not .Values.secrets.existing }}
{{- $given := .Values.secrets }}
{{- if not .Values.redis.bundled }}{{ $_ := required "Set secrets.redisPassword for the external Redis." $given.redisPassword }}{{ end }}
{{- if not (or .Values.minio.bundled .Values.minio.external.serviceAccount) }}{{ $_ := required "Set secrets.s3AccessKey and secrets.s3SecretKey for the external store." (and $given.s3AccessKey $given.s3SecretKey) }}{{ end }}
{{- if not (regexMatch "^[A-Za-z0-9._~=+-]*$" (toString $given.redisPassword)) }}{{ fail "secrets.redisPassword goes into a URL: use letters, digits and ._~=+- only." }}{{ end }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "bioinfuse.name" .)).data | default dict }}
apiVersion: v1
kind: Secret
{{ include "bioinfuse.metadata" (list . "") }}
data:
  {{- range $key, $value := dict "api-key" $given.apiKey "flower-password" $given.flowerPassword "redis-password" $given.redisPassword "s3-access-key" $given.s3AccessKey "s3-secret-key" $given.s3SecretKey }}
  {{ $key }}: {{ toString $value | b64enc | default (get $kept $key) | default (randAlphaNum 32 | b64enc) | quote }}
  {{- end }}
{{- end }}
