{{- range $queue, $own := .Values.workers }}
{{- $worker := mergeOverwrite (deepCopy $.Values.workerDefaults) $own }}
{{- if $worker.gpus }}{{ $_ := set $worker.resources.limits "nvidia.com/gpu" $worker.gpus }}{{ end }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "bioinfuse.metadata" (list $ $queue) }}
spec:
  {{- if not (include "bioinfuse.keda" $) }}
  replicas: {{ $worker.replicas }}
  {{- end }}
  {{- include "bioinfuse.pod" (list $ $queue) | nindent 2 }}
      terminationGracePeriodSeconds: {{ $worker.graceSeconds }}
      nodeSelector: {{ toJson $worker.nodeSelector }}
      tolerations: {{ toJson $worker.tolerations }}
      containers:
        - name: worker
          image: {{ include "bioinfuse.image" (list $ ($worker.image | default $worker.service)) }}
          command: [bioinfuse, worker, {{ $worker.service }}, --queue, {{ $queue }}]
          env:
            {{- include "bioinfuse.env" $ | nindent 12 }}
          # The worker touches this file every few seconds, with or without Redis.
          livenessProbe:
            exec:
              command: [sh, -c, 'find /tmp/bioinfuse-{{ $queue }}.alive -mmin -2 | grep -q .']
            initialDelaySeconds: 60
            periodSeconds: 30
            timeoutSeconds: 10
          resources: {{ toJson $worker.resources }}
          {{- include "bioinfuse.container" $ | nindent 10 }}
{{- if include "bioinfuse.keda" $ }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
{{ include "bioinfuse.metadata" (list $ $queue) }}
spec:
  scaleTargetRef: {name: {{ include "bioinfuse.name" $ }}-{{ $queue }}}
  minReplicaCount: {{ $worker.minReplicas }}
  maxReplicaCount: {{ $worker.maxReplicas }}
  pollingInterval: 5
  cooldownPeriod: {{ $.Values.keda.cooldownSeconds }}
  advanced:
    scalingModifiers: {formula: queued + running, target: "1", activationTarget: "0", metricType: AverageValue}
    {{- if not $worker.minReplicas }}
    # Kubernetes would pick any pod to remove, busy or not. So the only way down is to zero, once all are idle.
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: {selectPolicy: Disabled}
    {{- end }}
  triggers:
    {{- range $name, $key := dict "queued" $queue "running" (printf "unacked:%s" $queue) }}
    - name: {{ $name }}
      type: redis
      authenticationRef: {name: {{ include "bioinfuse.name" $ }}-redis}
      metadata:
        address: {{ include "bioinfuse.redisAddress" $ | quote }}
        databaseIndex: {{ $.Values.redis.external.database | quote }}
        enableTLS: {{ $.Values.redis.external.tls | quote }}
        listName: {{ $key | quote }}
        listLength: "1"
    {{- end }}
{{- end }}
{{- end }}
{{- if include "bioinfuse.keda" . }}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
{{ include "bioinfuse.metadata" (list . "redis") }}
spec:
  secretTargetRef: [{parameter: password, name: {{ include "bioinfuse.secretName" . }}, key: redis-password}]
{{- end }}
