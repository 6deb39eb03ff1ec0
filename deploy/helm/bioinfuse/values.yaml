image:
  # Images are PREFIX-TARGET:TAG, one for each target of deploy/Dockerfile. Build and push them yourself.
  prefix: bioinfuse
  tag: "" # the chart's appVersion
  pullSecrets: []

# Empty secrets are generated at install and kept across upgrades. Or name a Secret of your own, with the keys
# api-key, flower-password, redis-password, s3-access-key and s3-secret-key. Keep redis-password URL-safe.
secrets:
  existing: ""
  apiKey: ""
  flowerPassword: ""
  redisPassword: ""
  s3AccessKey: ""
  s3SecretKey: ""

# More variables for the gateway and the workers, as in a container's `env`.
env: []

gateway:
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 1Gi}

flower:
  url: "" # for the console's link; by default, the ingress's
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}

# What every worker gets, unless its entry under `workers` says otherwise. A pod runs one step at a time.
workerDefaults:
  replicas: 1 # without KEDA
  minReplicas: 0
  maxReplicas: 8
  # On SIGTERM a step finishes or checkpoints. After this long it is killed, and another pod runs it again.
  graceSeconds: 3600
  internet: false
  gpus: 0
  nodeSelector: {}
  tolerations: []
  resources:
    requests: {cpu: "1", memory: 1Gi}
    limits: {memory: 4Gi}

# By queue. `internet` lets a worker fetch PubMed, KEGG, its parser or a hub model.
workers:
  kg-builder: {service: kg-builder}
  embedder: {service: embedder}
  corpus-gen: {service: corpus-gen}
  text-miner:
    service: text-miner
    internet: true
    maxReplicas: 16
    resources: {limits: {memory: 8Gi}}
  trainer: {service: trainer}
  trainer-gpu:
    service: trainer
    image: trainer-cuda # without a GPU: image trainer, gpus 0
    gpus: 1
    internet: true
    maxReplicas: 2
    tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
    resources:
      requests: {cpu: "2", memory: 8Gi}
      limits: {memory: 24Gi}
  # Someone is waiting for these, so one stays up, with its models warm.
  trainer-predict: {service: trainer, minReplicas: 1, graceSeconds: 130, resources: {requests: {cpu: 250m}}}
  text-miner-predict:
    {service: text-miner, minReplicas: 1, graceSeconds: 130, internet: true, resources: {requests: {cpu: 250m}}}

keda:
  enabled: auto # true, false, or auto: where the cluster has KEDA
  namespace: keda
  cooldownSeconds: 300

redis:
  bundled: true
  image: redis:8-alpine
  storage: 1Gi
  storageClass: ""
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}
  # With bundled: false, also set secrets.redisPassword.
  external: {address: "", database: 0, tls: false}

minio:
  bundled: true
  # MinIO no longer keeps its own images up to date. Prefer one that you trust, or any external S3 server.
  image: quay.io/minio/minio:RELEASE.2025-09-07T16-13-09Z
  storage: 100Gi
  storageClass: ""
  bucket: bioinfuse
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 2Gi}
  # With bundled: false, also set secrets.s3AccessKey and secrets.s3SecretKey, or name an existing ServiceAccount that
  # is bound to an IAM role. An AWS endpoint's own region is the default.
  external: {endpoint: "", region: "", serviceAccount: ""}

networkPolicy:
  enabled: true
  # Who may reach the gateway and Flower, as a NetworkPolicy's `from`. Empty lets anyone try their credentials.
  from: []
  # Where an external Redis or S3 server is, as a NetworkPolicy's `to`. Empty allows any address.
  externalServers: []

ingress:
  enabled: false
  className: ""
  annotations: {} # lift your controller's body limit and buffering here: uploads are large
  host: ""
  flowerHost: ""
  tlsSecret: ""
