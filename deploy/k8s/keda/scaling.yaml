apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: record
spec:
  secretTargetRef:
    - {parameter: connection, name: overread, key: OVERREAD_DATABASE_URL}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: preprocess-quick
spec:
  scaleTargetRef: {name: preprocess-quick}
  minReplicaCount: 2
  maxReplicaCount: 8
  triggers:
    - type: postgresql
      authenticationRef: {name: record}
      metadata:
        query: SELECT count(*) FROM jobs WHERE status IN ('queued', 'running') AND stage = 'preprocess' AND lane = 'quick'
        targetQueryValue: "4"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: features-quick
spec:
  scaleTargetRef: {name: features-quick}
  minReplicaCount: 2
  maxReplicaCount: 8
  triggers:
    - type: postgresql
      authenticationRef: {name: record}
      metadata:
        query: SELECT count(*) FROM jobs WHERE status IN ('queued', 'running') AND stage = 'features' AND lane = 'quick'
        targetQueryValue: "4"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: train-quick
spec:
  scaleTargetRef: {name: train-quick}
  minReplicaCount: 0
  maxReplicaCount: 2
  pollingInterval: 5
  cooldownPeriod: 600
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Going from three to two, Kubernetes might pick a busy pod. So all stay until no job is left, and then all go.
        scaleDown: {selectPolicy: Disabled}
  triggers:
    - type: postgresql
      authenticationRef: {name: record}
      metadata:
        query: SELECT count(*) FROM jobs WHERE status IN ('queued', 'running') AND stage = 'train' AND lane = 'quick'
        targetQueryValue: "2"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: preprocess-slow
spec:
  scaleTargetRef: {name: preprocess-slow}
  minReplicaCount: 0
  maxReplicaCount: 16
  pollingInterval: 5
  cooldownPeriod: 600
  triggers:
    - type: postgresql
      authenticationRef: {name: record}
      metadata:
        query: SELECT count(*) FROM jobs WHERE status IN ('queued', 'running') AND stage = 'preprocess' AND lane = 'slow'
        targetQueryValue: "20"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: features-slow
spec:
  scaleTargetRef: {name: features-slow}
  minReplicaCount: 0
  maxReplicaCount: 8
  pollingInterval: 5
  cooldownPeriod: 600
  triggers:
    - type: postgresql
      authenticationRef: {name: record}
      metadata:
        query: SELECT count(*) FROM jobs WHERE status IN ('queued', 'running') AND stage = 'features' AND lane = 'slow'
        targetQueryValue: "50"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: train-slow
spec:
  scaleTargetRef: {name: train-slow}
  minReplicaCount: 0
  maxReplicaCount: 4
  pollingInterval: 5
  cooldownPeriod: 600
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Going from three to two, Kubernetes might pick a busy pod. So all stay until no job is left, and then all go.
        scaleDown: {selectPolicy: Disabled}
  triggers:
    - type: postgresql
      authenticationRef: {name: record}
      metadata:
        query: SELECT count(*) FROM jobs WHERE status IN ('queued', 'running') AND stage = 'train' AND lane = 'slow'
        targetQueryValue: "1"
